//! The interpreter: the reference for compiled code, and what runs whatever is not compiled.

mod access;
mod accounting;
mod decode_cache;
mod dry_run;
mod free_lines;
mod parts;
mod plans;
mod sprint;
mod stepper;
mod steps;

pub(crate) use decode_cache::DecodeCache;
pub(crate) use free_lines::FreeLines;
pub(crate) use plans::Plans;

use crate::cop2::Interlock;
use crate::instruction::{After, EeCore};
use crate::{
    Cause, Cpu, Devices, Ee, Event, Exception, Pipeline, Position, Stop, Transfer, TransferKind,
    Way, fpu,
};
use twinstep_jit::{Evaluate, Vector};
use twinstep_mips::{Core, Flow, Gpr, Trap, Word};

/// What an instruction has left to do once it is complete.
#[derive(Clone, Copy, Default)]
struct Aftermath {
    check_deadline: bool,
    drain_trace: bool,
    return_to: Option<u32>,
}

/// A fault is boxed so that the usual result fits in registers.
pub(crate) type Fault = Box<Stop>;

pub(crate) struct Interpreter<'a> {
    pub ee: &'a mut Ee,
    devices: &'a mut dyn Devices,
    word: Word,
    aftermath: Option<Aftermath>,
    /// Whether a tally or a performance counter wants to hear of each instruction.
    is_counting: bool,
    counts_occurrences: bool,
}

impl<'a> Interpreter<'a> {
    #[inline(always)]
    pub fn new(ee: &'a mut Ee, devices: &'a mut dyn Devices) -> Self {
        let counts_occurrences = ee.cpu.cop0.performance.counts_occurrences();
        Self {
            is_counting: ee.tally.is_some() || counts_occurrences,
            counts_occurrences,
            ee,
            devices,
            word: Word(0),
            aftermath: None,
        }
    }

    /// Runs until something needs the caller.
    pub fn run(&mut self) -> Fault {
        self.run_blocks(false)
            .expect_err("only a stop ends the run")
    }

    /// Runs up to the end of the next branch or jump's delay slot.
    pub fn run_block(&mut self) -> Result<Transfer, Fault> {
        self.run_blocks(true)
    }

    /// Runs one instruction.
    pub fn run_instruction(&mut self) -> Result<(), Fault> {
        self.step().map(drop)
    }

    fn run_blocks(&mut self, one_only: bool) -> Result<Transfer, Fault> {
        let mut plans = self.ee.plans.take().unwrap_or_else(Plans::new);

        let result = loop {
            let mut completed = Ok(None);
            if self.may_sprint() {
                completed = self.sprint(&mut plans, one_only);
            }
            if let Ok(None) = completed {
                completed = self.step();
            }
            match completed {
                Ok(Some(transfer)) if one_only => break Ok(transfer),
                Ok(_) => {}
                Err(stop) => break Err(stop),
            }
        };
        self.ee.plans = Some(plans);
        result
    }

    /// Runs one instruction, and returns the transfer that this completes.
    #[inline(never)]
    fn step(&mut self) -> Result<Option<Transfer>, Fault> {
        let mut position = self.ee.cpu.position;
        self.ee.pass_breakpoint().ok_or(Stop::Breakpoint)?;
        self.fetch(position.pc)?;
        let instruction = self.ee.decoded.decode(position.pc, self.word).instruction;
        let flow = instruction.execute(self, self.word)?;
        if position.pending.is_some() && fpu::overrides_pending_branch(instruction, &flow) {
            position.pending = None;
        }

        self.charge_issue();
        if self.ee.memory.is_summarising()
            && let Some(is_relative) = self.ee.decoded.demand(position.pc).stack_move(self.word)
        {
            (self.ee.memory).summarise_stack(self.ee.cpu.gpr32(Gpr::SP), is_relative);
        }
        let mut completed = position.pending;
        let slot = position.following();
        let begun = begin_transfer(flow, position.pc, slot);
        if let Some((transfer, _)) = begun {
            self.charge_guess(&flow, transfer.kind);
        }
        let cpu = &mut self.ee.cpu;
        cpu.instructions += 1;
        cpu.position = Position::at(slot);
        if let Some((transfer, has_slot)) = begun {
            if has_slot {
                cpu.position.pending = Some(transfer);
            } else {
                cpu.position.pc = transfer.to;
                completed = completed.or(Some(transfer));
            }
        }
        if completed.is_some() || self.aftermath.is_some() {
            self.finish(completed)?;
        }
        Ok(completed)
    }

    #[inline(always)]
    fn finish(&mut self, completed: Option<Transfer>) -> Result<(), Fault> {
        let Aftermath {
            mut check_deadline,
            mut drain_trace,
            return_to,
        } = self.aftermath.take().unwrap_or_default();
        if completed.is_some() {
            self.wait_for_vu0(Interlock::Nothing)?;
        }
        let Ee { cpu, memory, .. } = self.ee;
        if let Some(transfer) = completed {
            cpu.pipeline = Pipeline::default();
            check_deadline |= transfer.goes_backward();
            if memory.trace.transfers && memory.trace.includes(transfer.kind, Some(transfer.to)) {
                (memory.trace).note_transfer(transfer, cpu.gpr32(Gpr::SP), cpu.cycles);
            }
            if memory.is_summarising() {
                match Way::of(transfer.from, transfer.kind) {
                    Some(way) => memory.trace.note_way(way),
                    None => memory.summarise_transfer(transfer),
                }
            }
            drain_trace |= memory.trace.is_full();
        }
        if let Some(pc) = return_to {
            cpu.jump_to(pc);
            let cycles = cpu.cycles;
            memory.trace.note(Event::Resume { pc, cycles });
        }
        Ok(self.ee.stop_if(drain_trace, check_deadline)?)
    }

    fn aftermath(&mut self) -> &mut Aftermath {
        self.aftermath.get_or_insert_default()
    }
}

/// The transfer that an instruction at `from` starts, and whether the instruction at `slot` runs first.
#[inline(always)]
fn begin_transfer(flow: Flow<u64>, from: u32, slot: u32) -> Option<(Transfer, bool)> {
    let (to, has_slot) = match flow {
        Flow::Next => return None,
        Flow::Branch {
            taken: 0, likely, ..
        } => {
            let (to, kind) = (slot.wrapping_add(4), TransferKind::NotTaken);
            return Some((Transfer { from, to, kind }, !likely));
        }
        Flow::Branch { target, .. } | Flow::Jump { target, .. } => (target, true),
        Flow::JumpRegister { target, .. } => (target as u32, true),
    };
    Some((
        Transfer {
            from,
            to,
            kind: TransferKind::when_taken(&flow),
        },
        has_slot,
    ))
}

impl TransferKind {
    #[inline(always)]
    pub(crate) fn when_taken<Int>(flow: &Flow<Int>) -> Self {
        match flow {
            Flow::Branch { links: true, .. }
            | Flow::Jump { links: true, .. }
            | Flow::JumpRegister { links: true, .. } => Self::Call,
            Flow::JumpRegister {
                register: Gpr::RA, ..
            } => Self::Return,
            Flow::Jump { .. } | Flow::JumpRegister { .. } => Self::Jump,
            Flow::Branch { .. } => Self::Branch,
            Flow::Next => Self::NotTaken,
        }
    }
}

#[cold]
fn raise(exception: Exception) -> Fault {
    Box::new(exception.into())
}

impl Evaluate for Interpreter<'_> {
    #[inline(always)]
    fn state(&self) -> &[Vector] {
        self.ee.cpu.registers.cells()
    }

    #[inline(always)]
    fn state_mut(&mut self) -> &mut [Vector] {
        self.ee.cpu.registers.cells_mut()
    }
}

impl Core for Interpreter<'_> {
    #[inline(always)]
    fn pc(&self) -> u32 {
        self.ee.cpu.pc()
    }

    #[inline(always)]
    fn trap_if(&mut self, condition: u64, trap: Trap) -> Result<(), Fault> {
        if condition == 0 {
            Ok(())
        } else {
            Err(raise(trap.into()))
        }
    }

    #[inline(always)]
    fn gpr(&self, register: Gpr) -> u64 {
        self.ee.cpu.gpr(register)
    }
}

impl EeCore for Interpreter<'_> {
    fn system(
        &mut self,
        action: impl FnOnce(&mut Cpu) -> Result<After, Stop>,
    ) -> Result<Flow<u64>, Fault> {
        let before = self.ee.cpu.cycles;
        let after = action(&mut self.ee.cpu)?;
        // The only ones that take time of their own wait for a vector unit.
        self.tally_since(before, Cause::Float);
        match after {
            After::Branch { taken, likely } => {
                return Ok(self.branch(self.word, taken.into(), likely));
            }
            After::Next => {}
            After::LookForInterrupts => self.ee.deadline = 0,
            After::ReturnTo(pc) => {
                self.ee.deadline = 0;
                self.aftermath().return_to = Some(pc);
            }
        }
        self.aftermath().check_deadline = true;
        Ok(Flow::Next)
    }

    fn operate_cache(&mut self, operation: u32, address: u64) -> Result<(), Fault> {
        let cycles = self.ee.operate_cache(operation, address as u32)?;
        self.spend(Cause::DataCache, cycles.into());
        Ok(())
    }

    #[inline(always)]
    fn wait_for_vu0(&mut self, interlock: Interlock) -> Result<(), Fault> {
        if self.ee.cpu.vu0.is_running() {
            self.ee.cpu.wait_for_vu0(interlock)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn require_coprocessor(&mut self, unit: u8) -> Result<(), Fault> {
        if self.ee.cpu.cop0.is_usable(unit) {
            Ok(())
        } else {
            Err(raise(Exception::CoprocessorUnusable(unit)))
        }
    }
}
