//! Guest memory, as a slice for the host and as an address space for compiled code.

use crate::backend::AddressSpace;
use crate::caches::CacheSet;
use crate::permits::Permits;
use crate::{Allowance, Cache, TimingModel};
use memmap2::MmapMut;
use rustc_hash::FxHashSet;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::hash::{Hash, Hasher};
use twinstep_persist::sparse::Pages;

/// Permits are given, and caches filled, a line at a time.
pub const LINE_BYTES: u32 = 64;
const PAGE_BYTES: u32 = 4096;

/// A place in the guest's address space where part of its memory shows. All three are multiples of 4 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// Where the guest sees it.
    pub address: u32,
    /// Where it starts in memory.
    pub offset: u32,
    /// Its length in bytes.
    pub size: u32,
}

impl Window {
    fn address_of(self, offset: u32) -> Option<u32> {
        let within = offset.wrapping_sub(self.offset);
        (within < self.size).then(|| self.address + within)
    }
}

/// Zeroed memory with mirrors. At first no line has a permit, and the caches are empty.
pub struct GuestMemory {
    bytes: MmapMut,
    pub(crate) windows: &'static [Window],
    pub(crate) model: TimingModel,
    /// Those of the instruction cache, then those of the data cache.
    pub(crate) sets: Box<[CacheSet]>,
    /// Absent on a host that cannot run compiled code.
    pub(crate) space: Option<AddressSpace>,
    permitted_pages: FxHashSet<u32>,
}

impl GuestMemory {
    /// `size` bytes, seen through `windows`.
    pub fn new(size: usize, windows: &'static [Window], model: TimingModel) -> Self {
        let (bytes, space) = match AddressSpace::reserve(size, windows) {
            Ok((bytes, space)) => (bytes, Some(space)),
            Err(_) => (MmapMut::map_anon(size).expect("out of memory"), None),
        };
        let sets = vec![CacheSet::EMPTY; (model.sets[0] + model.sets[1]) as usize].into();
        Self {
            bytes,
            windows,
            model,
            sets,
            space,
            permitted_pages: FxHashSet::default(),
        }
    }

    /// The contents.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The contents, to change.
    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Whether compiled code can use this memory.
    pub fn is_mapped(&self) -> bool {
        self.space.is_some()
    }

    /// Whether a window shows `offset` at `address`. Compiled code reaches memory nowhere else.
    pub fn shows(&self, address: u32, offset: u32) -> bool {
        (self.windows.iter()).any(|window| window.address_of(offset) == Some(address))
    }

    /// Sets the permits of the 4 KiB page that holds `address`, if a window shows `offset` there. `allow` is given each
    /// line's offset, and answers for loads and for stores. Once a page has had its permits, only the one line is set.
    pub fn permit_page(
        &mut self,
        address: u32,
        offset: u32,
        allow: impl Fn(u32) -> [Allowance; 2],
    ) {
        if !self.shows(address, offset) {
            return;
        }
        let is_new = self.permitted_pages.insert(address / PAGE_BYTES);
        let span = if is_new { PAGE_BYTES } else { LINE_BYTES };
        let is_cacheable = address == offset;
        let [address, offset] = [address, offset].map(|place| place - place % span);
        for within in (0..span).step_by(LINE_BYTES as usize) {
            let Some(space) = &mut self.space else { return };
            let allowances = allow(offset + within).map(|allowance| match allowance {
                Allowance::Cached if !is_cacheable => Allowance::Ask,
                _ => allowance,
            });
            (space.permits()).allow((address + within) / LINE_BYTES, allowances);
            if allowances[0] == Allowance::Cached {
                self.publish_set(Cache::Data, offset + within);
            }
        }
    }

    /// Takes away the permits of the line that holds `offset`, in every window.
    pub fn revoke(&mut self, offset: u32) {
        self.restrict(offset, |permits, line| {
            permits.allow(line, [Allowance::Ask; 2])
        });
    }

    /// The same for stores alone.
    pub fn revoke_stores(&mut self, offset: u32) {
        self.restrict(offset, |permits, line| permits.forbid_stores(line));
    }

    #[inline]
    fn restrict(&mut self, offset: u32, change: impl Fn(&mut Permits, u32)) {
        let Some(space) = &mut self.space else { return };
        let mut permits = space.permits();
        for address in (self.windows.iter()).filter_map(|window| window.address_of(offset)) {
            change(&mut permits, address / LINE_BYTES);
        }
    }

    fn fill_caches(&mut self, sets: &[CacheSet]) {
        self.sets.copy_from_slice(sets);
        (0..self.model.sets[0])
            .for_each(|set| self.publish_set(Cache::Instruction, set * LINE_BYTES));
    }

    /// Gives a new memory the contents and the caches of a stored one.
    pub fn restore<'de, D: Deserializer<'de>>(mut self, input: D) -> Result<Self, D::Error> {
        let Stored { pages, sets } = Stored::deserialize(input)?;
        let places = (self.model.sets.into_iter())
            .flat_map(|count| (0..count).map(move |index| (index, count)));
        let size = self.bytes.len();
        let is_possible =
            |(set, (index, count)): (&CacheSet, _)| set.is_possible(index, count, size);
        if sets.len() != self.sets.len() || !sets.iter().zip(places).all(is_possible) {
            return Err(D::Error::custom("a cache holds an impossible line"));
        }
        pages.copy_to(&mut self.bytes)?;
        self.fill_caches(&sets);
        Ok(self)
    }

    /// Takes away every permit.
    pub fn revoke_all(&mut self) {
        const LINES: u32 = PAGE_BYTES / LINE_BYTES;
        let Some(space) = &mut self.space else { return };
        let mut permits = space.permits();
        for page in self.permitted_pages.drain() {
            for line in page * LINES..(page + 1) * LINES {
                permits.allow(line, [Allowance::Ask; 2]);
            }
        }
    }
}

impl Clone for GuestMemory {
    /// Copies the contents and the caches, and no permit.
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.bytes.len(), self.windows, self.model);
        copy.fill_caches(&self.sets);
        let touched_from = |offset| {
            let known = self
                .space
                .as_ref()
                .and_then(|space| space.touched_from(offset));
            Some(known.unwrap_or(offset..self.bytes.len())).filter(|run| !run.is_empty())
        };
        for run in std::iter::successors(touched_from(0), |run| touched_from(run.end)) {
            let pages = copy.bytes[run.clone()].chunks_mut(4096);
            for (to, from) in pages.zip(self.bytes[run].chunks(4096)) {
                // Pages that stay untouched cost the copy nothing.
                if from != &[0; 4096][..from.len()] {
                    to.copy_from_slice(from);
                }
            }
        }
        copy
    }
}

impl Hash for GuestMemory {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(&self.bytes);
        self.sets.hash(hasher);
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    #[serde(borrow)]
    pages: Pages<'a>,
    sets: Vec<CacheSet>,
}

impl Serialize for GuestMemory {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (pages, sets) = (Pages::of(&self.bytes), self.sets.to_vec());
        Stored { pages, sets }.serialize(out)
    }
}
