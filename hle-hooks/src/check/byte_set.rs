//! Sets of guest bytes, kept as one mask for each 64-byte line.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wide::u8x16;

/// Bytes in a line: one for each bit of a mask.
pub(crate) const LINE: u32 = twinstep_ee_core::LINE_BYTES;
pub(crate) type LineBytes = [u8; LINE as usize];

/// A collection of lines keeps room for no more than this once it is cleared, as clearing takes time by its room.
pub(crate) const KEPT_LINES: usize = 1 << 12;

const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;

/// One in each byte of `word` that is not zero.
#[inline(always)]
fn nonzero_bytes(word: u64) -> u64 {
    ((((word & LOW_BITS) + LOW_BITS) | word) & !LOW_BITS) >> 7
}

#[inline(always)]
fn word_of(line: &LineBytes, index: usize) -> u64 {
    u64::from_le_bytes(line.as_chunks().0[index])
}

/// Some of the bytes of one line.
#[derive(Clone, Copy, Default)]
pub(crate) struct Piece {
    /// The line's first address.
    pub line: u32,
    pub mask: u64,
}

impl Piece {
    /// The pieces that make up a range of addresses.
    #[inline]
    pub fn covering(range: Range<u32>) -> impl Iterator<Item = Self> {
        let mut next = range.start;
        std::iter::from_fn(move || {
            let line = next & !(LINE - 1);
            let piece = (next < range.end).then(|| Self { line, mask: !0 }.within(&range));
            next = line.saturating_add(LINE);
            piece
        })
    }

    /// `size` bytes at `address`, which are at least one and lie in one line.
    #[inline(always)]
    pub fn run(address: u32, size: u32) -> Self {
        Self {
            line: address - address % LINE,
            mask: u64::MAX >> (LINE - size) << (address % LINE),
        }
    }

    /// The position in the line of its first byte.
    #[inline(always)]
    pub fn first(self) -> usize {
        self.mask.trailing_zeros() as usize
    }

    /// Those of its bytes that lie in `range`.
    #[inline]
    pub fn within(self, range: &Range<u32>) -> Self {
        if range.end <= self.line || range.start >= self.line.saturating_add(LINE) {
            return self.only(0);
        }
        let below = |address: u32| {
            !u64::MAX
                .checked_shl(address.saturating_sub(self.line))
                .unwrap_or(0)
        };
        self.only(below(range.end) & !below(range.start))
    }

    #[inline]
    pub fn only(self, mask: u64) -> Self {
        Self {
            mask: self.mask & mask,
            ..self
        }
    }

    #[inline]
    pub fn without(self, other: Self) -> Self {
        self.only(!other.mask)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.mask == 0
    }

    /// From its first byte to its last.
    #[inline]
    pub fn len(self) -> usize {
        64_u32.saturating_sub(self.mask.leading_zeros() + self.mask.trailing_zeros()) as usize
    }

    /// The addresses from its first byte to its last. It must have some.
    #[inline]
    pub fn span(self) -> Range<u32> {
        self.line + self.mask.trailing_zeros()..self.line + LINE - self.mask.leading_zeros()
    }

    /// The eight-byte words of the line from its first byte to its last.
    #[inline]
    fn words(self) -> Range<usize> {
        self.mask.trailing_zeros() as usize / 8..8 - self.mask.leading_zeros() as usize / 8
    }

    /// Those of its bytes in which two lines differ.
    #[inline]
    pub fn differing(self, one: &LineBytes, other: &LineBytes) -> Self {
        let cells = one.as_chunks().0.iter().zip(other.as_chunks().0).rev();
        let same = cells.fold(0, |mask, (&one, &other)| {
            mask << 16
                | u64::from(
                    u8x16::from_array(one)
                        .simd_eq(u8x16::from_array(other))
                        .to_bitmask(),
                )
        });
        self.only(!same)
    }

    /// Copies its bytes from one line to another.
    #[inline]
    pub fn copy(self, from: &LineBytes, to: &mut LineBytes) {
        for index in self.words() {
            // Each byte of the product keeps one bit of the mask.
            let bits = (self.mask >> (8 * index) & 0xff) * 0x0101_0101_0101_0101;
            let chosen = nonzero_bytes(bits & 0x8040_2010_0804_0201) * 0xff;
            let word = word_of(to, index) & !chosen | word_of(from, index) & chosen;
            to.as_chunks_mut().0[index] = word.to_le_bytes();
        }
    }

    /// The position of each byte in the line.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = usize> {
        let mut mask = self.mask;
        std::iter::from_fn(move || {
            let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
            mask &= mask.wrapping_sub(1);
            index
        })
    }

    /// The positions of each run of bytes that follow each other.
    #[inline]
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let mut mask = self.mask;
        std::iter::from_fn(move || {
            let start = (mask != 0).then(|| mask.trailing_zeros())?;
            let end = start + (mask >> start).trailing_ones();
            mask &= u64::MAX.checked_shl(end).unwrap_or(0);
            Some(start as usize..end as usize)
        })
    }

    pub fn addresses(self) -> impl Iterator<Item = u32> {
        self.indices().map(move |index| self.line + index as u32)
    }
}

/// A set of guest addresses.
#[derive(Clone, Default)]
pub(crate) struct ByteSet {
    /// The first lines, which are all that most sets have.
    few: [Piece; 4],
    used: usize,
    others: FxHashMap<u32, u64>,
}

impl ByteSet {
    #[inline]
    pub fn insert(&mut self, piece: Piece) {
        if piece.is_empty() {
            return;
        }
        if let Some(known) =
            (self.few[..self.used].iter_mut()).find(|known| known.line == piece.line)
        {
            known.mask |= piece.mask;
        } else if let Some(free) = self.few.get_mut(self.used) {
            (*free, self.used) = (piece, self.used + 1);
        } else {
            *self.others.entry(piece.line).or_default() |= piece.mask;
        }
    }

    /// The bytes of `piece` that are in the set.
    #[inline]
    pub fn common(&self, piece: Piece) -> Piece {
        let known = (self.few[..self.used].iter()).find(|known| known.line == piece.line);
        let other = || self.others.get(&piece.line).copied().unwrap_or(0);
        piece.only(known.map_or_else(other, |known| known.mask))
    }

    /// Its pieces, in no order.
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        let others = self
            .others
            .iter()
            .map(|(&line, &mask)| Piece { line, mask });
        self.few[..self.used].iter().copied().chain(others)
    }

    #[inline]
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.used) == self.few.len() {
            self.others.clear();
            self.others.shrink_to(KEPT_LINES);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_compared_and_copied_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let mask = random.u64(..) >> random.u32(..64) << random.u32(..64);
            let piece = Piece { line: 0, mask };
            let [one, other]: [LineBytes; 2] =
                [(); 2].map(|()| std::array::from_fn(|_| random.u8(..) & 0x81));
            let differing = piece.indices().filter(|&index| one[index] != other[index]);
            assert!(piece.differing(&one, &other).indices().eq(differing));
            assert!(piece.runs().flatten().eq(piece.indices()));
            let (mut copy, mut expected) = (other, other);
            piece.copy(&one, &mut copy);
            piece
                .indices()
                .for_each(|index| expected[index] = one[index]);
            assert_eq!(copy, expected);
        }
    }

    #[test]
    fn pieces_cover_a_range_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (range, window) = (
                random.u32(..300)..random.u32(..300),
                random.u32(..300)..random.u32(..300),
            );
            let pieces =
                Piece::covering(range.clone()).flat_map(|piece| piece.within(&window).addresses());
            assert!(pieces.eq(range.filter(|address| window.contains(address))));
        }
    }
}
