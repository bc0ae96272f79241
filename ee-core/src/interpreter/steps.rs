//! The steps of a plan. Each is a small function that does one plain thing and jumps to the next.
//!
//! Like compiled code, they keep neither the position nor the static time, and stop before anything unusual.

use super::begin_transfer;
use super::stepper::{Stepper, Takes, Unusual};
use crate::{Access, Cause, Ee, Instruction, Transfer, TransferKind, Word, integer};
use twinstep_jit::Cache;
use twinstep_mips::{Flow, Gpr, Specialise, base};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Brings a line into the instruction cache.
    Fetch,
    Execute,
    /// Lets the instruction before wait for the dividers' results.
    Await,
    /// The same, and gives a divider its work.
    Divide,
    /// Puts the new `$sp` of the instruction before into the summary.
    MoveStack,
    /// The same, where that does not follow from the old one.
    SetStack,
    /// Ends a plan after its delay slot.
    Arrive,
    /// Ends a plan short of that.
    Stop,
}

/// Runs the first of some steps, and then the others. It is given where the block's branch leads, once that is known.
type Handler = fn(&mut Ee, &[Step], Course) -> Reached;

#[derive(Clone, Copy)]
pub(super) struct Step {
    handler: Handler,
    pub action: Action,
    is_tallied: bool,
    pub pc: u32,
    /// In memory.
    pub offset: u32,
    pub word: Word,
    pub instruction: Instruction,
    /// The static cycles, and the instructions, from the start of the plan up to this step.
    pub cycles: u16,
    pub instructions: u16,
}

/// Where a block's branch leads, in one register: the target, the kind above it, and whether the slot is skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Course(u64);

impl Course {
    pub const UNKNOWN: Self = Self(0);
    const KINDS: [TransferKind; 5] = {
        use TransferKind::*;
        [NotTaken, Branch, Jump, Call, Return]
    };

    #[inline(always)]
    fn new(transfer: Transfer, has_slot: bool) -> Self {
        Self(u64::from(transfer.to) | (transfer.kind as u64 + 1) << 32 | u64::from(!has_slot) << 63)
    }

    #[inline(always)]
    pub fn target(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn skips_slot(self) -> bool {
        self.0 >> 63 != 0
    }

    #[inline]
    pub fn transfer(self, from: u32) -> Option<Transfer> {
        let kind = *Self::KINDS.get(usize::from((self.0 >> 32) as u8).checked_sub(1)?)?;
        Some(Transfer {
            from,
            to: self.target(),
            kind,
        })
    }
}

/// How many steps were left when a plan stopped, the one that it stopped at included.
pub(super) type Reached = (usize, Course);

/// Runs a plan's steps as far as they go.
#[inline(always)]
pub(super) fn start(ee: &mut Ee, steps: &[Step]) -> Reached {
    match steps {
        [step, ..] if step.action == Action::Fetch => fetch(ee, steps, Course::UNKNOWN),
        _ => run(ee, steps, Course::UNKNOWN),
    }
}

/// The last step has nothing to do.
#[inline(always)]
fn run(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    match steps {
        [step, _, ..] => (step.handler)(ee, steps, course),
        _ => (steps.len(), course),
    }
}

impl Step {
    pub fn first(pc: u32, is_tallied: bool) -> Self {
        Self {
            handler: end,
            action: Action::Stop,
            is_tallied,
            pc,
            offset: 0,
            word: Word(0),
            instruction: Instruction::Reserved,
            cycles: 0,
            instructions: 0,
        }
    }

    pub fn doing(self, action: Action) -> Self {
        let handler = match (action, self.instruction) {
            (Action::Fetch, _) => fetch,
            (Action::Execute, Instruction::Base(op)) => {
                op.specialise::<BaseHandler>()[usize::from(self.is_tallied)]
            }
            (Action::Execute, Instruction::Integer(op)) => {
                op.specialise::<IntegerHandler>()[usize::from(self.is_tallied)]
            }
            (Action::Execute, _) => any_instruction,
            (Action::Await, _) => await_dividers,
            (Action::Divide, _) => use_dividers,
            (Action::MoveStack, _) => move_stack::<true>,
            (Action::SetStack, _) => move_stack::<false>,
            (Action::Arrive | Action::Stop, _) => end,
        };
        Self {
            handler,
            action,
            ..self
        }
    }
}

macro_rules! handlers {
    ($name:ident, $table:ident) => {
        struct $name;

        impl $name {
            #[inline(never)]
            fn run<const ROW: usize, const IS_FIRST_TRY: bool>(
                ee: &mut Ee,
                steps: &[Step],
                course: Course,
            ) -> Reached {
                let (takes, fallback): (_, Handler) = match IS_FIRST_TRY {
                    true => (Takes::FreeLines, Self::run::<ROW, false>),
                    false => (Takes::Hits, any_instruction),
                };
                execute(
                    (ee, steps, course),
                    (takes, fallback),
                    #[inline(always)]
                    |core, step| $table::execute(core, const { $table::Op::ALL[ROW] }, step.word),
                )
            }
        }

        impl Specialise for $name {
            type Output = [Handler; 2];

            fn of<const ROW: usize>() -> [Handler; 2] {
                [Self::run::<ROW, true>, Self::run::<ROW, false>]
            }
        }
    };
}

handlers!(BaseHandler, base);
handlers!(IntegerHandler, integer);

#[inline(never)]
fn any_instruction(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    #[inline(never)]
    fn meaning(core: &mut Stepper, step: &Step) -> Result<Flow<u64>, Unusual> {
        step.instruction.execute(core, step.word)
    }
    execute((ee, steps, course), (Takes::All, end), meaning)
}

#[inline(always)]
fn execute(
    (ee, steps, mut course): (&mut Ee, &[Step], Course),
    (takes, fallback): (Takes, Handler),
    meaning: impl FnOnce(&mut Stepper, &Step) -> Result<Flow<u64>, Unusual>,
) -> Reached {
    let [step, _, ..] = steps else {
        return (steps.len(), course);
    };
    let Ok(flow) = meaning(&mut Stepper { ee, step, takes }, step) else {
        return fallback(ee, steps, course);
    };
    if let Some((transfer, has_slot)) = begin_transfer(flow, step.pc, step.pc + 4) {
        course = Course::new(transfer, has_slot);
        let stall = ee.guess_cycles(&flow, step.pc, transfer.kind);
        match takes {
            Takes::FreeLines => ee.cpu.cycles += u64::from(stall),
            _ => ee.spend(step, Cause::Branch, stall.into()),
        }
        if !has_slot {
            return (steps.len() - 1, course);
        }
    }
    run(ee, &steps[1..], course)
}

#[inline(always)]
fn fetch(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    match steps {
        [step, rest @ ..] if ee.free_lines.get(step.pc, 1, Access::Fetch).is_some() => {
            run(ee, rest, course)
        }
        _ => fetch_unknown(ee, steps, course),
    }
}

#[inline(never)]
fn fetch_unknown(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    let step = &steps[0];
    let stall = (ee.memory.guest).use_cache(Cache::Instruction, step.offset, false);
    if stall != 0 {
        ee.free_lines.forget_rivals(step.pc);
        ee.spend(step, Cause::InstructionCache, stall.into());
    }
    ee.free_lines.remember(step.pc, step.offset, Access::Fetch);
    run(ee, &steps[1..], course)
}

fn await_dividers(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    let dividers = &ee.cpu.registers.history.dividers;
    if dividers
        .iter()
        .fold(false, |any, unit| any | unit.is_pending())
    {
        return use_dividers(ee, steps, course);
    }
    run(ee, &steps[1..], course)
}

#[inline(never)]
fn use_dividers(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    let step = &steps[0];
    ee.use_dividers(step.pc, step.word, step.cycles.into());
    run(ee, &steps[1..], course)
}

fn move_stack<const IS_RELATIVE: bool>(ee: &mut Ee, steps: &[Step], course: Course) -> Reached {
    (ee.memory).summarise_stack(ee.cpu.gpr32(Gpr::SP), IS_RELATIVE);
    run(ee, &steps[1..], course)
}

fn end(_: &mut Ee, steps: &[Step], course: Course) -> Reached {
    (steps.len(), course)
}

impl Ee {
    #[inline(always)]
    pub(super) fn spend(&mut self, step: &Step, cause: Cause, cycles: u64) {
        self.cpu.cycles += cycles;
        if self.tally.is_some() && cycles != 0 {
            self.tally_cost((step.pc, step.word), cause, cycles, 0);
        }
    }
}
