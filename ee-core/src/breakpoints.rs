//! Addresses at which the core stops before the instruction.

use rustc_hash::FxHashSet;

const FILTER_SIZE: usize = 1 << 12;

/// The bits of an address that choose its place in the filter.
const FILTER_BITS: u32 = (FILTER_SIZE as u32 - 1) * 4;

/// The breakpoints that have one place in the filter. A single one is its address, with its kind in those bits.
#[derive(Clone, Copy, PartialEq)]
struct Neighbours(u32);

impl Neighbours {
    const NONE: Self = Self(0);
    /// The sets must be asked.
    const UNKNOWN: Self = Self(12);

    #[inline(always)]
    fn only(address: u32) -> Self {
        Self(address & !FILTER_BITS | 4)
    }

    #[inline(always)]
    fn only_for_summaries(address: u32) -> Self {
        Self(address & !FILTER_BITS | 8)
    }
}

/// A set of virtual addresses. Adding one drops the code compiled over it, so set each once and leave it.
#[derive(Clone)]
pub struct Breakpoints {
    addresses: FxHashSet<u32>,
    /// A debugger's, which come and go without touching the others.
    temporary: FxHashSet<u32>,
    /// Those that count only while memory is summarising.
    for_summaries: FxHashSet<u32>,
    filter: Box<[Neighbours; FILTER_SIZE]>,
    /// The addresses added since the compiler last looked.
    pub(crate) added: FxHashSet<u32>,
    /// How many have ever been added.
    pub(crate) additions: u64,
}

fn filter_index(address: u32) -> usize {
    address as usize / 4 % FILTER_SIZE
}

impl Breakpoints {
    pub(crate) fn new() -> Self {
        Self {
            addresses: FxHashSet::default(),
            temporary: FxHashSet::default(),
            for_summaries: FxHashSet::default(),
            filter: Box::new([Neighbours::NONE; FILTER_SIZE]),
            added: FxHashSet::default(),
            additions: 0,
        }
    }

    /// Adds an address.
    #[inline]
    pub fn insert(&mut self, address: u32) {
        if self.filter[filter_index(address)] != Neighbours::only(address) {
            self.add(address);
        }
    }

    fn add(&mut self, address: u32) {
        if self.addresses.insert(address) {
            self.note_added(address, Neighbours::only(address));
        }
    }

    /// Adds one that counts only while memory is [summarising](crate::Memory::set_summarising).
    pub fn insert_for_summaries(&mut self, address: u32) {
        if self.for_summaries.insert(address) {
            self.note_added(address, Neighbours::only_for_summaries(address));
        }
    }

    fn note_added(&mut self, address: u32, if_alone: Neighbours) {
        let neighbours = &mut self.filter[filter_index(address)];
        if [Neighbours::NONE, Neighbours::only_for_summaries(address)].contains(neighbours) {
            *neighbours = if_alone;
        } else if *neighbours != Neighbours::only(address) {
            *neighbours = Neighbours::UNKNOWN;
        }
        self.added.insert(address);
        self.additions += 1;
    }

    /// Replaces the addresses that the last call gave.
    pub fn set_temporary(&mut self, addresses: impl IntoIterator<Item = u32>) {
        let addresses: FxHashSet<u32> = addresses.into_iter().collect();
        for &address in addresses.difference(&std::mem::take(&mut self.temporary)) {
            self.note_added(address, Neighbours::UNKNOWN);
        }
        self.temporary = addresses;
    }

    /// Removes an address.
    pub fn remove(&mut self, address: u32) {
        self.addresses.remove(&address);
        self.filter[filter_index(address)] = Neighbours::UNKNOWN;
    }

    /// Removes every address.
    pub fn clear(&mut self) {
        self.addresses.clear();
        self.temporary.clear();
        self.for_summaries.clear();
        self.filter.fill(Neighbours::NONE);
    }

    /// Whether the core stops at `address`.
    #[inline(always)]
    pub fn contains(&self, address: u32, is_summarising: bool) -> bool {
        match self.filter[filter_index(address)] {
            Neighbours::NONE => false,
            Neighbours::UNKNOWN => self.search(address, is_summarising),
            single => {
                single == Neighbours::only(address)
                    || is_summarising && single == Neighbours::only_for_summaries(address)
            }
        }
    }

    #[inline(never)]
    fn search(&self, address: u32, is_summarising: bool) -> bool {
        self.addresses.contains(&address)
            || is_summarising && self.for_summaries.contains(&address)
            || self.temporary.contains(&address)
    }
}
