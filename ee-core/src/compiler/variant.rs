//! The kinds of code that one address can have.

use twinstep_jit::{Logging, TABLES};

/// What a region was compiled for, besides its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// It runs while memory wants just this logged.
    pub logging: Logging,
    /// It goes on from a breakpoint that has been reported. No other code leads to it.
    pub resumes: bool,
}

/// Where a region starts.
pub(super) type Start = (u32, Variant);

impl Variant {
    /// How often its start must be reached to be compiled, given the `usual` number. Code that resumes comes sooner, or
    /// else each block on the way to the next breakpoint would get hot too, and have a region of its own.
    pub fn threshold(self, usual: u32) -> u32 {
        if self.resumes {
            usual.div_ceil(8)
        } else {
            usual
        }
    }

    /// The code cache's table for its start, and that for the code that it leads to.
    #[inline(always)]
    pub fn tables(self) -> [u8; 2] {
        let table = self.logging as u8;
        [table + TABLES / 2 * u8::from(self.resumes), table]
    }
}
