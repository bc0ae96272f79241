//! The code cache: compiled regions, and the table that finds them by guest address.
#![allow(unsafe_code)]

use super::lower::lower;
use super::mapping::{reserve, shareable};
use super::runtime::{Note, Routines};
use super::session::Session;
use super::sites::Sites;
use crate::{GuestMemory, Host, Logged, Region, Stopped, TABLES, TimingModel, passes};
use bytemuck::cast_slice_mut;
use memmap2::{Mmap, MmapMut, MmapOptions};
use rustc_hash::FxHashSet;

/// The room for code.
const CODE_BYTES: usize = 64 << 20;
/// The cache is full once its code and tables take this much. The rest is for the region that fills it.
const FULL_BYTES: usize = CODE_BYTES - (8 << 20);
const ALIGNMENT: usize = 64;
const NOTES: usize = 1024;
const LOGGED_ACCESSES: usize = 512;
/// In a table of entries.
const ADDRESSES: usize = 1 << 30;

/// A way into compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The guest address.
    pub address: u32,
    /// In the tables.
    index: usize,
    offset: u32,
}

/// Compiled code for one guest processor. No page is both writable and executable: the code is mapped twice.
pub struct CodeCache {
    writable: MmapMut,
    _executable: Mmap,
    model: TimingModel,
    /// The size of the routines, and of all the code.
    reserved: usize,
    used: usize,
    routines: Routines,
    /// In each table, for each aligned guest address, the offset of its code. The routine for missing code is at 0.
    entries: MmapMut,
    /// Where the two tables of [`CodeCache::select`] start.
    first_table: usize,
    table: usize,
    used_indices: FxHashSet<usize>,
    sites: Sites,
    has_new_sites: bool,
    notes: Vec<Note>,
    log: Vec<Logged>,
    cells: usize,
}

impl CodeCache {
    /// Whether this host can run compiled code.
    pub fn is_supported() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("lzcnt")
    }

    /// An empty cache for a guest with this memory, if there can be one.
    pub fn new(memory: &GuestMemory) -> Option<Self> {
        if !(Self::is_supported() && memory.is_mapped()) {
            return None;
        }
        let (file, mut writable) = shareable(CODE_BYTES).ok()?;
        // SAFETY: the file has no name, and is written only while none of its code runs.
        let executable = unsafe { MmapOptions::new().map_exec(&file) }.ok()?;
        let (routines, code) =
            Routines::assemble(executable.as_ptr().expose_provenance(), &memory.model);
        writable[..code.len()].copy_from_slice(&code);
        Some(Self {
            writable,
            _executable: executable,
            model: memory.model,
            reserved: code.len(),
            used: code.len(),
            routines,
            entries: reserve(usize::from(TABLES) * ADDRESSES * size_of::<u32>()).ok()?,
            first_table: 0,
            table: 0,
            used_indices: FxHashSet::default(),
            sites: Sites::new(),
            has_new_sites: true,
            notes: vec![Note::default(); NOTES],
            log: vec![Logged::default(); LOGGED_ACCESSES],
            cells: 0,
        })
    }

    /// Whether it is time to [`CodeCache::clear`]. Removing an entry frees nothing.
    pub fn is_full(&self) -> bool {
        self.used + self.sites.bytes() >= FULL_BYTES
    }

    /// Drops all code.
    pub fn clear(&mut self) {
        for index in std::mem::take(&mut self.used_indices) {
            *self.entry_mut(index) = 0;
        }
        self.used = self.reserved;
        (self.sites, self.has_new_sites) = (Sites::new(), true);
    }

    /// Chooses among the [`TABLES`] of entries. The addresses that are given to this cache's methods are in the `first`
    /// table, and those that code goes on to, or offers entries for, in the `other`. Both are 0 until then.
    #[inline]
    pub fn select(&mut self, first: u8, other: u8) {
        assert!(first < TABLES && other < TABLES);
        [self.first_table, self.table] = [first, other].map(|table| usize::from(table) * ADDRESSES);
    }

    /// Compiles `region` as the code for the aligned guest `address`. Returns the entries that this made.
    pub fn install(&mut self, address: u32, region: &Region) -> Vec<Entry> {
        let prepared = passes::prepare(region, &self.model);
        self.cells = self.cells.max(prepared.slots.cells);
        let lowered = lower(&prepared, &mut self.sites);
        let start = self.used.next_multiple_of(ALIGNMENT);
        self.used = start + lowered.code.len();
        self.writable[start..self.used].copy_from_slice(&lowered.code);

        *self.entry_mut(self.first_table + address as usize / 4) = 0;
        let (mut entries, table) = (Vec::new(), self.table);
        let offered =
            (lowered.entries.into_iter()).map(|(address, offset)| (table, address, offset));
        for (table, address, offset) in [(self.first_table, address, 0)].into_iter().chain(offered)
        {
            let index = table + address as usize / 4;
            if address.is_multiple_of(4) && *self.entry_mut(index) == 0 {
                let offset = (start + offset) as u32;
                *self.entry_mut(index) = offset;
                self.used_indices.insert(index);
                entries.push(Entry {
                    address,
                    index,
                    offset,
                });
            }
        }
        entries
    }

    /// Closes a way into compiled code, unless newer code has taken its place.
    pub fn remove(&mut self, entry: Entry) {
        let offset = self.entry_mut(entry.index);
        if *offset == entry.offset {
            *offset = 0;
        }
    }

    /// Whether there is code for a guest address.
    #[inline]
    pub fn has_code(&self, address: u32) -> bool {
        self.offset_of(address) != 0
    }

    #[inline]
    fn offset_of(&self, address: u32) -> u32 {
        let offset = self.entries.as_chunks().0[self.first_table + address as usize / 4];
        if address.is_multiple_of(4) {
            u32::from_ne_bytes(offset)
        } else {
            0
        }
    }

    /// Runs the guest from `address` for as long as there is code for it. The host's memory must be
    /// [mapped](crate::GuestMemory::is_mapped).
    #[inline]
    pub fn run(&mut self, host: &mut impl Host, address: u32) -> Stopped {
        let code = self.routines.missing + self.offset_of(address) as usize;
        let session = Session {
            host,
            routines: &self.routines,
            entries: self.entries.as_ptr().expose_provenance() + self.table * size_of::<u32>(),
            model: &self.model,
            sites: &self.sites,
            has_new_sites: std::mem::take(&mut self.has_new_sites),
            notes: &mut self.notes,
            log: &mut self.log,
            cells: self.cells,
        };
        // SAFETY: every entry leads to code that `install` compiled with these sites, and counted the cells of.
        unsafe { session.run(address, code) }
    }

    fn entry_mut(&mut self, index: usize) -> &mut u32 {
        &mut cast_slice_mut(&mut self.entries)[index]
    }
}
