//! The record of what the guest does, for checkers and profilers. Keeping it changes nothing that the guest can tell.

use crate::{Follower, LINE_BYTES, Transfer, TransferKind};
use rustc_hash::FxHashMap;

/// Who touched memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The instruction at `pc`.
    Cpu {
        /// The instruction's address.
        pc: u32,
    },
    /// The BIOS-free kernel, on the guest's behalf.
    Kernel,
    /// A DMA channel.
    Dma,
    /// A tool, such as a hook that replaces guest code.
    Host,
}

/// Whose turn it is on the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Context {
    /// The thread with this id.
    Thread(u32),
    /// A handler for an interrupt, a DMA channel or an alarm.
    Interrupt,
    /// No thread is ready.
    Idle,
}

/// A line of memory before and after the processor's stores to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineChange {
    /// Where the line starts.
    pub address: u32,
    /// Its bytes before the first store.
    pub old: [u8; LINE_BYTES as usize],
    /// Its bytes after the last.
    pub new: [u8; LINE_BYTES as usize],
}

/// One of the two ways in which a conditional branch can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Way {
    /// The branch's address.
    pub from: u32,
    /// Whether it goes to its target.
    pub is_taken: bool,
}

impl Way {
    /// For a transfer that is a conditional branch without a link.
    #[inline(always)]
    pub(crate) fn of(from: u32, kind: TransferKind) -> Option<Self> {
        let is_taken = kind == TransferKind::Branch;
        (is_taken || kind == TransferKind::NotTaken).then_some(Self { from, is_taken })
    }
}

/// When a [`Way`] is traced, while memory is [summarising](crate::Memory::set_summarising).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// The next time. That leaves nothing behind in compiled code.
    Once,
    /// Every time.
    Always,
}

/// Something that happened. Memory addresses are those of [`crate::Memory`], so mirrors are folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Event {
    /// `size` bytes of one line were read from memory. A longer read comes in pieces.
    Read {
        origin: Origin,
        address: u32,
        size: u32,
    },
    /// The first `size` bytes of `old` and `new` count. A longer write comes in pieces.
    Write {
        origin: Origin,
        address: u32,
        size: u32,
        old: [u8; 16],
        new: [u8; 16],
    },
    /// The processor has stored to a line since the last event that was not its own. See
    /// [`crate::Memory::set_summarising`]. The index is into [`Trace::changes`].
    Change { index: usize },
    /// An instruction has set `$sp`, from `$sp` itself if it `is_relative`. Adding a positive constant is left out,
    /// and of relative moves in a row all but the lowest.
    Stack { sp: u32, is_relative: bool },
    /// There have been `depth` more calls than returns. The last call, return or jump was at `last_jump`.
    Calls { depth: i64, last_jump: u32 },
    /// A call or jump has led to `address`. See [`crate::Memory::set_audience`].
    Entry { address: u32 },
    /// A branch has gone a way that has a probe.
    Branch(Way),
    /// The instruction at `pc` read or wrote a device, at a physical address.
    Device {
        pc: u32,
        address: u32,
        size: u32,
        is_write: bool,
        value: [u8; 16],
    },
    /// A call, return or jump has arrived, its delay slot done. A call returns to `transfer.from + 8`.
    Transfer {
        transfer: Transfer,
        sp: u32,
        cycles: u64,
    },
    /// The instruction at `pc` entered the kernel.
    Syscall { pc: u32, number: i32, cycles: u64 },
    /// The kernel itself took `duration` cycles, starting at `cycles`.
    Kernel { cycles: u64, duration: u64 },
    /// `context` begins afresh at `entry`: a thread is started, or a handler is called.
    Start {
        context: Context,
        entry: u32,
        cycles: u64,
    },
    /// From `cycles` on, the processor is in `context`.
    Switch { context: Context, cycles: u64 },
    /// The running code is set aside within its context, for an exception, a nested handler or the guest's own syscall.
    SetAside { cycles: u64 },
    /// The code that was last set aside goes on, at `pc`.
    Resume { pc: u32, cycles: u64 },
}

/// What to record, and what has been recorded. The switches are free to flip.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Every read and write of memory, rather than only those in watched lines, and every device access.
    /// The guest is interpreted meanwhile.
    pub accesses: bool,
    /// Calls, returns and jumps.
    pub transfers: bool,
    /// While summarising, every way that the interpreter goes, as if it had a probe.
    pub branches: bool,
    /// What the kernel reports through [`Trace::note`].
    pub kernel: bool,
    /// Report the trace as full after each device access that it records.
    pub stop_after_devices: bool,
    /// Set it before the first run.
    pub follower: Option<Follower>,
    /// Report the trace as full after each read or write of memory that it records.
    pub stop_after_accesses: bool,
    /// The record. Drain it whenever the machine stops.
    pub events: Vec<Event>,
    /// What its [`Event::Change`]s stand for. Drain the two together.
    pub changes: Vec<LineChange>,
    /// See [`crate::Ee::set_probe`].
    pub(crate) probes: FxHashMap<Way, Probe>,
}

impl Trace {
    /// The length past which the core stops to have the trace drained.
    pub const CAPACITY: usize = 4096;

    /// Records one of the kernel's events, if they are wanted.
    #[inline]
    pub fn note(&mut self, event: Event) {
        if self.kernel {
            self.events.push(event);
        }
    }

    /// Records that a branch has gone `way`, if that is wanted.
    pub(crate) fn note_way(&mut self, way: Way) {
        let is_wanted = match self.probes.get(&way) {
            Some(Probe::Once) => self.probes.remove(&way).is_some(),
            Some(Probe::Always) => true,
            None => false,
        };
        if is_wanted || self.branches {
            self.events.push(Event::Branch(way));
        }
    }

    /// Whether the trace should be drained.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        let is_access = |event: &Event| matches!(event, Event::Read { .. } | Event::Write { .. });
        !self.events.is_empty() && self.room() == 0
            || self.stop_after_accesses && self.events.last().is_some_and(is_access)
    }
}
