//! What each VIF is connected to, and its place on the bus.

use std::ops::Range;

use twinstep_ee_core::{Cpu, DeviceError};
use twinstep_gs::{Gif, Path};
use twinstep_vu0::Quadword;
use twinstep_vu0::vif::{Host, Need, Vif};

use super::VectorUnit1;
use crate::devices::{Devices, intc};

const REGISTERS: u32 = 0x1000_3800;
const REGISTERS_BYTES: u32 = 0x400;
const FIFOS: u32 = 0x1000_4000;
const FIFO_BYTES: u32 = 0x1000;

/// Whether a physical address is a VIF's register or FIFO.
pub(crate) fn is_vif(address: u32) -> bool {
    (REGISTERS..FIFOS + 2 * FIFO_BYTES).contains(&address)
}

/// The VIF that an address belongs to, and the offset of its register unless it is the FIFO.
fn decode(address: u32) -> (usize, Option<u32>) {
    match address.checked_sub(FIFOS) {
        Some(offset) => ((offset / FIFO_BYTES) as usize, None),
        None => (
            ((address - REGISTERS) / REGISTERS_BYTES) as usize,
            Some(address % REGISTERS_BYTES),
        ),
    }
}

struct Vif0Host<'a>(&'a mut Cpu);

impl Host for Vif0Host<'_> {
    fn ready_at(&self, _: Need) -> Option<u64> {
        (!self.0.vu0.is_running()).then(|| self.0.vu0.cycle())
    }

    fn data(&mut self, _: Range<usize>) -> &mut [u8] {
        &mut self.0.registers.vu0.data
    }

    fn code(&mut self) -> &mut [u8] {
        &mut self.0.registers.vu0.code
    }

    fn start(&mut self, cycle: u64, address: Option<u64>, [_, itop]: [u64; 2]) {
        self.0.registers.vu0.registers.itop = itop;
        self.0.start_vu0(address, cycle);
    }
}

struct Vif1Host<'a> {
    vu1: &'a mut VectorUnit1,
    gif: &'a mut Gif,
}

#[inline(always)]
pub(super) fn ready_for_vif1(vu1: &VectorUnit1, gif: &Gif, need: Need) -> Option<u64> {
    let flushed_at = || {
        Some(
            vu1.packet_through_at()
                .filter(|_| !vu1.is_busy())?
                .max(gif.ready_at()),
        )
    };
    match need {
        Need::Unit => (!vu1.is_busy()).then_some(0),
        Need::UnitAndPaths => flushed_at(),
        Need::UnitAndAllPaths => flushed_at().filter(|_| !gif.has_path3_request()),
        Need::Path2 => gif.accepts(Path::Vif1).then_some(0),
        Need::EndOfImage => (!gif.is_path3_in_image()).then_some(0),
    }
}

impl Host for Vif1Host<'_> {
    fn ready_at(&self, need: Need) -> Option<u64> {
        ready_for_vif1(self.vu1, self.gif, need)
    }

    fn data(&mut self, quadwords: Range<usize>) -> &mut [u8] {
        self.vu1.data_to_write(quadwords)
    }

    fn code(&mut self) -> &mut [u8] {
        self.vu1.code()
    }

    fn start(&mut self, cycle: u64, address: Option<u64>, tops: [u64; 2]) {
        self.vu1.start(cycle, address, tops);
    }

    fn send(&mut self, cycle: u64, data: &[Quadword]) -> (usize, u64) {
        (
            self.gif.feed(Path::Vif1, cycle, data).quadwords,
            self.gif.ready_at(),
        )
    }

    fn mask_path3(&mut self, cycle: u64, is_masked: bool) {
        self.gif.mask_path3(cycle, is_masked);
    }

    fn leave_path2(&mut self, cycle: u64, is_reset: bool) {
        match is_reset {
            true => self.gif.abandon(Path::Vif1, cycle),
            false => self.gif.withdraw(Path::Vif1, cycle),
        }
    }
}

impl Devices {
    /// Lets a VIF act on what it is connected to, and passes on what comes of that.
    fn with_vif<T>(
        &mut self,
        cpu: &mut Cpu,
        index: usize,
        act: impl FnOnce(&mut Vif, &mut dyn Host) -> T,
    ) -> T {
        let result = if index == 0 {
            self.catch_up_vu0(cpu);
            let result = act(&mut self.vifs[0], &mut Vif0Host(cpu));
            self.watch_vu0(cpu);
            result
        } else {
            let (vu1, gif) = (&mut self.vu1, &mut self.gif);
            let result = act(&mut self.vifs[1], &mut Vif1Host { vu1, gif });
            cpu.show_vu1(self.vu1.activity());
            result
        };
        if self.vifs[index].take_interrupt() {
            self.intc.raise(intc::FIRST_VIF + index as u32);
        }
        result
    }

    pub fn resume_vif(&mut self, cpu: &mut Cpu, index: usize, cycle: u64) {
        self.with_vif(cpu, index, |vif, host| vif.resume(host, cycle));
    }

    /// Returns how many quadwords the VIF took.
    pub fn feed_vif(
        &mut self,
        cpu: &mut Cpu,
        index: usize,
        cycle: u64,
        data: &[Quadword],
    ) -> usize {
        self.with_vif(cpu, index, |vif, host| vif.receive(host, cycle, data))
    }

    pub fn feed_tag_to_vif(&mut self, cpu: &mut Cpu, index: usize, cycle: u64, tag: Quadword) {
        self.with_vif(cpu, index, |vif, host| vif.receive_tag(host, cycle, tag));
    }

    /// Reads the quadword at `address`. VIF1's FIFO gives what the GS is sending to the EE.
    pub fn read_vif(&mut self, cpu: &mut Cpu, address: u32) -> u128 {
        let downloadable = self.gif.gs.quadwords_to_download();
        let mut quadword = [Quadword::default()];
        match decode(address) {
            (index, Some(offset)) => {
                return self
                    .with_vif(cpu, index, |vif, host| {
                        vif.read_register(host, offset, downloadable)
                    })
                    .into();
            }
            (0, None) => {}
            (_, None) => drop(self.gif.gs.download(cpu.cycles, &mut quadword)),
        }
        u128::from_le_bytes(quadword[0])
    }

    /// Writes the bits that `lanes` selects in the quadword at `address`; `value` has no others.
    pub fn write_vif(
        &mut self,
        cpu: &mut Cpu,
        address: u32,
        value: u128,
        lanes: u128,
    ) -> Result<(), DeviceError> {
        let now = cpu.cycles;
        match decode(address) {
            (_, Some(_)) if lanes as u32 == 0 => {}
            (index, Some(offset)) => self.with_vif(cpu, index, |vif, host| {
                vif.write_register(host, now, offset, value as u32)
            }),
            (index, None) if self.feed_vif(cpu, index, now, &[value.to_le_bytes()]) == 0 => {
                return Err(DeviceError::Busy);
            }
            (_, None) => {}
        }
        Ok(())
    }
}
