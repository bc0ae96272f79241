//! Blocks that have been decoded into chains of steps, with the static part of their timing.

use super::steps::{self, Action, Reached, Step};
use crate::timing::Class;
use crate::{Cause, Ee, Pipeline, Timing};
use std::ops::Range;
use twinstep_jit::LINE_BYTES;

const ENTRIES: usize = 1 << 16;
/// All plans are dropped once they have this many steps.
const MOST_STEPS: usize = 1 << 20;
/// It bounds the host's stack too, in a build whose steps do not jump to each other.
const MOST_INSTRUCTIONS: usize = 1024;

/// The steps from the start of a block to the end of its delay slot, or as far as they can be planned.
struct Plan {
    steps: Range<u32>,
    /// How often it has run to its end since it was last tallied.
    runs: u64,
}

/// Where a plan starts in the guest's program, and where it and its steps are kept.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Entry {
    pc: u32,
    index: u32,
    first: u32,
    /// Zero if the entry is empty.
    length: u32,
}

/// What all the plans take for granted.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Assumptions {
    map_version: u64,
    timing: Timing,
    breakpoints_added: u64,
    code_changes: u64,
    keeps_tally: bool,
    may_summarise: bool,
}

pub(crate) struct Plans {
    /// The plan last made at each address, modulo its size.
    entries: Box<[Entry; ENTRIES]>,
    plans: Vec<Plan>,
    steps: Vec<Step>,
    assumptions: Assumptions,
}

impl Plans {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self {
            entries: bytemuck::zeroed_box(),
            plans: Vec::new(),
            steps: Vec::new(),
            assumptions: Assumptions::default(),
        })
    }

    /// Drops the plans if they no longer fit `ee`.
    #[inline]
    pub(super) fn follow(&mut self, ee: &mut Ee) {
        let assumptions = Assumptions {
            map_version: ee.cpu.cop0.map_version(),
            timing: ee.timing,
            breakpoints_added: ee.breakpoints.additions,
            code_changes: ee.memory.code_changes,
            keeps_tally: ee.tally.is_some(),
            may_summarise: ee.memory.has_marks(),
        };
        if self.assumptions != assumptions {
            self.clear(ee);
            self.assumptions = assumptions;
        }
    }

    #[cold]
    fn clear(&mut self, ee: &mut Ee) {
        self.settle(ee);
        for plan in self.plans.drain(..) {
            self.entries[self.steps[plan.steps.start as usize].pc as usize / 4 % ENTRIES].length =
                0;
        }
        self.steps.clear();
    }

    /// Adds the runs of all plans to the tally.
    pub(crate) fn settle(&mut self, ee: &mut Ee) {
        for plan in self.plans.iter_mut().filter(|plan| plan.runs > 0) {
            let runs = std::mem::take(&mut plan.runs);
            if self.assumptions.keeps_tally {
                ee.retrace(
                    &self.steps[plan.steps.start as usize..plan.steps.end as usize],
                    runs,
                );
            }
        }
    }

    /// Runs the plan at `pc`, and goes on from plan to plan while the time is before `until`. Returns the last one's
    /// steps and count of runs, with how far it got.
    #[inline(never)]
    pub(super) fn run(
        &mut self,
        ee: &mut Ee,
        mut pc: u32,
        until: u64,
    ) -> (&[Step], &mut u64, Reached) {
        loop {
            let entry = self.entries[pc as usize / 4 % ENTRIES];
            if entry.pc != pc || entry.length == 0 {
                self.make(ee, pc);
                continue;
            }
            let range = entry.first as usize..entry.first as usize + entry.length as usize;
            let steps = &self.steps[range.clone()];
            let (left, course) = steps::start(ee, steps);
            let reached = &steps[steps.len() - left];
            ee.cpu.cycles += u64::from(reached.cycles);
            ee.cpu.instructions += u64::from(reached.instructions);
            let has_arrived = reached.action == Action::Arrive;
            self.plans[entry.index as usize].runs += u64::from(has_arrived);
            if !has_arrived || ee.cpu.cycles >= until {
                return (
                    &self.steps[range],
                    &mut self.plans[entry.index as usize].runs,
                    (left, course),
                );
            }
            pc = course.target();
        }
    }

    #[cold]
    fn make(&mut self, ee: &mut Ee, start: u32) {
        if self.steps.len() >= MOST_STEPS {
            self.clear(ee);
        }
        // A store to a line of code is not free.
        ee.free_lines.forget_all();
        let first = self.steps.len() as u32;
        let mut step = Step::first(start, ee.tally.is_some());
        let (mut pipeline, mut is_slot, mut last) = (Pipeline::default(), false, Action::Stop);
        while last == Action::Stop
            && (is_slot || usize::from(step.instructions) < MOST_INSTRUCTIONS)
        {
            if ee.breakpoints.contains(step.pc, true) {
                break;
            }
            let Some((offset, &decoded)) = ee.look_ahead(step.pc) else {
                break;
            };
            let is_branch = decoded.demand.class == Class::Branch;
            ee.memory.mark_code(offset);
            if decoded.demand.class == Class::System || is_slot && is_branch {
                break;
            }
            (step.word, step.instruction, step.offset) =
                (decoded.word, decoded.instruction, offset);
            if ee.timing == Timing::Cycle
                && (step.pc == start || step.pc.is_multiple_of(LINE_BYTES))
            {
                self.steps.push(step.doing(Action::Fetch));
            }
            self.steps.push(step.doing(Action::Execute));
            step.cycles += pipeline.issue(&decoded.demand).cycles as u16;
            step.instructions += 1;
            if decoded.demand.divides() {
                self.steps.push(step.doing(Action::Divide));
            } else if decoded.demand.involves_divider() {
                self.steps.push(step.doing(Action::Await));
            }
            if let Some(is_relative) = decoded.demand.stack_move(decoded.word)
                && self.assumptions.may_summarise
            {
                self.steps.push(step.doing(if is_relative {
                    Action::MoveStack
                } else {
                    Action::SetStack
                }));
            }
            step.pc += 4;
            if std::mem::replace(&mut is_slot, is_branch) {
                last = Action::Arrive;
            }
        }
        self.steps.push(step.doing(last));
        let steps = first..self.steps.len() as u32;
        self.entries[start as usize / 4 % ENTRIES] = Entry {
            pc: start,
            index: self.plans.len() as u32,
            first,
            length: steps.len() as u32,
        };
        self.plans.push(Plan { steps, runs: 0 });
    }
}

impl Ee {
    /// The pipeline after the first `steps` of a plan. Their static costs are tallied, for this many `runs`.
    pub(super) fn retrace(&mut self, steps: &[Step], runs: u64) -> Pipeline {
        let mut pipeline = Pipeline::default();
        for step in steps.iter().filter(|step| step.action == Action::Execute) {
            let issue = pipeline.issue(&self.decoded.decode(step.pc, step.word).demand);
            if let Some(tally) = self.tally.as_mut().filter(|_| runs > 0) {
                let cost = tally.entry((step.pc, step.word)).or_default();
                cost.executions += runs;
                cost.cycles[Cause::Issue as usize] += runs * u64::from(issue.cycles.min(1));
                cost.cycles[issue.cause as usize] +=
                    runs * u64::from(issue.cycles.saturating_sub(1));
            }
        }
        pipeline
    }
}

impl Clone for Plans {
    /// The copy starts without any, since a copy of memory has no code marked.
    fn clone(&self) -> Self {
        *Self::new()
    }
}
