//! Arithmetic on eight pixels at once. Every implementation gives the same bits in each lane.

mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Shl, Shr, Sub};

use bytemuck::{Pod, Zeroable, must_cast};

/// Eight lanes in memory.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Words(pub [u32; 8]);

pub(crate) const LANES: usize = 8;
/// The number of each lane.
pub(crate) const LANE_NUMBERS: Words = Words([0, 1, 2, 3, 4, 5, 6, 7]);

/// Indices into `COUNT` pairs of words, of which none is the last.
#[derive(Clone, Copy, Default)]
pub(crate) struct Indices<const COUNT: usize>(Words);

impl<const COUNT: usize> Indices<COUNT> {
    #[inline(always)]
    pub fn new<L: Lanes>(lanes: L) -> Self {
        Self(
            lanes
                .min_unsigned(L::splat(const { COUNT - 2 } as u32))
                .words(),
        )
    }
}

/// One signed integer, or one in each lane.
pub(crate) trait Integers:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn splat_signed(value: i32) -> Self;
    fn shift_right_signed(self, count: u32) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
}

impl Integers for i32 {
    #[inline(always)]
    fn splat_signed(value: i32) -> Self {
        value
    }

    #[inline(always)]
    fn shift_right_signed(self, count: u32) -> Self {
        self >> count
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Ord::min(self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Ord::max(self, other)
    }
}

/// A double for each lane.
pub(crate) trait Doubles<L>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn splat(value: f64) -> Self;
    fn load(values: [f64; LANES]) -> Self;
    fn values(self) -> [f64; LANES];
    fn truncate(self) -> Self;
    /// Neither may be NaN.
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Truncates values that fit 32 bits.
    fn to_lanes(self) -> L;
    fn to_floats(self) -> L;
    /// The lower and the upper words of their bits.
    fn words(self) -> [L; 2];

    /// The lower word and the next 16 bits of the integers that they truncate to.
    #[inline(always)]
    fn to_integers(self) -> [L; 2] {
        // Adding one of these rounds to a multiple of 2^48, or leaves an integer in the last bits.
        let (coarse, fine) = (
            Self::splat((3u128 << 99) as f64),
            Self::splat((3u64 << 51) as f64),
        );
        let whole = self.truncate();
        (whole - (whole + coarse - coarse) + fine).words()
    }
}

/// Eight 32-bit lanes, each also seen as two 16-bit halves or as a float. Arithmetic wraps, `>>` is
/// unsigned, and a comparison sets all of a lane's bits or none.
///
/// Code that is generic over this must be `#[inline(always)]` and free of closures, or it is compiled
/// without the vector instructions. It loops over indices, as an array's iterator may not be inlined.
pub(crate) trait Lanes:
    Integers
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Doubles: Doubles<Self>;

    fn splat(value: u32) -> Self;
    fn load(words: Words) -> Self;
    fn load_halves(lower: &[u32; 4], upper: &[u32; 4]) -> Self;
    fn words(self) -> Words;
    /// Stores past the caches. No other thread may have the words before [`finish_streaming`].
    fn stream(self, to: &mut Words);
    /// For each lane, the four words from its index on.
    fn fetch<const COUNT: usize>(indices: &Indices<COUNT>, pairs: &[[u32; 2]; COUNT]) -> [Self; 4];
    /// The [`columns`](Self::columns) of the records that the lanes name, or else of the last.
    fn gather(self, records: &[[u32; 4]]) -> [Self; 4];
    /// The entries for the lanes' low bytes.
    fn look_up(self, table: &[u32; 256]) -> Self;
    /// Lanes 0, 1, 4 and 5, each followed by that of `other`, and then the same for 2, 3, 6 and 7.
    fn interleave(self, other: Self) -> [Self; 2];
    /// As [`interleave`](Self::interleave), with lanes moving in pairs.
    fn interleave_pairs(self, other: Self) -> [Self; 2];
    /// A hint that an item will be read soon. There need be none at `index`.
    fn prefetch<T>(_items: &[T], _index: usize) {}
    fn is_zero(self) -> bool;
    /// The top bit of each lane.
    fn signs(self) -> u32;
    /// The bytes that `sources` names among the same four lanes, or 0 where it has its top bit set.
    fn pick_bytes(self, sources: Self) -> Self;
    /// The lanes that `sources` names.
    fn permute(self, sources: Self) -> Self;

    /// A signed shift, by counts below 32.
    fn shift_right_by(self, counts: Self) -> Self;
    fn min_unsigned(self, other: Self) -> Self;
    fn equals(self, other: Self) -> Self;
    fn exceeds(self, other: Self) -> Self;
    /// [`choose`](Self::choose), where each byte has all its bits set or none.
    fn choose_bytes(self, set: Self, clear: Self) -> Self;

    fn add_halves(self, other: Self) -> Self;
    fn subtract_halves(self, other: Self) -> Self;
    fn multiply_halves(self, other: Self) -> Self;
    /// The upper 16 bits of the signed products.
    fn multiply_halves_high(self, other: Self) -> Self;
    fn shift_halves_left(self, count: u32) -> Self;
    fn shift_halves_right(self, count: u32) -> Self;
    fn min_halves(self, other: Self) -> Self;
    fn with_upper_half_of(self, other: Self) -> Self;
    fn lower_half_twice(self) -> Self;
    fn upper_half_twice(self) -> Self;
    /// In each half, the sum of its two bytes times those of `weights`, which are at most 64.
    fn weigh_bytes(self, weights: Self) -> Self;
    /// The sum of the signed halves times those of `weights`.
    fn weigh_halves(self, weights: Self) -> Self;
    /// Clamps signed halves to bytes. Its own become bytes 0 and 2, and those of `odd` 1 and 3.
    fn pack_halves(self, odd: Self) -> Self;

    fn subtract_floats(self, other: Self) -> Self;
    fn multiply_floats(self, other: Self) -> Self;
    fn divide_floats(self, other: Self) -> Self;
    /// `self * factor + term`, rounded once.
    fn multiply_add_floats(self, factor: Self, term: Self) -> Self;
    /// Gives `other` if either is not a number.
    fn min_floats(self, other: Self) -> Self;
    /// Gives `other` if either is not a number.
    fn max_floats(self, other: Self) -> Self;
    fn to_floats(self) -> Self;
    fn to_doubles(self) -> Self::Doubles;
    /// The nearest integers, or `i32::MIN` where there is none.
    fn round(self) -> Self;

    #[inline(always)]
    fn splat_float(value: f32) -> Self {
        Self::splat(value.to_bits())
    }

    /// Exchanges rows and columns, in the lower four lanes and in the upper four.
    #[inline(always)]
    fn transpose(rows: [Self; 4]) -> [Self; 4] {
        let (early, late) = (rows[0].interleave(rows[1]), rows[2].interleave(rows[3]));
        let ([a, b], [c, d]) = (
            early[0].interleave_pairs(late[0]),
            early[1].interleave_pairs(late[1]),
        );
        [a, b, c, d]
    }

    /// The first word of each record, then the second of each, and so on.
    #[inline(always)]
    fn columns(records: [&[u32; 4]; LANES]) -> [Self; 4] {
        Self::transpose([
            Self::load_halves(records[0], records[4]),
            Self::load_halves(records[1], records[5]),
            Self::load_halves(records[2], records[6]),
            Self::load_halves(records[3], records[7]),
        ])
    }

    /// The reverse of [`columns`](Self::columns).
    #[inline(always)]
    fn records(columns: [Self; 4]) -> [[u32; 4]; LANES] {
        let [a, b, c, d] = Self::transpose(columns);
        let halves: [[u32; 4]; LANES] = must_cast([a.words(), b.words(), c.words(), d.words()]);
        let [a, e, b, f, c, g, d, h] = halves;
        [a, b, c, d, e, f, g, h]
    }

    /// Moves each lane up by `count`, and the last ones to the front.
    #[inline(always)]
    fn rotate(self, count: u32) -> Self {
        self.permute((Self::load(LANE_NUMBERS) - Self::splat(count)).masked(7))
    }

    /// All ones in the first `count` lanes.
    #[inline(always)]
    fn first(count: usize) -> Self {
        Self::splat(count as u32).exceeds(Self::load(LANE_NUMBERS))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.max(Self::splat(0) - self)
    }

    /// Takes `set` where `self` has ones, and `clear` elsewhere.
    #[inline(always)]
    fn choose(self, set: Self, clear: Self) -> Self {
        self & set | !self & clear
    }

    #[inline(always)]
    fn masked(self, bits: u32) -> Self {
        self & Self::splat(bits)
    }

    #[inline(always)]
    fn exceeds_unsigned(self, other: Self) -> Self {
        !self.min_unsigned(other).equals(self)
    }

    /// Its lower half, and above it that of `other`.
    #[inline(always)]
    fn paired_with(self, other: Self) -> Self {
        self.with_upper_half_of(other << 16)
    }
}

/// A hint that an item will be written soon. There need be none at `index`.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    x86::prefetch_to_write(_address.cast());
}

/// Lets other threads see what this one has [streamed](Lanes::stream).
pub(crate) fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    x86::finish_streaming();
}

/// Work that can be done with any implementation of lanes.
pub(crate) trait Job {
    fn run<L: Lanes>(self);
}

/// A set of host instructions to draw with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Choice);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
}

impl InstructionSet {
    /// Plain Rust, with no code specialised by draw state and none of the short cuts.
    pub const PORTABLE: Self = Self(Choice::Portable);

    /// The fastest that this host can run.
    pub fn fastest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = x86::Avx2::detect() {
            return Self(Choice::Avx2(avx2));
        }
        Self::PORTABLE
    }

    /// Runs a job that has no specialised versions.
    #[inline(always)]
    pub(crate) fn run_alike(self, job: impl Job) {
        match self.0 {
            Choice::Portable => portable::run(job),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(avx2) => avx2.run(job),
        }
    }

    /// Runs a job that is only a short cut, and returns whether there were vector instructions for it.
    #[inline(always)]
    pub(crate) fn try_run(self, job: impl Job) -> bool {
        match self.0 {
            Choice::Portable => drop(job),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(avx2) => avx2.run(job),
        }
        self != Self::PORTABLE
    }

    /// Runs `fast` with vector instructions if there are any, and else `general`.
    #[inline(always)]
    pub(crate) fn run(self, fast: impl Job, general: impl Job) {
        match self.0 {
            Choice::Portable => portable::run(general),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(avx2) => avx2.run(fast),
        }
    }
}
