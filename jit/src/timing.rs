//! The parts of a processor's timing that depend on its history. Each is defined here for interpreters, and a back
//! end does the same in place.

use crate::Cache;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The sizes and costs of a guest's caches and branch predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimingModel {
    /// The number of two-way sets in each [`Cache`], a power of two.
    pub sets: [u32; 2],
    /// The cost of bringing a line into either cache.
    pub miss_cycles: u32,
    /// Added to a miss that replaces a dirty line.
    pub write_back_cycles: u32,
    /// The cost of a store to a line that is [`crate::Allowance::Surcharged`].
    pub surcharge_cycles: u32,
    /// The cost of a branch that goes against the prediction.
    pub mispredict_cycles: u32,
}

impl TimingModel {
    /// How many sets come before a cache's.
    #[inline(always)]
    pub(crate) fn first_set(&self, cache: Cache) -> u32 {
        self.sets[0] * cache as u32
    }
}

/// A two-bit saturating counter that guesses whether a branch is taken.
///
/// It is kept as eight times its count, so that one shift finds the next state in a word of four. The top count is -1,
/// so that one comparison with zero can find either end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
#[serde(into = "i8", try_from = "i8")]
pub struct Predictor(pub(crate) i8);

impl Predictor {
    const STEP: i8 = 8;
    /// From the lowest count.
    pub(crate) const STATES: [Self; 4] = [Self(0), Self(8), Self(16), Self(-8)];
    /// For a branch that is not taken and one that is, each state's next.
    pub(crate) const NEXT: [u32; 2] = [0x10_08_00_00, 0xf8_f8_10_08];

    /// Learns what the branch did, and returns whether that was guessed wrong.
    #[inline(always)]
    pub fn observe(&mut self, taken: bool) -> bool {
        let guessed_taken = self.0 & (2 * Self::STEP) != 0;
        self.0 = Self::NEXT[usize::from(taken)].wrapping_shr(self.0 as u32) as i8;
        guessed_taken != taken
    }
}

impl From<Predictor> for i8 {
    fn from(predictor: Predictor) -> Self {
        predictor.0 / Predictor::STEP
    }
}

impl TryFrom<i8> for Predictor {
    type Error = &'static str;

    fn try_from(count: i8) -> Result<Self, Self::Error> {
        (Self::STATES.into_iter())
            .find(|&state| i8::from(state) == count)
            .ok_or("no such predictor")
    }
}

impl std::hash::Hash for Predictor {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        i8::from(*self).hash(hasher);
    }
}

/// A unit, such as a divider, that works on while the processor goes ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(16))]
pub struct BusyUnit {
    /// The cycle at which it is done.
    pub(crate) ready: u64,
    /// The results that nothing has waited for yet, as a set of the guest's choosing.
    pub(crate) pending: u64,
}

impl BusyUnit {
    /// Starts work on `results`, which takes until the cycle `ready`.
    #[inline(always)]
    pub fn occupy(&mut self, results: u32, ready: u64) {
        *self = Self {
            ready,
            pending: results.into(),
        };
    }

    /// Whether any of its results has not been waited for.
    #[inline(always)]
    pub fn is_pending(&self) -> bool {
        self.pending != 0
    }

    /// The stall of an instruction that needs any of `results` at the cycle `now`.
    #[inline(always)]
    pub fn wait(&mut self, results: u32, now: u64) -> u64 {
        if self.pending as u32 & results == 0 {
            return 0;
        }
        self.pending = 0;
        self.ready.saturating_sub(now)
    }
}
