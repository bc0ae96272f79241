//! What compiled code may do with each line of the guest's address space.
//!
//! Each address has a byte, its *permit*, that says which accesses may start there. The one test of it stands for the
//! address map, alignment, devices, watches, compiled code and a hit in the data cache. Without a permit, compiled
//! code looks for the line's [`Allowance`]s.

use crate::LINE_BYTES;

/// How many lines the address space has.
pub(crate) const LINES: usize = (1 << 32) / LINE_BYTES as usize;

/// How compiled code may load from a line, or store to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// Only by asking its host each time.
    Ask,
    /// At no cost.
    Free,
    /// Through the data cache. This holds only where an address equals its offset, and for stores only with loads.
    Cached,
    /// At a fixed cost: the model's surcharge for a store, and a miss for a load.
    Surcharged,
}

impl Allowance {
    /// Its bit in a line's entry of [`Permits::allowances`].
    pub(crate) const fn bit(self, is_store: bool) -> u8 {
        let for_loads = match self {
            Self::Ask | Self::Free => 0,
            Self::Cached => 1,
            Self::Surcharged => 4,
        };
        for_loads << is_store as u8
    }
}

/// The permits of a line's addresses.
pub(crate) type LinePermits = [u8; LINE_BYTES as usize];

/// How a permit shows that an access may go ahead. The commonest need only a comparison with zero, which the host does
/// in one step with its jump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shown {
    Sign,
    OddParity,
    Bit(u8),
}

impl Shown {
    /// For an access of `size` bytes. A vector is known to be aligned, so it counts as a word.
    pub const fn of(size: u32, is_store: bool) -> Self {
        match (size, is_store) {
            (4 | 16, false) => Self::Sign,
            (4 | 16, true) => Self::OddParity,
            (2, _) => Self::Bit(4 << is_store as u8),
            (8, _) => Self::Bit(16 << is_store as u8),
            _ => Self::Bit(1 << is_store as u8),
        }
    }

    const fn is_in(self, permit: u8) -> bool {
        match self {
            Self::Sign => permit.cast_signed() < 0,
            Self::OddParity => permit.count_ones() % 2 == 1,
            Self::Bit(bit) => permit & bit != 0,
        }
    }
}

/// Those of a line in which loads, and stores, have nothing to do but the access.
pub(crate) fn line_permits(granted: [bool; 2]) -> &'static LinePermits {
    const fn of(loads: bool, stores: bool) -> LinePermits {
        // The parity is set last, with a bit that means nothing else.
        const ACCESSES: [(u32, bool); 8] = [
            (1, false),
            (1, true),
            (2, false),
            (2, true),
            (8, false),
            (8, true),
            (4, false),
            (4, true),
        ];
        let mut permits = [0; _];
        let mut step = 0;
        while step < permits.len() * ACCESSES.len() {
            let (address, (size, is_store)) =
                (step / ACCESSES.len(), ACCESSES[step % ACCESSES.len()]);
            let shown = Shown::of(size, is_store);
            let is_allowed = [loads, stores][is_store as usize] && address % size as usize == 0;
            if shown.is_in(permits[address]) != is_allowed {
                permits[address] |= match shown {
                    Shown::Sign => 0x80,
                    Shown::OddParity => 0x40,
                    Shown::Bit(bit) => bit,
                };
            }
            step += 1;
        }
        permits
    }
    static ALL: [[LinePermits; 2]; 2] = [
        [of(false, false), of(false, true)],
        [of(true, false), of(true, true)],
    ];
    &ALL[usize::from(granted[0])][usize::from(granted[1])]
}

/// The tables, by line.
pub(crate) struct Permits<'a> {
    /// Where the data cache is allowed, loads are granted while it holds the line, and stores while that is dirty.
    pub granted: &'a mut [LinePermits],
    pub allowances: &'a mut [u8],
    /// Whether the instruction cache holds the line.
    pub fetched: &'a mut [u8],
}

impl Permits<'_> {
    /// Sets a line's allowances, as if the data cache did not hold it.
    pub fn allow(&mut self, line: u32, [load, store]: [Allowance; 2]) {
        self.grant(line, [load, store].map(|way| way == Allowance::Free));
        self.allowances[line as usize] = load.bit(false) | store.bit(true);
    }

    /// Takes away a line's allowance for stores.
    pub fn forbid_stores(&mut self, line: u32) {
        let may_load = Shown::of(1, false).is_in(self.granted[line as usize][0]);
        self.grant(line, [may_load, false]);
        self.allowances[line as usize] &=
            Allowance::Cached.bit(false) | Allowance::Surcharged.bit(false);
    }

    /// Grants a load and a store that go through the data cache, as far as they would be `hits`.
    #[inline]
    pub fn follow_data_cache(&mut self, line: u32, hits: [bool; 2]) {
        let allowances = self.allowances[line as usize];
        if allowances & Allowance::Cached.bit(false) != 0 {
            let may_store = allowances & Allowance::Cached.bit(true) != 0;
            self.grant(line, [hits[0], hits[1] && may_store]);
        }
    }

    /// Writing a zero over a zero would still cost the host a page.
    #[inline]
    pub fn grant(&mut self, line: u32, granted: [bool; 2]) {
        let (old, new) = (&mut self.granted[line as usize], line_permits(granted));
        if old[0] != new[0] {
            *old = *new;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permits_show_the_granted_accesses_that_are_aligned() {
        for granted in [[false, false], [false, true], [true, false], [true, true]] {
            for (address, &permit) in (0..).zip(line_permits(granted)) {
                for (size, is_store) in [1, 2, 4, 8]
                    .into_iter()
                    .flat_map(|size| [(size, false), (size, true)])
                {
                    let is_allowed = granted[usize::from(is_store)] && address % size == 0;
                    assert_eq!(Shown::of(size, is_store).is_in(permit), is_allowed);
                }
            }
        }
        assert_eq!(*line_permits([false; 2]), [0; 64]);
    }
}
