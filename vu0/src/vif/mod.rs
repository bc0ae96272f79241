//! The VIF: a decoder that turns a stream of commands and packed data into the contents of a vector unit's memories,
//! starts its programs, and on VIF1 passes packets on to the GIF.

mod commands;
mod fifo;
mod format;
mod registers;
mod unpack;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Quadword;
use fifo::{Fifo, Input};
use registers::{Registers, status};
use unpack::Unpack;

/// The VIF decodes a command, or writes a quadword, in a cycle of the bus.
const STEP_CYCLES: u64 = 2;
/// The VIF begins nothing further ahead of the machine than this.
const MOST_CYCLES_AHEAD: u64 = 512;

/// What a command can have to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Need {
    /// The end of the microprogram.
    Unit,
    /// That, and the end of what PATH1 and PATH2 are sending.
    UnitAndPaths,
    /// That, and no request from PATH3.
    UnitAndAllPaths,
    /// The GIF, for PATH2.
    Path2,
    /// The end of an image on PATH3.
    EndOfImage,
}

/// What a VIF is connected to. VIF0 asks for nothing that concerns the GIF.
pub trait Host {
    /// The cycle from which a need is met, unless that is not known yet.
    fn ready_at(&self, need: Need) -> Option<u64>;
    /// The unit's data memory, to write to some of these quadwords. Their addresses have yet to be wrapped.
    fn data(&mut self, quadwords: Range<usize>) -> &mut [u8];
    /// The unit's micro memory, to write to.
    fn code(&mut self) -> &mut [u8];
    /// Starts the unit, at an address in instruction pairs or else where it stopped, with its TOP and ITOP.
    fn start(&mut self, cycle: u64, address: Option<u64>, tops: [u64; 2]);
    /// Offers quadwords to PATH2. Returns how many it took, and the cycle by which they are through.
    fn send(&mut self, cycle: u64, _data: &[Quadword]) -> (usize, u64) {
        (0, cycle)
    }
    /// MSKPATH3.
    fn mask_path3(&mut self, _cycle: u64, _is_masked: bool) {}
    /// Gives up PATH2's place in the GIF's queue and, after a reset, its unfinished packet.
    fn leave_path2(&mut self, _cycle: u64, _is_reset: bool) {}
}

/// Which of the two a VIF is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Model {
    /// Feeds VU0.
    Vif0,
    /// Feeds VU1, and the GIF by PATH2.
    Vif1,
}

/// How far the command in CODE has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Phase {
    /// It is complete.
    Idle,
    /// It has been decoded, and may have to wait.
    Starting,
    /// It has taken `done` words of `count`, for a register or micro memory.
    Words {
        done: u32,
        count: u32,
    },
    /// It has this many quadwords left for the GIF.
    Direct(u32),
    Unpack(Unpack),
    /// It has all its data.
    Finishing,
}

/// Why the VIF has stopped short of the end of its data, if not for a stall that the EE must cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Pause {
    /// It is too far ahead of the machine.
    Time,
    For(Need),
}

/// A VIF with its FIFO.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Vif {
    model: Model,
    registers: Registers,
    phase: Phase,
    pause: Option<Pause>,
    fifo: Fifo,
    /// The start of a vector or quadword whose end has yet to arrive.
    partial: fifo::Partial,
    clock: u64,
    /// Whether to stall when the present command is complete.
    is_stopping: bool,
    has_interrupt: bool,
}

impl Vif {
    /// A VIF as it is at power-on.
    pub fn new(model: Model) -> Self {
        Self {
            model,
            registers: Registers::default(),
            phase: Phase::Idle,
            pause: None,
            fifo: Fifo::new(if model == Model::Vif0 { 8 } else { 16 }),
            partial: fifo::Partial::default(),
            clock: 0,
            is_stopping: false,
            has_interrupt: false,
        }
    }

    /// Whether it would take another quadword.
    pub fn has_room(&self) -> bool {
        self.fifo.room() > 0
    }

    /// The cycle by which it has done what it could with all that it was given.
    pub fn ready_at(&self) -> u64 {
        self.clock
    }

    /// Whether it has paused for something other than data or the EE.
    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// Whether it will do nothing until the microprogram has ended.
    pub fn waits_for_unit(&self) -> bool {
        use Need::{Unit, UnitAndAllPaths, UnitAndPaths};
        matches!(
            self.pause,
            Some(Pause::For(Unit | UnitAndPaths | UnitAndAllPaths))
        )
    }

    /// When a paused VIF should be [`resume`](Self::resume)d, if that is known.
    pub fn resumes_at(&self, ready_at: impl FnOnce(Need) -> Option<u64>) -> Option<u64> {
        match self.pause? {
            Pause::Time => Some(self.clock),
            Pause::For(need) => ready_at(need).map(|cycle| cycle.max(self.clock)),
        }
    }

    /// Whether it has interrupted since the last call.
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.has_interrupt)
    }

    /// Works through `data`, keeps what fits of the rest in the FIFO, and returns how many quadwords it took.
    pub fn receive(&mut self, host: &mut dyn Host, now: u64, data: &[Quadword]) -> usize {
        self.clock = self.clock.max(now);
        if !self.fifo.is_empty() {
            self.resume(host, now);
        }
        let mut input = Input::new(data, 0);
        if self.fifo.is_empty() {
            self.process(host, now, &mut input);
        }
        self.fifo.keep_rest(&input)
    }

    /// Takes the upper half of a DMA tag. There must be [room](Self::has_room).
    pub fn receive_tag(&mut self, host: &mut dyn Host, now: u64, tag: Quadword) {
        if !self.fifo.is_empty() {
            self.fifo.push_tag(tag);
            return self.resume(host, now);
        }
        let mut input = Input::new(std::slice::from_ref(&tag), fifo::TAG_DATA);
        self.clock = self.clock.max(now);
        self.process(host, now, &mut input);
        self.fifo.keep_rest(&input);
    }

    /// Goes on with the present command and the FIFO, as far as it can.
    pub fn resume(&mut self, host: &mut dyn Host, now: u64) {
        self.clock = self.clock.max(now);
        if self.fifo.is_empty() {
            return self.process(host, now, &mut Input::new(&[], 0));
        }
        let mut fifo = std::mem::take(&mut self.fifo);
        fifo.drain(|input| self.process(host, now, input));
        self.fifo = fifo;
    }

    fn process(&mut self, host: &mut dyn Host, now: u64, input: &mut Input) {
        self.pause = None;
        while self.advance(host, now, input).is_some() {}
    }

    /// Nothing, if it may not take another step.
    #[inline(always)]
    fn may_go_on(&mut self, now: u64) -> Option<()> {
        if self.registers.status & status::HALTS != 0 {
            return None;
        }
        if self.clock > now + MOST_CYCLES_AHEAD {
            self.pause = Some(Pause::Time);
            return None;
        }
        Some(())
    }
}
