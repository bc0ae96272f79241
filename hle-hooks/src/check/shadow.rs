//! The bytes in which a hook's world differs from the machine's. Addresses here have their mirrors folded.

use std::ops::Range;

use smallvec::SmallVec;
use twinstep_ee_core::{RAM_BYTES, SCRATCHPAD, SCRATCHPAD_BYTES};

use super::byte_set::{ByteSet, KEPT_LINES, LINE, LineBytes, Piece};
use crate::api::guest::SourceLine;
use crate::hardware::Access;

/// Lines are counted in this many buckets, so that most accesses need no search.
const BUCKETS: usize = 1024;
const LINES_IN_MEMORY: usize = ((RAM_BYTES + SCRATCHPAD_BYTES) / LINE) as usize;
/// How many of a hook's accesses are listed before they are put into a set.
const LISTED_USES: usize = 1 << 14;

/// Who last wrote each byte of a line. Most lines have one or two authors.
struct Authors<T>(SmallVec<[(u64, T); 2]>);

impl<T: Copy> Authors<T> {
    #[inline]
    fn forget(&mut self, piece: Piece) {
        self.0.retain(|(mask, _)| {
            *mask &= !piece.mask;
            *mask != 0
        });
    }

    #[inline(always)]
    fn set(&mut self, piece: Piece, author: T, is_same: impl Fn(T) -> bool) {
        match &mut self.0[..] {
            [] => self.0.push((piece.mask, author)),
            [(mask, only)] if is_same(*only) => *mask |= piece.mask,
            _ => self.set_among_others(piece, author, is_same),
        }
    }

    #[inline(never)]
    fn set_among_others(&mut self, piece: Piece, author: T, is_same: impl Fn(T) -> bool) {
        self.forget(piece);
        match self.0.iter_mut().find(|(_, known)| is_same(*known)) {
            Some((mask, _)) => *mask |= piece.mask,
            None => self.0.push((piece.mask, author)),
        }
    }

    fn of(&self, index: usize) -> Option<T> {
        let mut authors = self.0.iter();
        (authors.find(|(mask, _)| mask >> index & 1 == 1)).map(|&(_, author)| author)
    }
}

/// A line that either side has written.
struct Line {
    address: u32,
    /// The bytes that are in the shadow. `hook` and `original` mean nothing elsewhere.
    differs: u64,
    /// Whether it is among the suspects.
    is_suspect: bool,
    hook: LineBytes,
    original: LineBytes,
    /// Guest instructions, where they are known.
    stored_by: Authors<Option<u32>>,
    written_at: Authors<SourceLine>,
}

impl Line {
    /// Takes the original's bytes in `piece` from `bytes`.
    #[inline(always)]
    fn set_original(&mut self, piece: Piece, bytes: &LineBytes) {
        match self.differs & !piece.mask {
            0 => self.original = *bytes,
            _ => piece.copy(bytes, &mut self.original),
        }
    }
}

/// One byte of the shadow.
#[derive(Clone, Copy)]
pub(crate) struct ShadowedByte {
    pub hook: u8,
    pub original: u8,
    /// If the original stored it, the instruction, where that is known.
    pub stored_by: Option<Option<u32>>,
    pub written_at: Option<SourceLine>,
}

/// One call's shadow.
pub(crate) struct Shadow {
    /// Whether authors matter even of bytes that do not differ yet.
    pub is_detailed: bool,
    lines: Vec<Line>,
    /// For each line of memory, the index that it had last. It is stale unless the line there has its address.
    indices: Box<[u32]>,
    /// How many lines differ.
    differing_lines: usize,
    /// The indices of all lines that differ, and of some that no longer do.
    suspects: Vec<usize>,
    /// How many lines of each bucket differ.
    buckets: [u16; BUCKETS],
    /// What the hook has said is garbage in the original.
    garbage: ByteSet,
    /// The latest of the hook's accesses, which are not yet in `relied_on`.
    uses: Vec<Range<u32>>,
    relied_on: ByteSet,
}

#[inline(always)]
fn bucket(address: u32) -> usize {
    (address / LINE) as usize % BUCKETS
}

#[inline(always)]
fn line_number(address: u32) -> usize {
    let offset = (address.checked_sub(SCRATCHPAD)).map_or(address, |offset| RAM_BYTES + offset);
    (offset / LINE) as usize
}

impl Shadow {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            is_detailed: false,
            lines: Vec::new(),
            // Zeroes cost nothing until they are written.
            indices: vec![0; LINES_IN_MEMORY].into(),
            differing_lines: 0,
            suspects: Vec::new(),
            buckets: [0; BUCKETS],
            garbage: ByteSet::default(),
            uses: Vec::with_capacity(LISTED_USES),
            relied_on: ByteSet::default(),
        })
    }

    /// Empties it for another call.
    #[inline]
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.differing_lines) > 0 {
            self.buckets.fill(0);
        }
        self.suspects.clear();
        self.lines.clear();
        self.lines.shrink_to(KEPT_LINES);
        self.garbage.clear();
        self.uses.clear();
        self.relied_on.clear();
    }

    /// Lists a read of at most two lines' length, if the list has room and the hook sees the machine's bytes there.
    #[inline(always)]
    pub fn try_plain_read(&mut self, address: u32, size: u32) -> bool {
        let is_clear = |offset: u32| self.buckets[bucket(address + offset)] == 0;
        let is_plain = is_clear(0)
            && (size == 1 || is_clear(size - 1))
            && (size <= LINE || is_clear(size / 2))
            && self.uses.len() < self.uses.capacity();
        if is_plain {
            self.uses.push(address..address + size);
        }
        is_plain
    }

    /// Lists any access of the hook's.
    #[inline]
    pub fn note_use(&mut self, range: Range<u32>) {
        self.uses.push(range);
    }

    /// How many lines the two sides have written.
    pub fn size(&self) -> usize {
        self.lines.len()
    }

    pub fn listed_uses(&self) -> usize {
        self.uses.len()
    }

    pub fn is_list_full(&self) -> bool {
        self.uses.len() >= LISTED_USES
    }

    pub fn take_uses(&mut self) -> impl Iterator<Item = Range<u32>> {
        self.uses.drain(..)
    }

    /// What the hook has read or written, and whatever else has been added.
    pub fn relied_on(&mut self) -> &mut ByteSet {
        for piece in self.uses.drain(..).flat_map(Piece::covering) {
            self.relied_on.insert(piece);
        }
        &mut self.relied_on
    }

    #[inline(always)]
    fn index_of(&self, address: u32) -> Option<usize> {
        let index = *self.indices.get(line_number(address))? as usize;
        (self.lines.get(index)?.address == address).then_some(index)
    }

    /// The line at `address`, unless none of its bytes differ.
    #[inline]
    fn differing_line(&self, address: u32) -> Option<&Line> {
        let index = (self.buckets[bucket(address)] != 0).then(|| self.index_of(address))??;
        Some(&self.lines[index])
    }

    #[inline(always)]
    fn add(&mut self, address: u32) -> usize {
        self.indices[line_number(address)] = self.lines.len() as u32;
        self.lines.push(Line {
            address,
            differs: 0,
            is_suspect: false,
            hook: [0; _],
            original: [0; _],
            stored_by: Authors(SmallVec::new()),
            written_at: Authors(SmallVec::new()),
        });
        self.lines.len() - 1
    }

    /// Has `change` work on a line, and then compares the bytes of `piece`.
    #[inline(always)]
    fn update(&mut self, piece: Piece, change: impl FnOnce(&mut Line)) {
        let index = (self.index_of(piece.line)).unwrap_or_else(|| self.add(piece.line));
        let line = &mut self.lines[index];
        let did_differ = line.differs != 0;
        change(line);
        line.differs =
            line.differs & !piece.mask | piece.differing(&line.hook, &line.original).mask;
        let bucket = &mut self.buckets[bucket(piece.line)];
        match (did_differ, line.differs != 0) {
            (false, true) => {
                (*bucket, self.differing_lines) = (*bucket + 1, self.differing_lines + 1);
                if !std::mem::replace(&mut line.is_suspect, true) {
                    self.suspects.push(index);
                }
            }
            (true, false) => {
                (*bucket, self.differing_lines) = (*bucket - 1, self.differing_lines - 1)
            }
            _ => {}
        }
    }

    /// Turns the machine's `bytes` at `address` into the hook's.
    #[inline]
    pub fn hook_reads(&self, address: u32, bytes: &mut [u8]) {
        for piece in Piece::covering(address..address + bytes.len() as u32) {
            if let Some(line) = self.differing_line(piece.line) {
                for index in piece.only(line.differs).indices() {
                    bytes[(piece.line + index as u32 - address) as usize] = line.hook[index];
                }
            }
        }
    }

    /// The hook writes `bytes` to `piece`, where the machine has the line `current`.
    #[inline]
    pub fn hook_writes(
        &mut self,
        piece: Piece,
        bytes: &[u8],
        current: &LineBytes,
        source: SourceLine,
    ) {
        let first = piece.first();
        let is_same = || match bytes.first_chunk() {
            Some(whole) => piece.differing(whole, current).is_empty(),
            None => current[first..][..bytes.len()] == *bytes,
        };
        if !self.is_detailed && self.buckets[bucket(piece.line)] == 0 && is_same() {
            return;
        }
        self.update(piece, |line| {
            line.hook[first..][..bytes.len()].copy_from_slice(bytes);
            line.set_original(piece, current);
            (line.written_at).set(piece, source, |known| std::ptr::eq(known, source));
        });
    }

    /// The original stores to `piece`, which the hook must not see.
    #[inline]
    pub fn original_stores(&mut self, piece: Piece, access: &Access) {
        if !piece.is_empty() {
            self.keep_from_hook(piece, access);
        }
    }

    #[inline(never)]
    fn keep_from_hook(&mut self, piece: Piece, access: &Access) {
        let (mut room, pc) = (None, access.pc);
        let [old, new] = access.lines(&mut room);
        self.update(piece, |line| {
            match line.differs {
                0 => line.hook = *old,
                differs => piece.only(!differs).copy(old, &mut line.hook),
            }
            line.set_original(piece, new);
            line.stored_by.set(piece, pc, |known| known == pc);
        });
    }

    /// From now on both sides see the machine's bytes in `piece`.
    #[inline]
    pub fn adopt(&mut self, piece: Piece) {
        let may_matter = self.is_detailed || self.buckets[bucket(piece.line)] != 0;
        if may_matter && self.index_of(piece.line).is_some() {
            self.forget(piece);
        }
    }

    #[inline(never)]
    fn forget(&mut self, piece: Piece) {
        self.update(piece, |line| {
            piece.copy(&line.original, &mut line.hook);
            line.stored_by.forget(piece);
            line.written_at.forget(piece);
        });
    }

    pub fn declare_garbage(&mut self, range: Range<u32>) {
        Piece::covering(range).for_each(|piece| self.garbage.insert(piece));
    }

    /// The bytes of `piece` that differ and are not garbage.
    #[inline]
    pub fn differing(&self, piece: Piece) -> Piece {
        match self.differing_line(piece.line) {
            Some(line) => piece.only(line.differs).without(self.garbage.common(piece)),
            None => piece.only(0),
        }
    }

    /// Whether both sides see the same bytes everywhere, garbage included.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.differing_lines == 0
    }

    /// For each line that differs, garbage included, from its first such byte to its last.
    #[inline]
    pub fn differing_spans(&mut self) -> impl Iterator<Item = Range<u32>> {
        if self.suspects.len() > self.differing_lines {
            self.suspects.retain(|&index| {
                let line = &mut self.lines[index];
                line.is_suspect = line.differs != 0;
                line.is_suspect
            });
        }
        self.suspects.iter().map(|&index| {
            let Line {
                address, differs, ..
            } = self.lines[index];
            Piece {
                line: address,
                mask: differs,
            }
            .span()
        })
    }

    /// Everything that differs and is not garbage, in order of address.
    pub fn all_differing(&self) -> Vec<Piece> {
        let lines = self.suspects.iter().map(|&index| self.lines[index].address);
        let pieces = lines.map(|line| self.differing(Piece { line, mask: !0 }));
        let mut pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).collect();
        pieces.sort_unstable_by_key(|piece| piece.line);
        pieces
    }

    /// The byte at `address`, if it is in the shadow.
    pub fn byte(&self, address: u32) -> Option<ShadowedByte> {
        let index = (address % LINE) as usize;
        let line = (self.differing_line(address - index as u32))
            .filter(|line| line.differs >> index & 1 == 1)?;
        Some(ShadowedByte {
            hook: line.hook[index],
            original: line.original[index],
            stored_by: line.stored_by.of(index),
            written_at: line.written_at.of(index),
        })
    }
}
