//! What a checker needs to know of a run, at the speed of compiled code: guarded accesses, and the sum of all else.
//!
//! Both rest on the JIT's marks, a byte for each 16-byte cell of memory. The first store to a cell copies it, and later
//! ones cost nothing. Comparing the cell with its copy gives the changes.

use crate::memory::address_of;
use crate::{
    Event, LineChange, Memory, Origin, RAM_BYTES, SCRATCHPAD, SCRATCHPAD_BYTES, Transfer,
    TransferKind,
};
use std::ops::Range;
use twinstep_jit::{CELL_BYTES, LINE_BYTES, Logged, Logging, mark};

type Cell = [u8; CELL_BYTES as usize];

const CELLS_IN_LINE: usize = (LINE_BYTES / CELL_BYTES) as usize;
/// Of memory's windows, only the scratchpad's has it.
const SCRATCHPAD_BIT: u32 = 0x4000_0000;
/// The bits of an address in one of memory's windows that tell which byte it shows.
const DISTINCT_BITS: u32 = SCRATCHPAD_BIT | (RAM_BYTES - 1);
const MARKS: usize = (DISTINCT_BITS / CELL_BYTES) as usize + 1;
const REMEMBERED_TARGETS: usize = 512;

/// Which accesses to some memory are traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Guard {
    Stores = mark::STORES,
    Accesses = mark::LOADS | mark::STORES,
}

/// A guard on the 16-byte cells that a range of memory touches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Guarded {
    pub range: Range<u32>,
    pub guard: Guard,
}

impl Guarded {
    #[inline(always)]
    fn marks<'a>(&self, marks: &'a mut [u8; MARKS]) -> &'a mut [u8] {
        let Range { start, end } = self.range;
        let (start, end) = match end > SCRATCHPAD {
            true => (
                start.max(SCRATCHPAD),
                end.min(SCRATCHPAD + SCRATCHPAD_BYTES),
            ),
            false => (start, end.min(RAM_BYTES)),
        };
        match start < end {
            true => &mut marks[mark_index(start)..mark_index(end - 1) + 1],
            false => &mut [],
        }
    }
}

/// What is made when it is first needed.
struct Tables {
    marks: Box<[u8; MARKS]>,
    /// Some of the targets that have been reported, each with its audience.
    reported: Box<[(u32, u64); REMEMBERED_TARGETS]>,
}

impl Tables {
    #[cold]
    fn new() -> Self {
        Self {
            // Zeroes cost nothing until they are written.
            marks: vec![0; MARKS].try_into().expect("the length is right"),
            reported: Box::new([(0, 0); _]),
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    is_on: bool,
    tables: Option<Tables>,
    guarded: Vec<Guarded>,
    /// An address in each cell that has been stored to, and what the cell held before.
    stored: Vec<(u32, Cell)>,
    /// Calls less returns, and the latest transfer.
    depth: i64,
    last_jump: Option<u32>,
    lowest_stack: Option<u32>,
    audience: u64,
}

#[inline(always)]
fn mark_index(address: u32) -> usize {
    ((address & DISTINCT_BITS) / CELL_BYTES) as usize
}

/// Which of memory's cells an address in one of its windows shows.
#[inline(always)]
fn cell_index(address: u32) -> usize {
    let start = (address & SCRATCHPAD_BIT) / (SCRATCHPAD_BIT / RAM_BYTES);
    ((start + address % RAM_BYTES) / CELL_BYTES) as usize
}

#[inline(never)]
fn add_mark(marks: &mut [u8], mark: u8) {
    marks.iter_mut().for_each(|marks| *marks |= mark);
}

impl Summary {
    #[inline(always)]
    pub fn has_guards(&self) -> bool {
        !self.guarded.is_empty()
    }

    #[inline(never)]
    fn change_guards(&mut self, wanted: &[Guarded]) {
        let marks = &mut self.tables.get_or_insert_with(Tables::new).marks;
        // A call that begins or takes a step only adds to the guards of the calls around it.
        if !wanted.starts_with(&self.guarded) {
            for guarded in &self.guarded {
                guarded.marks(marks).fill(0);
            }
            self.guarded.clear();
        }
        for guarded in &wanted[self.guarded.len()..] {
            match guarded.guard {
                Guard::Accesses => guarded.marks(marks).fill(Guard::Accesses as u8),
                Guard::Stores => add_mark(guarded.marks(marks), Guard::Stores as u8),
            }
            self.guarded.push(guarded.clone());
        }
    }

    /// Empty until they are needed.
    #[inline(always)]
    pub fn marks_mut(&mut self) -> &mut [u8] {
        (self.tables.as_mut()).map_or(&mut [], |tables| &mut tables.marks[..])
    }
}

#[inline(always)]
fn trace_stack(lowest: &mut Option<u32>, events: &mut Vec<Event>) {
    if let Some(sp) = lowest.take() {
        let is_relative = true;
        events.push(Event::Stack { sp, is_relative });
    }
}

/// The aligned `size` bytes at `start`, which are eight at most, and then zeros.
#[inline(always)]
fn part_of(cell: Cell, start: u32, size: u32) -> Cell {
    let half = u64::from_le_bytes(cell.as_chunks().0[start as usize / 8]);
    u128::from(half >> (start % 8 * 8) & u64::MAX >> (64 - 8 * size)).to_le_bytes()
}

impl Memory {
    /// See [`Memory::set_summarising`].
    #[inline(always)]
    pub fn is_summarising(&self) -> bool {
        self.summary.is_on
    }

    /// Starts or stops tracing what the processor does in sums: [`Event::Change`], [`Event::Stack`], [`Event::Calls`] and
    /// [`Event::Entry`]. Meanwhile probes are traced too, and one by one the accesses to devices and those that are
    /// not the processor's. Switching is free, as each setting has compiled code of its own.
    #[inline]
    pub fn set_summarising(&mut self, is_on: bool) {
        if is_on {
            self.summary.tables.get_or_insert_with(Tables::new);
        }
        self.summary.is_on = is_on;
    }

    /// What compiled code is to log.
    #[inline(always)]
    pub(crate) fn logging(&self) -> Logging {
        match (self.summary.is_on, self.summary.has_guards()) {
            (true, _) => Logging::FirstStores,
            (false, true) => Logging::Marked,
            (false, false) => Logging::Nothing,
        }
    }

    /// Says who is going to read the [`Event::Entry`]s. One that the same `audience` has had may be left out, unless
    /// that is zero.
    #[inline]
    pub fn set_audience(&mut self, audience: u64) {
        self.summary.audience = audience;
    }

    /// Replaces the guards. Unlike a watch, that is free, as guarded memory has compiled code of its own. A guarded
    /// access may be traced after later transfers.
    #[inline(always)]
    pub fn set_guards(&mut self, wanted: &[Guarded]) {
        if self.summary.guarded != wanted {
            self.summary.change_guards(wanted);
        }
    }

    /// The guards that were last set.
    #[inline(always)]
    pub fn guards(&self) -> &[Guarded] {
        &self.summary.guarded
    }

    /// The marks of the cell at `offset`.
    #[inline(always)]
    pub(crate) fn marks(&self, offset: u32) -> u8 {
        (self.summary.tables.as_ref())
            .map_or(0, |tables| tables.marks[mark_index(address_of(offset))])
    }

    /// Whether any cell may have a mark.
    #[inline(always)]
    pub(crate) fn has_marks(&self) -> bool {
        self.summary.tables.is_some()
    }

    /// Whether any cell of a range within a line has `mark`.
    #[inline]
    pub(crate) fn has_mark(&self, range: &Range<u32>, mark: u8) -> bool {
        let mut cells = range.start / CELL_BYTES..range.end.div_ceil(CELL_BYTES);
        self.summary.has_guards() && cells.any(|cell| self.marks(cell * CELL_BYTES) & mark != 0)
    }

    /// The interpreter is about to store at `offset`, and will trace that in no other way.
    #[inline(always)]
    pub(crate) fn summarise_store(&mut self, offset: u32) {
        if self.summary.is_on && self.marks(offset) == 0 {
            self.copy_cell(offset - offset % CELL_BYTES);
        }
    }

    #[inline(never)]
    fn copy_cell(&mut self, offset: u32) {
        let address = address_of(offset);
        self.summary.marks_mut()[mark_index(address)] = mark::STORED;
        let cell = self.guest.bytes().as_chunks().0[cell_index(address)];
        self.summary.stored.push((address, cell));
    }

    /// Takes in the accesses that compiled code has logged. `pc_of` gives the instruction of each.
    #[inline(always)]
    pub(crate) fn take_log(&mut self, log: &mut [Logged], pc_of: impl Fn(&Logged) -> u32) {
        let (summary, events) = (&mut self.summary, &mut self.trace.events);
        let (false, Some(Tables { marks, .. })) = (summary.guarded.is_empty(), &mut summary.tables)
        else {
            return (summary.stored).extend(log.iter().map(|access| (access.address, access.cell)));
        };
        let cells: &mut [Cell] = self.guest.bytes_mut().as_chunks_mut().0;
        // Undoing the guarded stores from the last leaves each with what it made of its cell.
        for access in log.iter_mut().rev() {
            if access.is_store() && marks[mark_index(access.address)] & mark::STORES != 0 {
                std::mem::swap(&mut access.cell, &mut cells[cell_index(access.address)]);
            }
        }
        for access in log {
            let marks = &mut marks[mark_index(access.address)];
            if *marks & mark::STORES == 0 {
                summary.stored.push((access.address, access.cell));
                continue;
            }
            trace_stack(&mut summary.lowest_stack, events);
            let (cell, within) = (cell_index(access.address), access.address % CELL_BYTES);
            let origin = Origin::Cpu { pc: pc_of(access) };
            let (address, size) = (address_of(cell as u32 * CELL_BYTES) + within, access.size());
            if !access.is_store() {
                events.push(Event::Read {
                    origin,
                    address,
                    size,
                });
                continue;
            }
            *marks &= !mark::STORED;
            let old = std::mem::replace(&mut cells[cell], access.cell);
            let [old, new] = match size {
                CELL_BYTES => [old, access.cell],
                _ => [
                    part_of(old, within, size),
                    part_of(access.cell, within, size),
                ],
            };
            events.push(Event::Write {
                origin,
                address,
                size,
                old,
                new,
            });
        }
    }

    /// Adds a call, return or jump to the summary, if one is being made.
    #[inline(always)]
    pub fn summarise_transfer(&mut self, Transfer { from, to, kind }: Transfer) {
        let summary = &mut self.summary;
        if !summary.is_on || matches!(kind, TransferKind::Branch | TransferKind::NotTaken) {
            return;
        }
        summary.last_jump = Some(from);
        summary.depth += i64::from(kind == TransferKind::Call);
        if kind == TransferKind::Return {
            return summary.depth -= 1;
        }
        let (entry, index) = ((to, summary.audience), to as usize / 4 % REMEMBERED_TARGETS);
        if let Some(Tables { reported, .. }) = &mut summary.tables
            && (reported[index] != entry || summary.audience == 0)
        {
            reported[index] = entry;
            self.trace.events.push(Event::Entry { address: to });
        }
    }

    /// The same for an instruction that has set `$sp`.
    #[inline]
    pub(crate) fn summarise_stack(&mut self, sp: u32, is_relative: bool) {
        if !self.summary.is_on {
            return;
        }
        let lowest = &mut self.summary.lowest_stack;
        if is_relative {
            *lowest = Some(lowest.map_or(sp, |lowest| lowest.min(sp)));
        } else {
            self.trace_lowest_stack();
            self.trace.events.push(Event::Stack { sp, is_relative });
        }
    }

    /// A store that is traced by itself must come after the frame that it goes to.
    #[inline]
    pub(crate) fn trace_lowest_stack(&mut self) {
        trace_stack(&mut self.summary.lowest_stack, &mut self.trace.events);
    }

    /// Traces the sum of what the processor has done since the last call.
    #[inline(always)]
    pub(crate) fn summarise(&mut self) {
        self.trace_lowest_stack();
        if let Some(last_jump) = self.summary.last_jump.take() {
            let depth = std::mem::take(&mut self.summary.depth);
            self.trace.events.push(Event::Calls { depth, last_jump });
        }
        if !self.summary.stored.is_empty() {
            self.trace_changes();
        }
    }

    #[inline(never)]
    fn trace_changes(&mut self) {
        let Some(Tables { marks, .. }) = &mut self.summary.tables else {
            return;
        };
        let lines: &[[Cell; CELLS_IN_LINE]] = bytemuck::cast_slice(self.guest.bytes());
        let (changes, events) = (&mut self.trace.changes, &mut self.trace.events);
        // The line of the latest change, and its old bytes.
        let mut open: Option<(usize, &mut [Cell])> = None;
        for &(address, old) in &self.summary.stored {
            marks[mark_index(address)] = 0;
            let (line, within) = (
                cell_index(address) / CELLS_IN_LINE,
                cell_index(address) % CELLS_IN_LINE,
            );
            if lines[line][within] == old {
                continue;
            }
            let cells = match open {
                Some((known, cells)) if known == line => cells,
                _ => {
                    let new = bytemuck::cast(lines[line]);
                    events.push(Event::Change {
                        index: changes.len(),
                    });
                    let change = changes.push_mut(LineChange {
                        address: address_of(line as u32 * LINE_BYTES),
                        old: new,
                        new,
                    });
                    change.old.as_chunks_mut().0
                }
            };
            cells[within] = old;
            open = Some((line, cells));
        }
        self.summary.stored.clear();
    }
}
