//! The processor as one step of a plan sees it: it does what is plain, and refuses the rest.

use super::access::little_endian;
use super::parts::Accessor;
use super::steps::Step;
use crate::instruction::{After, EeCore};
use crate::{Access, Cause, Cpu, Ee, Route, Stop, Timing};
use std::ops::Range;
use twinstep_jit::{Cache, Evaluate, Vector, mark};
use twinstep_mips::{Core, Flow, Gpr, Trap};

/// Which accesses a step makes itself. It leaves the others to a step that takes more. Short of all, it calls nothing, and
/// so saves no registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    /// Such a step keeps no tally.
    FreeLines,
    Hits,
    All,
}

/// An instruction that has to be run by itself, and has changed nothing.
pub(super) struct Unusual;

/// The processor, as one step sees it.
pub(super) struct Stepper<'a> {
    pub ee: &'a mut Ee,
    pub step: &'a Step,
    pub takes: Takes,
}

impl Stepper<'_> {
    #[inline(always)]
    fn locate(&mut self, address: u32, size: u32, access: Access) -> Result<usize, Unusual> {
        if self.takes == Takes::FreeLines {
            let offset = self.ee.free_lines.get(address, size, access);
            return offset.map(|offset| offset as usize).ok_or(Unusual);
        }
        let (offset, route) = self.ee.pages.get(address, size, access).ok_or(Unusual)?;
        let memory = &mut self.ee.memory;
        let is_plain = match access {
            Access::Store => memory.is_plain(offset) && memory.marks(offset) & mark::STORES == 0,
            _ => !memory.is_traced(offset) && memory.marks(offset) & mark::LOADS == 0,
        };
        if !is_plain {
            return Err(Unusual);
        }
        if self.takes == Takes::Hits {
            let is_store = access == Access::Store;
            let is_free = self.ee.timing == Timing::Fast
                || route == Route::Scratchpad
                || route == Route::Cached && memory.guest.is_hit(Cache::Data, offset, is_store);
            if !is_free || is_store && memory.is_summarising() {
                return Err(Unusual);
            }
            // Marks are for less than a line.
            if !memory.has_marks() {
                self.ee.free_lines.remember(address, offset, access);
            }
            return Ok(offset as usize);
        }
        if access == Access::Store {
            memory.summarise_store(offset);
        }
        let stall = self.ee.access_cycles(route, offset, access);
        if stall != 0 {
            self.ee.free_lines.forget_rivals(address);
            self.ee.spend(self.step, Cause::DataCache, stall.into());
        }
        Ok(offset as usize)
    }
}

impl Accessor for Stepper<'_> {
    type Fault = Unusual;

    #[inline(always)]
    fn bring_in(&mut self, address: u32) {
        self.ee.free_lines.forget_rivals(address);
        self.ee.prefetch(address);
    }

    #[inline(always)]
    fn read(&mut self, address: u32, size: u32, part: Range<u32>) -> Result<u128, Unusual> {
        let offset = self.locate(address, size, Access::Load)?;
        Ok(little_endian(
            &self.ee.memory.guest.bytes()[offset + part.start as usize..][..part.len()],
        ))
    }

    #[inline(always)]
    fn write(
        &mut self,
        address: u32,
        size: u32,
        part: Range<u32>,
        value: u128,
    ) -> Result<(), Unusual> {
        let offset = self.locate(address, size, Access::Store)?;
        self.ee.memory.guest.bytes_mut()[offset + part.start as usize..][..part.len()]
            .copy_from_slice(&value.to_le_bytes()[..part.len()]);
        Ok(())
    }
}

impl Evaluate for Stepper<'_> {
    #[inline(always)]
    fn state(&self) -> &[Vector] {
        self.ee.cpu.registers.cells()
    }

    #[inline(always)]
    fn state_mut(&mut self) -> &mut [Vector] {
        self.ee.cpu.registers.cells_mut()
    }
}

impl Core for Stepper<'_> {
    #[inline(always)]
    fn pc(&self) -> u32 {
        self.step.pc
    }

    #[inline(always)]
    fn trap_if(&mut self, condition: u64, _: Trap) -> Result<(), Unusual> {
        (condition == 0).then_some(()).ok_or(Unusual)
    }

    #[inline(always)]
    fn gpr(&self, register: Gpr) -> u64 {
        self.ee.cpu.gpr(register)
    }
}

impl EeCore for Stepper<'_> {
    fn system(
        &mut self,
        _: impl FnOnce(&mut Cpu) -> Result<After, Stop>,
    ) -> Result<Flow<u64>, Unusual> {
        Err(Unusual)
    }

    fn operate_cache(&mut self, _: u32, _: u64) -> Result<(), Unusual> {
        Err(Unusual)
    }

    #[inline(always)]
    fn require_coprocessor(&mut self, unit: u8) -> Result<(), Unusual> {
        self.ee
            .cpu
            .cop0
            .is_usable(unit)
            .then_some(())
            .ok_or(Unusual)
    }
}
