//! DMA transfers. A channel books the bus for a tag or a slice of its block, and reads or writes it
//! when that time is up. So it never reads ahead, and its registers tell exactly what has moved.

mod peripherals;
mod sif;
mod tags;

use twinstep_ee_core::{Bus, SCRATCHPAD, SCRATCHPAD_BYTES};
use twinstep_gs::Path;

use crate::FaultKind;
use crate::devices::Devices;
use crate::devices::dmac::{self, IN_SCRATCHPAD, Mode, TagId};
use crate::scheduler::Event;
use crate::transfers::{FIRST_CHANNEL, set_bits};

/// Address bits that do not select RAM. Programs pass uncached addresses as they are.
pub(crate) const MIRROR_BITS: u32 = 0xf000_0000;

/// The bus moves a quadword in each of its cycles, which are two of the core's.
const CYCLES_PER_QUADWORD: u64 = 2;
/// A nominal time for winning the bus and reading a tag.
const TAG_CYCLES: u64 = 16;
/// The most quadwords that move in one step.
const SLICE: u32 = 64;

/// A channel's next step.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    ReadTag,
    /// Moves up to this many quadwords.
    Move(u32),
    Finish,
}

impl Devices {
    /// Books the bus for each channel that can go on at `now`.
    #[inline(always)]
    pub fn plan_channels(&mut self, now: u64) {
        for index in set_bits(self.agenda.live_channels) {
            let step = FIRST_CHANNEL + index;
            if !self.dmac.is_running(index) {
                self.agenda.keep(step, None);
                if index == dmac::GIF {
                    self.gif.withdraw(Path::Dma, now);
                }
                if !self.dmac.channels[index].is_started() {
                    self.agenda.live_channels &= !(1 << index);
                }
            } else if !self.agenda.is_planned(step) {
                // A copy for the busiest channel leaves out what only the others need.
                let due = match index {
                    dmac::VIF1 => self.book(dmac::VIF1, now),
                    _ => self.book(index, now),
                };
                self.agenda.keep(step, due);
            }
        }
    }

    /// When the channel's next step ends, unless it cannot begin.
    #[inline(always)]
    fn book(&mut self, index: usize, now: u64) -> Option<u64> {
        let (action, ready) = self.next_action(index)?;
        let (quadwords, duration) = match action {
            Action::ReadTag => (0, TAG_CYCLES),
            Action::Move(quadwords) => (quadwords, CYCLES_PER_QUADWORD * u64::from(quadwords)),
            Action::Finish => return Some(now.max(ready)),
        };
        let agenda = &mut self.agenda;
        agenda.booked_quadwords[index] = quadwords;
        agenda.bus_booked = agenda.bus_booked.max(now) + duration;
        Some(agenda.bus_booked.max(ready))
    }

    /// What the channel does next, and from when its peripheral is ready for that.
    #[inline(always)]
    fn next_action(&mut self, index: usize) -> Option<(Action, u64)> {
        let channel = &self.dmac.channels[index];
        let action = match channel.quadwords {
            _ if index == dmac::SIF0 => Action::ReadTag,
            // The IPU gives no tags.
            0 if channel.in_last_block || index == dmac::FROM_IPU => {
                return Some((Action::Finish, self.peripheral_is_done_at(index)));
            }
            0 => Action::ReadTag,
            quadwords => Action::Move(quadwords.min(self.largest_slice(index))),
        };
        let action = self.couple(index, action)?;
        Some((action, self.peripheral_is_ready_at(index)?))
    }

    /// Holds a step back, or shortens it, for the sake of the MFIFO or stall control.
    #[inline(always)]
    fn couple(&mut self, index: usize, action: Action) -> Option<Action> {
        let dmac = &mut self.dmac;
        if !dmac.couples_channels() {
            return Some(action);
        }
        let channel = dmac.channels[index];
        let drains_ring = dmac.ring_drain() == Some(index) && channel.mode() == Mode::Chain;
        let (available, cause) = match action {
            Action::ReadTag if drains_ring => {
                (dmac.ring_filled(channel.tag_address), dmac::RING_IS_EMPTY)
            }
            Action::Move(_) if drains_ring && channel.data_follows_tag() => (
                dmac.ring_filled(channel.memory_address),
                dmac::RING_IS_EMPTY,
            ),
            Action::Move(_) => (dmac.stall_limit(index).unwrap_or(SLICE), dmac::STALLED),
            _ => return Some(action),
        };
        dmac.channels[index].is_starved = available == 0;
        if available == 0 && !channel.is_starved {
            dmac.status |= cause;
        }
        match action {
            _ if available == 0 => None,
            Action::Move(quadwords) => Some(Action::Move(quadwords.min(available))),
            _ => Some(action),
        }
    }

    /// Takes the step that the channel has booked, if it still can.
    #[inline(always)]
    pub fn step_channel(
        &mut self,
        bus: &mut Bus,
        index: usize,
        cycle: u64,
    ) -> Result<(), FaultKind> {
        if let Some(missing) = peripherals::missing(index) {
            self.dmac.channels[index].control &= !dmac::STARTED;
            return Err(missing);
        }
        match self.next_action(index) {
            Some((Action::ReadTag, _)) if index == dmac::SIF0 => self.receive_from_iop(bus)?,
            Some((Action::ReadTag, _)) => self.follow_tag(bus, index, cycle)?,
            Some((Action::Move(quadwords), _)) => {
                let quadwords = quadwords.min(self.agenda.booked_quadwords[index]);
                self.move_slice(bus, index, quadwords, cycle)?;
            }
            Some((Action::Finish, _)) => self.dmac.finish(index),
            None => {}
        }
        if let dmac::SIF0 | dmac::SIF1 = index {
            self.scheduler.set(Event::Iop, self.iop.next_event());
        }
        Ok(())
    }

    #[inline(always)]
    fn move_slice(
        &mut self,
        bus: &mut Bus,
        index: usize,
        mut quadwords: u32,
        cycle: u64,
    ) -> Result<(), FaultKind> {
        let dmac = &self.dmac;
        let channel = dmac.channels[index];
        let is_in_ring = match dmac.ring_drain() {
            Some(drain) => {
                index == dmac::FROM_SCRATCHPAD || index == drain && channel.data_follows_tag()
            }
            None => false,
        };
        let mut address = channel.memory_address;
        if is_in_ring {
            address = dmac.in_ring(address);
            quadwords = quadwords.min(dmac.ring_left(address));
        }
        let interleaves = index >= dmac::FROM_SCRATCHPAD && channel.mode() == Mode::Interleave;
        let interleave = Some(dmac.interleave()).filter(|&(run, _)| interleaves && run > 0);
        if let Some((run, _)) = interleave {
            quadwords = quadwords.min(run.saturating_sub(channel.interleaved).max(1));
        }

        let moved = self.exchange(bus, index, address, quadwords, cycle)?;
        if index <= dmac::TO_IPU {
            self.quadwords_shown += u64::from(moved);
        }

        let dmac = &mut self.dmac;
        let mut channel = dmac.channels[index];
        channel.quadwords -= moved;
        address = address.wrapping_add(16 * moved);
        if let Some((run, skip)) = interleave {
            channel.interleaved += moved;
            if channel.interleaved >= run || channel.quadwords == 0 {
                (address, channel.interleaved) = (address.wrapping_add(16 * skip), 0);
            }
        }
        channel.memory_address = if is_in_ring {
            dmac.in_ring(address)
        } else {
            address
        };
        // Programs work out the free part of a ring from TADR.
        if index != dmac::FROM_SCRATCHPAD
            && channel.mode() == Mode::Chain
            && channel.tag_id() == TagId::Continue
        {
            channel.tag_address = channel.memory_address;
        }
        dmac.channels[index] = channel;
        dmac.advance_stall_address(index);
        Ok(())
    }
}

/// Where a DMA address is in the core's memory, and how many of `quadwords` lie there unbroken.
fn locate(address: u32, quadwords: u32) -> (u32, u32) {
    if address & IN_SCRATCHPAD == 0 {
        return (address & !MIRROR_BITS, quadwords);
    }
    let offset = address % SCRATCHPAD_BYTES;
    (
        SCRATCHPAD + offset,
        quadwords.min((SCRATCHPAD_BYTES - offset) / 16),
    )
}
