//! Records single instructions with their timing, and keeps track of the points between them.

use super::ledger::{Entry, Ledger};
use super::waypoint::{Edge, Purpose, Waypoint};
use crate::instruction::{After, EeCore};
use crate::timing::{Demand, DividerAction, Guess, MODEL};
use crate::{Cause, Cpu, Instruction, Pipeline, Stop, Timing, TransferKind};
use twinstep_jit::{Counter, Elapsed, LINE_BYTES, Point, Recorder, Stall, Unrecordable, Value};
use twinstep_mips::{Flow, Word};

/// On an edge that is likelier than this, testing for a saturated predictor costs less than updating it.
const USUAL_ODDS: f32 = 0.85;

/// An instruction that compiled code may run.
#[derive(Clone, Copy)]
pub(super) struct Fetched {
    pub pc: u32,
    /// In memory.
    pub offset: u32,
    pub word: Word,
    pub instruction: Instruction,
    pub demand: Demand,
}

/// What is known of the path from the start of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Path {
    pub pipeline: Pipeline,
    /// The last entry of the ledger that has not been counted.
    uncounted: Option<Counter>,
    fetched_line: Option<u32>,
}

pub(super) struct Emitter<'a> {
    pub recorder: Recorder,
    pub path: Path,
    pub timing: Timing,
    pub ledger: Option<&'a mut Ledger>,
    /// Those of all compiled code.
    pub waypoints: &'a mut Vec<Waypoint>,
    /// The offset in memory of each instruction that was recorded.
    pub words: Vec<u32>,
}

impl Emitter<'_> {
    pub fn point(&mut self, purpose: Purpose, pc: u32, edge: Option<Edge>) -> Point {
        let Path {
            pipeline,
            uncounted,
            ..
        } = self.path;
        self.waypoints.push(Waypoint {
            purpose,
            pc,
            edge,
            pipeline,
            uncounted,
        });
        Point(self.waypoints.len() as u32 - 1)
    }

    /// Records an instruction, in the delay slot of `edge` if there is one. Returns nothing if the interpreter is to
    /// perform it, because it must or because it `reaches_device`.
    pub fn instruction(
        &mut self,
        fetched: &Fetched,
        edge: Option<Edge>,
        reaches_device: bool,
    ) -> Option<Flow<Value>> {
        self.words.push(fetched.offset);
        let line = fetched.offset / LINE_BYTES;
        if self.timing == Timing::Cycle && self.path.fetched_line.replace(line) != Some(line) {
            self.stall(fetched, Cause::InstructionCache, Stall::Fetch { line });
        }
        let here = self.point(Purpose::Instruction, fetched.pc, edge);
        let access_counter = fetched
            .demand
            .may_access()
            .then(|| self.stall_counter(fetched, Cause::DataCache))
            .flatten();
        self.recorder
            .begin_instruction(fetched.pc, here, access_counter);
        let flow = (!reaches_device)
            .then(|| {
                fetched
                    .instruction
                    .execute(&mut self.recorder, fetched.word)
                    .ok()
            })
            .flatten();
        let issue = self.path.pipeline.issue(&fetched.demand);
        if flow.is_none() {
            self.count_run();
            self.recorder.perform(here);
            self.path = Path {
                pipeline: self.path.pipeline,
                ..Path::default()
            };
            return None;
        }
        if !self.recorder.may_restart() {
            self.waypoints.pop();
        }
        self.advance(
            fetched,
            1,
            [
                (Cause::Issue, issue.cycles.min(1)),
                (issue.cause, issue.cycles.saturating_sub(1)),
            ],
        );
        self.use_dividers(fetched);
        flow
    }

    fn use_dividers(&mut self, fetched: &Fetched) {
        fetched.demand.for_each_divider_step(|step| {
            let (unit, results) = (step.divider.offset(), step.results);
            match step.action {
                DividerAction::Wait { early } => {
                    self.stall(
                        fetched,
                        step.divider.cause(),
                        Stall::Wait {
                            unit,
                            results,
                            early,
                        },
                    );
                }
                DividerAction::Occupy { cycles } => {
                    self.recorder.stall(
                        Stall::Occupy {
                            unit,
                            results,
                            cycles,
                        },
                        None,
                    );
                }
            }
        });
    }

    /// Records how the fetch unit fares with one edge of `branch`, which is taken with these `odds`.
    pub fn guess(&mut self, branch: &Fetched, flow: &Flow<Value>, kind: TransferKind, odds: f32) {
        match Guess::of(flow, branch.pc, kind) {
            _ if self.timing == Timing::Fast => {}
            Guess::Right => {}
            Guess::Wrong => self.advance(
                branch,
                0,
                [(Cause::Branch, MODEL.mispredict_cycles), (Cause::Issue, 0)],
            ),
            Guess::ByPredictor(number) => {
                let (predictor, taken) = (Guess::offset(number), kind != TransferKind::NotTaken);
                self.stall(
                    branch,
                    Cause::Branch,
                    Stall::Branch {
                        predictor,
                        taken,
                        is_usual: odds > USUAL_ODDS,
                    },
                );
            }
        }
    }

    /// Counts the instructions since the last count, if a tally is kept.
    pub fn count_run(&mut self) {
        if let Some(counter) = self.path.uncounted.take() {
            self.recorder.count(counter);
        }
    }

    fn advance(&mut self, fetched: &Fetched, instructions: u8, cycles: [(Cause, u32); 2]) {
        self.recorder.advance(Elapsed {
            cycles: cycles[0].1 + cycles[1].1,
            instructions: instructions.into(),
        });
        if let Some(ledger) = &mut self.ledger {
            self.path.uncounted = Some(ledger.add(Entry {
                instruction: (fetched.pc, fetched.word),
                executions: instructions,
                cycles: cycles.map(|(cause, cycles)| (cause, cycles as u8)),
                before: self.path.uncounted,
            }));
        }
    }

    fn stall(&mut self, fetched: &Fetched, cause: Cause, stall: Stall) {
        let counter = self.stall_counter(fetched, cause);
        self.recorder.stall(stall, counter);
    }

    fn stall_counter(&mut self, fetched: &Fetched, cause: Cause) -> Option<Counter> {
        let entry = Entry {
            instruction: (fetched.pc, fetched.word),
            executions: 0,
            cycles: [(cause, 1), (cause, 0)],
            before: None,
        };
        self.ledger.as_mut().map(|ledger| ledger.add(entry))
    }
}

impl EeCore for Recorder {
    fn system(
        &mut self,
        _: impl FnOnce(&mut Cpu) -> Result<After, Stop>,
    ) -> Result<Flow<Value>, Unrecordable> {
        Err(Unrecordable)
    }

    fn operate_cache(&mut self, _: u32, _: Value) -> Result<(), Unrecordable> {
        Err(Unrecordable)
    }

    fn require_coprocessor(&mut self, unit: u8) -> Result<(), Unrecordable> {
        // Compiled code runs only while the other two are usable.
        if unit == 0 { Err(Unrecordable) } else { Ok(()) }
    }
}
