//! What is at the other end of each channel.

use twinstep_ee_core::{Bus, Origin, SCRATCHPAD_BYTES};
use twinstep_gs::Path;
use twinstep_vu0::Quadword;

use super::{SLICE, locate};
use crate::FaultKind;
use crate::devices::Devices;
use crate::devices::dmac::{self, Channel, IN_SCRATCHPAD};
use crate::vector::VECTOR_MEMORY;

/// The fault for a channel whose peripheral twinstep lacks.
pub(super) fn missing(index: usize) -> Option<FaultKind> {
    (index == dmac::SIF2).then(|| {
        FaultKind::Unimplemented("the IOP's end of SIF2, which DMA channel 7 needs,".into())
    })
}

impl Channel {
    /// Returns the channel's place in the scratchpad as a DMA address, and moves it on.
    pub(super) fn advance_in_scratchpad(&mut self, quadwords: u32) -> u32 {
        let address = self.scratchpad_address;
        self.scratchpad_address = (address + 16 * quadwords) % SCRATCHPAD_BYTES;
        IN_SCRATCHPAD | address
    }
}

impl Devices {
    /// The most quadwords that are worth booking the bus for.
    #[inline(always)]
    pub(super) fn largest_slice(&self, index: usize) -> u32 {
        let quadwords = match index {
            dmac::FROM_IPU => self.ipu.output().len(),
            dmac::TO_IPU => self.ipu.room(),
            _ => return SLICE,
        };
        SLICE.min(quadwords as u32)
    }

    /// The cycle from which the peripheral gives or takes data, unless that is not known yet.
    #[inline(always)]
    pub(super) fn peripheral_is_ready_at(&self, index: usize) -> Option<u64> {
        let is_ready = match index {
            dmac::VIF1 if self.dmac.channels[index].is_reversed() => {
                self.gif.gs.quadwords_to_download() > 0
            }
            dmac::VIF0 | dmac::VIF1 => self.vifs[index].has_room(),
            dmac::GIF => self.gif.accepts(Path::Dma),
            dmac::FROM_IPU | dmac::TO_IPU => self.largest_slice(index) > 0,
            dmac::SIF0 => return self.iop.next_transfer(),
            dmac::SIF1 => self.iop.can_receive(),
            _ => true,
        };
        is_ready.then(|| self.peripheral_is_done_at(index))
    }

    /// The cycle by which the peripheral has dealt with what it was given, as far as it can.
    #[inline(always)]
    pub(super) fn peripheral_is_done_at(&self, index: usize) -> u64 {
        match index {
            dmac::VIF1 if self.dmac.channels[index].is_reversed() => self.gif.ready_at(),
            dmac::VIF0 | dmac::VIF1 => self.vifs[index].ready_at(),
            // While PATH3 waits for another path, its FIFO does not.
            dmac::GIF if !self.gif.is_busy(Path::Vu1) => self.gif.ready_at(),
            _ => 0,
        }
    }

    /// Moves up to `quadwords` between `address` and the peripheral, and returns how many it did.
    #[inline(always)]
    pub(super) fn exchange(
        &mut self,
        bus: &mut Bus,
        index: usize,
        address: u32,
        quadwords: u32,
        cycle: u64,
    ) -> Result<u32, FaultKind> {
        if index >= dmac::FROM_SCRATCHPAD {
            return self.exchange_with_scratchpad(bus, index, address, quadwords);
        }
        let (address, quadwords) = locate(address, quadwords);
        let data = bus
            .memory
            .peek(address, 16 * quadwords as usize)?
            .as_chunks()
            .0;
        let taken = match index {
            dmac::VIF1 if self.dmac.channels[index].is_reversed() => {
                let buffer = &mut [Quadword::default(); SLICE as usize][..data.len()];
                let count = self.gif.gs.download(cycle, buffer);
                bus.memory
                    .write(address, buffer[..count].as_flattened(), Origin::Dma)?;
                return Ok(count as u32);
            }
            dmac::VIF0 | dmac::VIF1 => self.feed_vif(bus.cpu, index, cycle, data),
            dmac::GIF => self.feed_path3(cycle, data),
            dmac::FROM_IPU => {
                let count = data.len();
                let output = self.ipu.output()[..count].as_flattened();
                bus.memory.write(address, output, Origin::Dma)?;
                self.with_ipu(|ipu| ipu.release_output(cycle, count));
                return Ok(count as u32);
            }
            dmac::TO_IPU => self.with_ipu(|ipu| ipu.receive(cycle, data)),
            _ => {
                self.iop.receive(bus.cpu.cycles, data.as_flattened());
                data.len()
            }
        };
        // Only what was taken counts as read.
        bus.memory.read(address, 16 * taken, Origin::Dma)?;
        Ok(taken as u32)
    }

    /// Passes a tag on, as CHCR's TTE asks. The GIF takes none.
    pub(super) fn send_tag(
        &mut self,
        bus: &mut Bus,
        index: usize,
        mut tag: Quadword,
        cycle: u64,
    ) -> Result<(), FaultKind> {
        match index {
            dmac::VIF0 | dmac::VIF1 => self.feed_tag_to_vif(bus.cpu, index, cycle, tag),
            dmac::SIF1 => {
                // The SIF takes the IOP's tag from the upper half of the EE's.
                tag.rotate_left(8);
                self.iop.receive(bus.cpu.cycles, &tag);
            }
            dmac::TO_SCRATCHPAD => {
                let (address, _) = locate(self.dmac.channels[index].advance_in_scratchpad(1), 1);
                bus.memory.write(address, &tag, Origin::Dma)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn feed_path3(&mut self, cycle: u64, data: &[Quadword]) -> usize {
        let mut taken = 0;
        loop {
            match self.gif.feed(Path::Dma, cycle, &data[taken..]).quadwords {
                0 => return taken,
                count => taken += count,
            }
        }
    }

    /// These two channels reach the vector units' memories too.
    fn exchange_with_scratchpad(
        &mut self,
        bus: &mut Bus,
        index: usize,
        address: u32,
        quadwords: u32,
    ) -> Result<u32, FaultKind> {
        let is_outward = index == dmac::FROM_SCRATCHPAD;
        let (inside, quadwords) = locate(
            IN_SCRATCHPAD | self.dmac.channels[index].scratchpad_address,
            quadwords,
        );
        let mut buffer = [0; 16 * SLICE as usize];
        let size = if VECTOR_MEMORY.contains(&address) {
            self.catch_up_vu0(bus.cpu);
            let memory = self.vector_memory(bus.cpu, address);
            let offset = address as usize % memory.len();
            let size = (memory.len() - offset).min(16 * quadwords as usize);
            let window = &mut memory[offset..][..size];
            match is_outward {
                true => window.copy_from_slice(bus.memory.read(inside, size, Origin::Dma)?),
                false => bus.memory.write(inside, window, Origin::Dma)?,
            }
            size
        } else {
            let (outside, quadwords) = locate(address, quadwords);
            let (from, to) = if is_outward {
                (inside, outside)
            } else {
                (outside, inside)
            };
            let buffer = &mut buffer[..16 * quadwords as usize];
            buffer.copy_from_slice(bus.memory.read(from, buffer.len(), Origin::Dma)?);
            bus.memory.write(to, buffer, Origin::Dma)?;
            buffer.len()
        };
        self.dmac.channels[index].advance_in_scratchpad(size as u32 / 16);
        Ok(size as u32 / 16)
    }
}
