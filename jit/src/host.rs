//! What compiled code needs from the emulator that runs it.

use crate::{Automaton, Elapsed, GuestMemory, Logged, Point, Vector};

/// How many tables of entries a [`CodeCache`](crate::CodeCache) has, so that one address can have several kinds of code.
pub const TABLES: u8 = 6;

/// The guest, as compiled code sees it.
pub trait Host {
    /// The state that slots refer to.
    fn state(&mut self) -> &mut [Vector];

    /// The guest's memory, which must stay the same object throughout a run.
    fn memory(&mut self) -> &mut GuestMemory;

    /// Takes note of the time that has passed.
    fn advance(&mut self, elapsed: Elapsed);

    /// The guest's time in cycles.
    fn now(&self) -> u64;

    /// The time at which compiled code should stop.
    fn deadline(&self) -> u64;

    /// The stall of an access that has no permit or is misaligned, or `None` to stop before it. Allow it only where
    /// memory [shows](GuestMemory::shows). Neither the slots nor the time are up to date.
    fn admit(&mut self, address: u32, size: u32, is_store: bool) -> Option<u32>;

    /// Does the same for a prefetch.
    fn prefetch(&mut self, address: u32);

    /// Does what compiled code cannot, with the state up to date. Returns whether compiled code may go on.
    fn perform(&mut self, point: Point, carried: u32) -> bool;

    /// Takes a note that compiled code made at the present time. The state is not up to date.
    fn note(&mut self, point: Point, values: [u32; 2]);

    /// Whether the time of a note matters. If not, they go to [`Host::take_untimed_notes`].
    fn times_notes(&self) -> bool {
        true
    }

    /// Takes notes in their order, wanted or not. Neither the state nor the time is up to date.
    fn take_untimed_notes(&mut self, _notes: impl Iterator<Item = (Point, [u32; 2])>) {}

    /// How many more notes may be made before compiled code stops, or `None` if they are not wanted.
    fn room_for_notes(&self) -> Option<usize>;

    /// The automaton that notes step, if there is one and it has heard of every note so far. The answer may change
    /// only in [`Host::note`] and [`Host::perform`].
    fn automaton(&mut self) -> Option<&mut Automaton> {
        None
    }

    /// The marks of the cells of memory. A cell's are found by masking its number with the last index.
    fn marks(&mut self) -> &mut [u8] {
        &mut []
    }

    /// Takes the accesses that have been logged, in order. All have been made. The state is not up to date.
    fn take_log(&mut self, _log: &mut [Logged]) {}
}

/// Why compiled code stopped. The state and the time are up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Stopped {
    /// It reached this point.
    At { point: Point, carried: u32 },
    /// The program goes on at this address, which has no code, is too many calls deep, or was paused at.
    Before(u32),
    /// [`Host::perform`] said so.
    ByHost,
}

/// What a [`crate::WideLoop`] has computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turns {
    /// How many can be committed.
    pub count: usize,
    /// Whether the loop ends with the last of them.
    pub ends_loop: bool,
    /// They use no element of the array before the first of these, or from the second on.
    pub elements: [u16; 2],
}
