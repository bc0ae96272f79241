//! RAM and scratchpad, and what depends on their contents: compiled code and watches.

use crate::journal::Journal;
use crate::summary::Summary;
use crate::{Event, Origin, Trace};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use twinstep_jit::{Allowance, GuestMemory, LINE_BYTES, Window, mark};

/// The size of main memory, which starts at address 0.
pub const RAM_BYTES: u32 = 32 << 20;
/// The scratchpad has no physical address, so it goes by its usual virtual one.
pub const SCRATCHPAD: u32 = 0x7000_0000;
/// The size of the scratchpad.
pub const SCRATCHPAD_BYTES: u32 = 16 << 10;

const TOTAL_BYTES: u32 = RAM_BYTES + SCRATCHPAD_BYTES;
const LINES: usize = (TOTAL_BYTES / LINE_BYTES) as usize;

const fn ram_at(address: u32) -> Window {
    Window {
        address,
        offset: 0,
        size: RAM_BYTES,
    }
}

/// Where the usual address map puts memory. An access elsewhere is left to the interpreter.
const WINDOWS: &[Window] = &[
    ram_at(0),
    ram_at(0x2000_0000),
    ram_at(0x3000_0000),
    Window {
        address: SCRATCHPAD,
        offset: RAM_BYTES,
        size: SCRATCHPAD_BYTES,
    },
];

/// In a line's flags, one bit for each word that has been compiled or planned.
const CODE: u32 = 0xffff;
const WATCHED: u32 = 1 << 16;
/// The journal has the line as it was at the checkpoint.
pub(crate) const SAVED: u32 = 1 << 17;

/// A range that is not wholly in RAM or wholly in the scratchpad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{size} bytes at {address:#010x} lie outside memory")]
pub struct OutsideMemory {
    /// Where the range starts.
    pub address: u32,
    /// Its length in bytes.
    pub size: usize,
}

/// The scratchpad is stored after RAM.
#[inline(always)]
pub(crate) fn offset_of(address: u32) -> u32 {
    if address < SCRATCHPAD {
        address
    } else {
        address - SCRATCHPAD + RAM_BYTES
    }
}

#[inline(always)]
pub(crate) fn address_of(offset: u32) -> u32 {
    if offset < RAM_BYTES {
        offset
    } else {
        offset - RAM_BYTES + SCRATCHPAD
    }
}

#[inline]
fn offsets(address: u32, size: usize) -> Result<Range<u32>, OutsideMemory> {
    let end = u64::from(address).saturating_add(size as u64);
    let limit = if address < SCRATCHPAD {
        RAM_BYTES
    } else {
        SCRATCHPAD + SCRATCHPAD_BYTES
    };
    if end > limit.into() {
        return Err(OutsideMemory { address, size });
    }
    Ok(offset_of(address)..offset_of(address) + size as u32)
}

/// `range`, cut wherever it crosses a multiple of `unit`.
fn pieces(range: Range<u32>, unit: u32) -> impl Iterator<Item = Range<u32>> {
    (range.start / unit..range.end.div_ceil(unit))
        .map(move |index| range.start.max(index * unit)..range.end.min((index + 1) * unit))
        .filter(|piece| !piece.is_empty())
}

#[inline]
fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn word_bit(offset: u32) -> u32 {
    1 << (offset % LINE_BYTES / 4)
}

/// Main memory at its physical addresses, and the scratchpad at [`SCRATCHPAD`].
pub struct Memory {
    pub(crate) guest: GuestMemory,
    line_flags: Box<[u32; LINES]>,
    /// The offsets of compiled words that have changed.
    pub(crate) stale_code: Vec<u32>,
    /// How many there have ever been.
    pub(crate) code_changes: u64,
    pub(crate) journal: Journal,
    pub(crate) summary: Summary,
    /// What has happened, for the tools that asked.
    pub trace: Trace,
}

impl Memory {
    /// All zeros.
    pub fn new() -> Self {
        Self::with(
            GuestMemory::new(TOTAL_BYTES as usize, WINDOWS, crate::timing::MODEL),
            Trace::default(),
        )
    }

    fn with(guest: GuestMemory, trace: Trace) -> Self {
        let line_flags = vec![0; LINES].try_into().expect("the length is right");
        Self {
            guest,
            line_flags,
            stale_code: Vec::new(),
            code_changes: 0,
            journal: Journal::default(),
            summary: Summary::default(),
            trace,
        }
    }

    /// Looks at memory without leaving a trace.
    #[inline]
    pub fn peek(&self, address: u32, size: usize) -> Result<&[u8], OutsideMemory> {
        Ok(&self.guest.bytes()[indices(&offsets(address, size)?)])
    }

    /// Reads memory on behalf of `origin`.
    pub fn read(
        &mut self,
        address: u32,
        size: usize,
        origin: Origin,
    ) -> Result<&[u8], OutsideMemory> {
        Ok(self.read_at(offsets(address, size)?, origin))
    }

    /// Writes memory on behalf of `origin`. Code compiled from it is dropped.
    pub fn write(
        &mut self,
        address: u32,
        bytes: &[u8],
        origin: Origin,
    ) -> Result<(), OutsideMemory> {
        self.write_at(offsets(address, bytes.len())?.start, bytes, origin);
        Ok(())
    }

    /// Writes memory without leaving a trace. Code compiled from it is dropped.
    pub fn poke(&mut self, address: u32, bytes: &[u8]) -> Result<(), OutsideMemory> {
        let range = offsets(address, bytes.len())?;
        let lines = range.start / LINE_BYTES..range.end.div_ceil(LINE_BYTES);
        let flags = &self.line_flags[indices(&lines)];
        if flags.iter().all(|&flags| flags == SAVED) {
            self.guest.bytes_mut()[indices(&range)].copy_from_slice(bytes);
            return Ok(());
        }
        // Memory that keeps its contents costs neither a page of the host's nor a copy.
        for line in pieces(range.clone(), LINE_BYTES) {
            let part = &bytes[(line.start - range.start) as usize..][..line.len()];
            if self.guest.bytes()[indices(&line)] != *part {
                self.store_in_line(line.start, part);
            }
        }
        Ok(())
    }

    /// Starts or stops tracing every access to the 64-byte lines that a range touches.
    pub fn set_watched(
        &mut self,
        address: u32,
        size: usize,
        watched: bool,
    ) -> Result<(), OutsideMemory> {
        for line in pieces(offsets(address, size)?, LINE_BYTES) {
            *self.flags_mut(line.start) &= !WATCHED;
            if watched {
                *self.flags_mut(line.start) |= WATCHED;
                self.guest.revoke(line.start);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn flags(&self, offset: u32) -> u32 {
        self.line_flags[(offset / LINE_BYTES) as usize]
    }

    #[inline(always)]
    pub(crate) fn flags_mut(&mut self, offset: u32) -> &mut u32 {
        &mut self.line_flags[(offset / LINE_BYTES) as usize]
    }

    /// Whether `address`, which is in memory, is watched or guarded.
    pub fn is_watched(&self, address: u32) -> bool {
        let offset = offset_of(address);
        self.flags(offset) & WATCHED != 0 || self.marks(offset) & mark::LOADS != 0
    }

    /// Whether all accesses at `offset` go into the trace, guards aside.
    #[inline(always)]
    pub(crate) fn is_traced(&self, offset: u32) -> bool {
        self.trace.accesses || self.flags(offset) & WATCHED != 0
    }

    /// Whether a store at `offset` has nothing to do but change bytes, guards and the summary aside.
    #[inline(always)]
    pub(crate) fn is_plain(&self, offset: u32) -> bool {
        !self.trace.accesses && self.flags(offset) == self.journal.plain_flags
    }

    /// Whether all that `origin` does is to be traced, after the processor's changes so far.
    fn interrupts_summary(&mut self, origin: Origin) -> bool {
        let interrupts = self.is_summarising() && !matches!(origin, Origin::Cpu { .. });
        if interrupts {
            self.summarise();
        }
        interrupts
    }

    pub(crate) fn read_at(&mut self, range: Range<u32>, origin: Origin) -> &[u8] {
        let is_all_traced = self.interrupts_summary(origin);
        let lines = range.start / LINE_BYTES..range.end.div_ceil(LINE_BYTES);
        let may_be_traced = is_all_traced
            || self.summary.has_guards()
            || lines
                .clone()
                .any(|index| self.is_traced(index * LINE_BYTES));
        for index in lines.take_while(|_| may_be_traced) {
            let start = index * LINE_BYTES;
            let line = range.start.max(start)..range.end.min(start + LINE_BYTES);
            let is_traced =
                is_all_traced || self.is_traced(start) || self.has_mark(&line, mark::LOADS);
            if is_traced && !range.is_empty() {
                let (address, size) = (address_of(line.start), line.len() as u32);
                self.trace.events.push(Event::Read {
                    origin,
                    address,
                    size,
                });
            }
        }
        &self.guest.bytes()[indices(&range)]
    }

    pub(crate) fn write_at(&mut self, start: u32, bytes: &[u8], origin: Origin) {
        let is_all_traced = self.interrupts_summary(origin);
        for line in pieces(start..start + bytes.len() as u32, LINE_BYTES) {
            let part = |piece: &Range<u32>| &bytes[(piece.start - start) as usize..][..piece.len()];
            if is_all_traced || self.is_traced(line.start) || self.has_mark(&line, mark::STORES) {
                self.trace_lowest_stack();
                pieces(line.clone(), 16)
                    .for_each(|piece| self.trace_write(piece.start, part(&piece), origin));
            } else {
                self.summarise_store(line.start);
            }
            self.store_in_line(line.start, part(&line));
        }
    }

    #[inline]
    fn store_in_line(&mut self, start: u32, bytes: &[u8]) {
        if self.journal.plain_flags != 0 {
            self.prepare_store(start);
        }
        self.note_changed_code(start, bytes);
        self.guest.bytes_mut()[start as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Traces a write of up to 16 bytes within a line, before it is made.
    fn trace_write(&mut self, start: u32, bytes: &[u8], origin: Origin) {
        let (mut old, mut new) = ([0; 16], [0; 16]);
        old[..bytes.len()].copy_from_slice(&self.guest.bytes()[start as usize..][..bytes.len()]);
        new[..bytes.len()].copy_from_slice(bytes);
        self.trace.events.push(Event::Write {
            origin,
            address: address_of(start),
            size: bytes.len() as u32,
            old,
            new,
        });
    }

    /// Tells the compiler about a write within a line, before it is made.
    #[inline]
    pub(crate) fn note_changed_code(&mut self, start: u32, bytes: &[u8]) {
        let flags = &mut self.line_flags[(start / LINE_BYTES) as usize];
        if *flags & CODE == 0 {
            return;
        }
        let old = &self.guest.bytes()[start as usize..];
        for (offset, (old, new)) in (start..).zip(old.iter().zip(bytes)) {
            if old != new && *flags & word_bit(offset) != 0 {
                *flags &= !word_bit(offset);
                self.stale_code.push(offset & !3);
                self.code_changes += 1;
            }
        }
    }

    /// Has a change to the word at `offset` reported in `stale_code`.
    pub(crate) fn mark_code(&mut self, offset: u32) {
        if self.flags(offset) & CODE == 0 {
            self.guest.revoke(offset);
        }
        self.line_flags[(offset / LINE_BYTES) as usize] |= word_bit(offset);
    }

    /// Whether any of `size` aligned bytes at `offset` has been compiled.
    pub(crate) fn holds_code(&self, offset: u32, size: u32) -> bool {
        self.flags(offset) & (((1 << size.div_ceil(4)) - 1) * word_bit(offset)) != 0
    }

    /// Gives compiled code these allowances for the page at the virtual `address`, which shows `offset`, except in
    /// lines that need more care.
    pub(crate) fn permit_page(&mut self, address: u32, offset: u32, [load, store]: [Allowance; 2]) {
        let (line_flags, plain_flags) = (&self.line_flags, self.journal.plain_flags);
        self.guest.permit_page(address, offset, |line| {
            match line_flags[(line / LINE_BYTES) as usize] {
                flags if flags == plain_flags => [load, store],
                flags if flags & WATCHED == 0 => [load, Allowance::Ask],
                _ => [Allowance::Ask; 2],
            }
        });
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for Memory {
    /// The copy has the same contents and watches, and no compiled code, guards, summary or checkpoint.
    fn clone(&self) -> Self {
        let mut copy = Self::with(self.guest.clone(), self.trace.clone());
        for (to, from) in copy.line_flags.iter_mut().zip(self.line_flags.iter()) {
            if from & WATCHED != 0 {
                *to = from & WATCHED;
            }
        }
        copy
    }
}

impl Serialize for Memory {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.guest.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Memory {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let guest = Self::new().guest.restore(input)?;
        Ok(Self::with(guest, Trace::default()))
    }
}

impl Hash for Memory {
    /// Hashes the contents and the caches alone.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.guest.hash(hasher);
    }
}
