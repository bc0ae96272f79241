//! A vector unit as compiled code sees it. Its data memory is part of its state, so it asks for nothing but the time.

use twinstep_jit::{Elapsed, GuestMemory, Host, Point, TimingModel, Vector};

/// An address space with nothing in it, which holds the runtime's frame.
pub(super) fn empty_memory() -> GuestMemory {
    let model = TimingModel {
        sets: [1, 1],
        miss_cycles: 0,
        write_back_cycles: 0,
        surcharge_cycles: 0,
        mispredict_cycles: 0,
    };
    GuestMemory::new(4096, &[], model)
}

/// One stay in compiled code. Time starts at zero.
pub(super) struct Stay<'a> {
    pub state: &'a mut [Vector],
    pub memory: &'a mut GuestMemory,
    pub deadline: u64,
    pub cycles: u64,
    pub pairs: u64,
}

impl Host for Stay<'_> {
    fn state(&mut self) -> &mut [Vector] {
        self.state
    }

    fn memory(&mut self) -> &mut GuestMemory {
        self.memory
    }

    fn advance(&mut self, elapsed: Elapsed) {
        self.cycles += u64::from(elapsed.cycles);
        self.pairs += u64::from(elapsed.instructions);
    }

    fn now(&self) -> u64 {
        self.cycles
    }

    fn deadline(&self) -> u64 {
        self.deadline
    }

    fn admit(&mut self, _: u32, _: u32, _: bool) -> Option<u32> {
        None
    }

    fn prefetch(&mut self, _: u32) {}

    fn perform(&mut self, _: Point, _: u32) -> bool {
        false
    }

    fn note(&mut self, _: Point, _: [u32; 2]) {}

    fn room_for_notes(&self) -> Option<usize> {
        None
    }
}

impl twinstep_jit::Evaluate for Stay<'_> {
    fn state(&self) -> &[Vector] {
        self.state
    }

    fn state_mut(&mut self) -> &mut [Vector] {
        self.state
    }
}

/// A copy of the state, to try a turn on.
pub(super) struct Draft(pub Vec<Vector>);

impl twinstep_jit::Evaluate for Draft {
    fn state(&self) -> &[Vector] {
        &self.0
    }

    fn state_mut(&mut self) -> &mut [Vector] {
        &mut self.0
    }
}
