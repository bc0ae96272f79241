//! Running whole blocks from their plans.

use super::plans::Plans;
use super::steps::Action;
use super::{Fault, Interpreter};
use crate::{Position, Transfer};

impl Interpreter<'_> {
    /// Whether the next instruction starts a block that nothing wants to see in more detail.
    #[inline]
    pub(super) fn may_sprint(&self) -> bool {
        let (cpu, trace) = (&self.ee.cpu, &self.ee.memory.trace);
        self.ee.may_plan
            && cpu.is_at_block_start()
            && !(self.counts_occurrences || trace.accesses || cpu.vu0.is_running())
    }

    /// Runs one block and returns its transfer, or runs on until an instruction has to be run by itself.
    pub(super) fn sprint(
        &mut self,
        plans: &mut Plans,
        one_only: bool,
    ) -> Result<Option<Transfer>, Fault> {
        plans.follow(self.ee);
        self.ee.free_lines.forget_all();
        let trace = &self.ee.memory.trace;
        let shows_transfers =
            one_only || trace.transfers || self.ee.memory.is_summarising() || trace.is_full();
        let mut pc = self.ee.cpu.pc();
        loop {
            let ee = &mut *self.ee;
            let until = if shows_transfers { 0 } else { ee.deadline };
            let (plan, runs, (left, course)) = plans.run(ee, pc, until);
            let (done, rest) = plan.split_at(plan.len() - left);
            let reached = &rest[0];

            let from = if reached.action == Action::Arrive {
                reached.pc - 8
            } else if course.skips_slot() {
                if ee.tally.is_some() {
                    ee.retrace(done, 1);
                }
                reached.pc - 4
            } else {
                let is_complete = reached.action == Action::Stop;
                *runs += u64::from(is_complete);
                ee.cpu.pipeline = ee.retrace(done, u64::from(!is_complete));
                let pending = course.transfer(reached.pc.wrapping_sub(4));
                ee.cpu.position = Position {
                    pc: reached.pc,
                    pending,
                };
                return Ok(None);
            };
            pc = course.target();
            if ee.cpu.cycles >= until {
                ee.cpu.position = Position::at(pc);
                let transfer = course.transfer(from);
                self.finish(transfer)?;
                if one_only {
                    return Ok(transfer);
                }
                self.ee.free_lines.forget_all();
            }
        }
    }
}
