//! The lines in which a sprint has found that an access has nothing to do but move bytes.
//!
//! Finding that out takes a look at the address map, the watches, the marks and a cache. During a sprint only a cache
//! miss changes the answer, so all is forgotten when one starts.

use crate::Access;
use twinstep_jit::LINE_BYTES;

const ENTRIES: usize = 256;
/// Lines that lie a multiple of this many apart can push each other out of a cache, wherever they are mapped.
const RIVALS: usize = 64;
const FIRST_ERA: u64 = 1 << 32;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// For each [`Access`], the line's address plus the era.
    tags: [u64; 3],
    /// Added to an address, gives the offset in memory.
    displacement: u32,
}

#[derive(Clone)]
pub(crate) struct FreeLines {
    entries: [Entry; ENTRIES],
    /// Tags of another era mean nothing.
    era: u64,
}

#[inline(always)]
fn index(address: u32) -> usize {
    (address / LINE_BYTES) as usize % ENTRIES
}

impl FreeLines {
    pub fn new() -> Self {
        Self {
            entries: [Entry::default(); ENTRIES],
            era: FIRST_ERA,
        }
    }

    /// The offset in memory of an access of `size` bytes, if it is aligned and known to be free.
    #[inline(always)]
    pub fn get(&self, address: u32, size: u32, access: Access) -> Option<u32> {
        let entry = &self.entries[index(address)];
        let tag = u64::from(address & (!(LINE_BYTES - 1) | (size - 1))) | self.era;
        (entry.tags[access as usize] == tag).then(|| address.wrapping_add(entry.displacement))
    }

    #[inline(always)]
    pub fn remember(&mut self, address: u32, offset: u32, access: Access) {
        let entry = &mut self.entries[index(address)];
        let displacement = offset.wrapping_sub(address);
        // A fetch needs no displacement.
        if access != Access::Fetch
            && std::mem::replace(&mut entry.displacement, displacement) != displacement
        {
            entry.tags = [0; 3];
        }
        entry.tags[access as usize] = u64::from(address & !(LINE_BYTES - 1)) | self.era;
    }

    /// Forgets the lines that a miss at `address` may have replaced.
    #[inline]
    pub fn forget_rivals(&mut self, address: u32) {
        let first = index(address) % RIVALS;
        for entry in self.entries[first..].iter_mut().step_by(RIVALS) {
            entry.tags = [0; 3];
        }
    }

    #[inline(always)]
    pub fn forget_all(&mut self) {
        match self.era.checked_add(FIRST_ERA) {
            Some(era) => self.era = era,
            None => *self = Self::new(),
        }
    }
}
