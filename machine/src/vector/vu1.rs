//! VU1, and the packets that it kicks to the GIF.
//!
//! A program runs a little ahead of the machine. What it did, a kick or its end, takes effect at
//! the step for the cycle that it had reached.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twinstep_ee_core::cop2::Command;
use twinstep_gs::{Gif, Path};
use twinstep_vu0::{Activity, Limit, Sequencer, UnknownInstruction, Vu1};

/// The GIF reads a quadword in each cycle of the bus.
const CYCLES_PER_QUADWORD: u64 = 2;
/// Programs finish a packet just after kicking it. So this many quadwords are read only when
/// their time is up, with the program at that very cycle.
const OPENING: usize = 4;
/// The rest follows in slices that grow to this size, until the program has ended.
const LARGEST_SLICE: usize = 128;
const QUADWORDS: usize = Vu1::MEMORY_BYTES / 16;

/// A packet on its way along PATH1.
#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
struct Kick {
    /// The next quadword.
    address: usize,
    slice: usize,
    /// When the next slice is read.
    due: u64,
    /// Whether the GIF has turned it away.
    is_queued: bool,
}

twinstep_persist::checked!(Kick, |kick| {
    kick.address < QUADWORDS && (1..=QUADWORDS).contains(&kick.slice)
});

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct VectorUnit1 {
    /// It may lag behind the sequencer, which has to settle it first.
    state: Box<Vu1>,
    #[serde(deserialize_with = "restore_sequencer")]
    pub sequencer: Sequencer,
    /// Whether the machine's clock has yet to reach the end of the program.
    is_busy: bool,
    kick: Option<Kick>,
    #[serde(default)]
    packet_through_at: u64,
    /// The address of an XGKICK that has not begun. The program waits with it for the last to end.
    next_kick: Option<usize>,
}

impl Serialize for VectorUnit1 {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(&self.settled(), out)
    }
}

impl<'de> Deserialize<'de> for VectorUnit1 {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let unit = Self::deserialize(input)?;
        let is_possible = unit.next_kick.is_none_or(|address| address < QUADWORDS);
        twinstep_persist::require(is_possible, "VectorUnit1")?;
        Ok(unit)
    }
}

impl Hash for VectorUnit1 {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self {
            state,
            sequencer,
            is_busy,
            kick,
            packet_through_at,
            next_kick,
        } = &*self.settled();
        (
            state,
            sequencer,
            is_busy,
            kick,
            packet_through_at,
            next_kick,
        )
            .hash(hasher);
    }
}

fn restore_sequencer<'de, D: Deserializer<'de>>(input: D) -> Result<Sequencer, D::Error> {
    Sequencer::restore(Vu1::UNIT, input)
}

impl VectorUnit1 {
    pub fn new() -> Self {
        Self {
            state: Box::default(),
            sequencer: Sequencer::new(Vu1::UNIT),
            is_busy: false,
            kick: None,
            packet_through_at: 0,
            next_kick: None,
        }
    }

    fn settled(&self) -> Cow<'_, Self> {
        let mut unit = Cow::Borrowed(self);
        if !self.sequencer.is_settled() {
            unit.to_mut().settle();
        }
        unit
    }

    fn settle(&mut self) {
        self.sequencer.settle(&mut *self.state);
    }

    /// Micro memory, to read or write.
    pub fn code(&mut self) -> &mut [u8] {
        self.settle();
        self.sequencer.notice_new_code();
        &mut self.state.code
    }

    /// Data memory, to read or write.
    pub fn data(&mut self) -> &mut [u8] {
        self.settle();
        &mut self.state.data
    }

    /// The same, to write only among these quadwords, whose addresses wrap.
    #[inline]
    pub fn data_to_write(&mut self, quadwords: Range<usize>) -> &mut [u8] {
        let start = quadwords.start % QUADWORDS;
        let end = start + quadwords.len();
        let unwrapped = if end > QUADWORDS {
            0..QUADWORDS
        } else {
            start..end
        };
        self.sequencer.settle_for(&mut *self.state, unwrapped, true);
        &mut self.state.data
    }

    pub fn activity(&self) -> Activity {
        if self.is_busy {
            Activity::Running
        } else {
            self.sequencer.activity()
        }
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Whether its next step kicks nothing. Unless the program ends there, that changes no other unit's plans.
    pub fn is_only_computing(&self) -> bool {
        self.next_kick.is_none()
    }

    /// When the last packet is through, once the GIF has read all of it.
    pub fn packet_through_at(&self) -> Option<u64> {
        self.kick.is_none().then_some(self.packet_through_at)
    }

    /// Starts a program at an address in instruction pairs, or else where the last one stopped, with its TOP and ITOP.
    pub fn start(&mut self, cycle: u64, address: Option<u64>, tops: [u64; 2]) {
        self.sequencer.start(&mut *self.state, address, cycle);
        [self.state.registers.top, self.state.registers.itop] = tops;
        self.is_busy = true;
    }

    /// Returns whether the command has cut a packet short.
    pub fn obey(&mut self, command: Command, now: u64) -> bool {
        if self.is_busy && matches!(command, Command::Start(_)) {
            return false;
        }
        self.settle();
        let is_reset = command.apply(&mut self.sequencer, &mut *self.state, now);
        if is_reset || self.sequencer.activity() == Activity::Broken {
            (self.is_busy, self.next_kick) = (false, None);
        }
        self.is_busy |= self.sequencer.is_running();
        if is_reset {
            self.packet_through_at = 0;
        }
        is_reset && self.kick.take().is_some()
    }

    /// When [`step`](Self::step) is next needed, if that is known.
    pub fn due(&self) -> Option<u64> {
        let free_at = self
            .next_kick
            .map_or(Some(0), |_| self.packet_through_at())?;
        self.is_busy.then(|| self.sequencer.cycle().max(free_at))
    }

    /// Runs the program from `cycle` to about `horizon`. Returns whether it interrupts.
    pub fn step(&mut self, cycle: u64, mut horizon: u64) -> Result<bool, UnknownInstruction> {
        self.sequencer.wait_until(&mut *self.state, cycle);
        if let Some(address) = self.next_kick.take() {
            let due = cycle + CYCLES_PER_QUADWORD * OPENING as u64;
            self.kick = Some(Kick {
                address,
                slice: OPENING,
                due,
                is_queued: false,
            });
            horizon = horizon.min(due);
        }
        if !self.sequencer.is_running() {
            self.is_busy = false;
            return Ok(self.sequencer.take_interrupt());
        }
        let horizon = horizon.max(cycle + 1);
        let limit = match self.kick {
            Some(Kick {
                slice: OPENING,
                is_queued: false,
                ..
            }) => Limit::Pair(horizon),
            _ => Limit::Jump(horizon),
        };
        self.next_kick = self.sequencer.run_ahead(&mut *self.state, limit)?;
        Ok(false)
    }

    /// When [`step_kick`](Self::step_kick) is next needed, if that is known.
    pub fn kick_due(&self, gif: &Gif) -> Option<u64> {
        let kick = self.kick?;
        (!kick.is_queued || gif.accepts(Path::Vu1)).then_some(kick.due)
    }

    /// Once its program has ended a packet is complete, so the GIF reads the rest at once. It takes the same time.
    pub fn hand_over_packet(&mut self, gif: &mut Gif, cycle: u64) {
        if let Some(kick) = &mut self.kick {
            kick.slice = QUADWORDS;
            let due = kick.due.max(cycle);
            self.step_kick(gif, due);
        }
    }

    /// Offers the GIF the next slice of the packet.
    pub fn step_kick(&mut self, gif: &mut Gif, cycle: u64) {
        let Some(Kick { address, slice, .. }) = self.kick.take() else {
            return;
        };
        let offered = address..QUADWORDS.min(address + slice);
        (self.sequencer).settle_for(&mut *self.state, offered.clone(), false);
        let fed = gif.feed(Path::Vu1, cycle, &self.state.data.as_chunks().0[offered]);
        let due = (gif.ready_at()).max(cycle + CYCLES_PER_QUADWORD * fed.quadwords as u64);
        if fed.ended_packet {
            self.packet_through_at = due;
            return;
        }
        let is_queued = fed.quadwords == 0;
        self.kick = Some(Kick {
            address: (address + fed.quadwords) % QUADWORDS,
            slice: if is_queued {
                slice
            } else {
                LARGEST_SLICE.min(8 * slice).max(slice)
            },
            due,
            is_queued,
        });
    }
}
