//! Where the vector units and their VIFs meet the rest of the console.

mod tools;
mod vifs;
mod vu1;

use std::ops::Range;

use twinstep_ee_core::{Bus, Cpu};
use twinstep_gs::Path;

use crate::FaultKind;
use crate::devices::{Devices, dmac, intc};
use crate::transfers::{FIRST_CHANNEL, KICK, VIF1, VU0, VU1};
pub(crate) use vifs::is_vif;
pub(crate) use vu1::VectorUnit1;

/// The physical addresses of VU0's micro and data memory, and then VU1's.
pub(crate) const VECTOR_MEMORY: Range<u32> = 0x1100_0000..0x1101_0000;
const WINDOW_BYTES: u32 = 0x4000;

/// VU1 runs at most this far ahead of the machine, which is how late it may see the EE's stores.
const LONGEST_RUN: u64 = 2048;
/// How often VU0 is looked at while VIF0 or the INTC depends on it.
const VU0_WATCH_CYCLES: u64 = 128;

impl Devices {
    /// The memory that is mirrored throughout the window in which `address` lies.
    pub fn vector_memory<'a>(&'a mut self, cpu: &'a mut Cpu, address: u32) -> &'a mut [u8] {
        match (address - VECTOR_MEMORY.start) / WINDOW_BYTES {
            0 => &mut cpu.registers.vu0.code,
            1 => &mut cpu.registers.vu0.data,
            2 => self.vu1.code(),
            _ => self.vu1.data(),
        }
    }

    #[inline(always)]
    pub fn plan_vector_units(&mut self, now: u64) {
        let (vu1, gif) = (&self.vu1, &self.gif);
        let resumption = self.vifs[1].resumes_at(|need| vifs::ready_for_vif1(vu1, gif, need));
        for (step, due) in [
            (KICK, vu1.kick_due(gif)),
            (VIF1, resumption),
            (VU1, vu1.due()),
        ] {
            self.agenda.keep(step, due.map(|due| due.max(now)));
        }
        if self.vifs[0].is_paused() {
            self.agenda.keep(VU0, Some(now + VU0_WATCH_CYCLES));
        }
    }

    /// Carries out what the core has just told the units through COP2.
    pub fn follow_vector_commands(&mut self, bus: &mut Bus) {
        let (command, now) = (bus.cpu.vu1_command.take(), bus.cpu.cycles);
        if let Some(command) = command {
            self.run_transfers(bus);
            if self.vu1.obey(command, now) {
                self.gif.abandon(Path::Vu1, now);
            }
            self.agenda.keep(VU1, None);
            bus.cpu.show_vu1(self.vu1.activity());
        }
        if self.watch_vu0(bus.cpu) || command.is_some() {
            self.plan(now);
        }
    }

    /// Returns whether that has added a step.
    fn watch_vu0(&mut self, cpu: &Cpu) -> bool {
        let is_needed = cpu.vu0.may_interrupt() && !self.agenda.is_planned(VU0);
        if is_needed {
            self.agenda.keep(VU0, Some(cpu.cycles + VU0_WATCH_CYCLES));
        }
        is_needed
    }

    pub fn catch_up_vu0(&mut self, cpu: &mut Cpu) {
        if let Err(error) = cpu.catch_up_vu0() {
            self.failure.get_or_insert(error.into());
        }
    }

    pub fn step_vu0(&mut self, cpu: &mut Cpu) {
        self.resume_vif(cpu, 0, cpu.cycles);
        if cpu.vu0.take_interrupt() {
            self.intc.raise(intc::VU0);
        }
        self.watch_vu0(cpu);
    }

    /// How far VU1 can run from `cycle` before anything else reaches its memory.
    fn horizon_of_vu1(&self, cycle: u64) -> u64 {
        let mut horizon = self.agenda.due(KICK).min(cycle + LONGEST_RUN);
        if !self.vifs[1].waits_for_unit() {
            let steps = [VIF1, FIRST_CHANNEL + dmac::VIF1];
            horizon = steps
                .iter()
                .fold(horizon, |horizon, &step| horizon.min(self.agenda.due(step)));
        }
        horizon
    }

    pub fn step_vu1(&mut self, cpu: &mut Cpu, cycle: u64) -> Result<(), FaultKind> {
        if self.vu1.step(cycle, self.horizon_of_vu1(cycle))? {
            self.intc.raise(intc::VU1);
        }
        if !self.vu1.is_busy() && self.vu1.packet_through_at().is_none() {
            self.agenda.keep(KICK, None);
            self.vu1.hand_over_packet(&mut self.gif, cycle);
        }
        cpu.show_vu1(self.vu1.activity());
        Ok(())
    }
}
