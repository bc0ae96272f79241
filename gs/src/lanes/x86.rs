//! Lanes in AVX2.
//!
//! The types are private, and only [`Avx2::run`] names them, with an `Avx2` that only detection makes.
//! So their methods never run on a processor without their instructions.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Shl, Shr, Sub};

use bytemuck::must_cast as cast;

use super::{Doubles, Indices, Integers, Job, LANES, Lanes, Words};

/// Proof that this processor has AVX2, and the instructions that came with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let is_there = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("fma");
        is_there.then_some(Self(()))
    }

    #[inline(always)]
    pub fn run(self, job: impl Job) {
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
        fn with_avx2(job: impl Job) {
            job.run::<Vector>();
        }
        // SAFETY: `detect` has found these features.
        unsafe { with_avx2(job) }
    }
}

/// The intrinsic would become a prefetch for reading.
#[inline(always)]
pub(super) fn prefetch_to_write(address: *const u8) {
    // SAFETY: this takes any address, and processors that lack it take it as a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

pub(super) fn finish_streaming() {
    // SAFETY: every x86-64 processor has SSE.
    unsafe { _mm_sfence() }
}

#[derive(Clone, Copy)]
struct Vector(__m256i);

/// Defines methods whose bodies are intrinsics that touch no memory.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            // SAFETY: the processor has this type's instructions; see the top of the file.
            unsafe { $body }
        }
    )*};
}

/// Defines methods that are one instruction on two operands.
macro_rules! binary {
    ($($name:ident $intrinsic:expr),* $(,)?) => {
        methods!($(fn $name(self, other: Self) -> Self =
            Self(cast($intrinsic(cast(self.0), cast(other.0))));)*);
    };
}

/// Defines methods that shift all lanes alike.
macro_rules! shifts {
    ($($name:ident $intrinsic:ident),* $(,)?) => {
        methods!($(fn $name(self, count: u32) -> Self =
            Self($intrinsic(self.0, _mm_cvtsi32_si128(count as i32)));)*);
    };
}

macro_rules! operators {
    ($($operator:path => $kind:ident($name:ident $intrinsic:ident)),* $(,)?) => {$(
        impl $operator for Vector {
            type Output = Self;
            $kind!($name $intrinsic);
        }
    )*};
}

operators! {
    Add => binary(add _mm256_add_epi32),
    Sub => binary(sub _mm256_sub_epi32),
    Mul => binary(mul _mm256_mullo_epi32),
    BitAnd => binary(bitand _mm256_and_si256),
    BitOr => binary(bitor _mm256_or_si256),
    BitXor => binary(bitxor _mm256_xor_si256),
    Shl<u32> => shifts(shl _mm256_sll_epi32),
    Shr<u32> => shifts(shr _mm256_srl_epi32),
}

impl Not for Vector {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::splat(u32::MAX)
    }
}

const fn twice(bytes: [u8; 16]) -> __m256i {
    cast([bytes; 2])
}

impl Vector {
    /// The columns of the four words at each index.
    ///
    /// # Safety
    /// Two pairs must be readable at each index.
    #[inline(always)]
    unsafe fn read_records(indices: &Words, pairs: *const [u32; 2]) -> [Self; 4] {
        let mut rows = [Self::splat(0); 4];
        for (lane, row) in rows.iter_mut().enumerate() {
            // SAFETY: the processor has this instruction, and the caller vouches for the indices.
            // Volatile reads of them are much faster than the lane extractions that the compiler
            // would put in their place.
            *row = Self(unsafe {
                let low = (&raw const indices.0[lane]).read_volatile() as usize;
                let high = (&raw const indices.0[lane + 4]).read_volatile() as usize;
                _mm256_loadu2_m128i(pairs.add(high).cast(), pairs.add(low).cast())
            });
        }
        Self::transpose(rows)
    }

    #[inline(always)]
    fn shuffle_bytes(self, sources: &'static __m256i) -> Self {
        // SAFETY: the processor has this instruction, and the read is of a reference. It is volatile
        // because the compiler would otherwise make two shuffles of one.
        Self(unsafe { _mm256_shuffle_epi8(self.0, std::ptr::read_volatile(sources)) })
    }
}

impl Integers for Vector {
    #[inline(always)]
    fn splat_signed(value: i32) -> Self {
        Self::splat(value.cast_unsigned())
    }

    shifts!(shift_right_signed _mm256_sra_epi32);
    binary!(min _mm256_min_epi32, max _mm256_max_epi32);
}

#[derive(Clone, Copy)]
struct Pair([__m256d; 2]);

macro_rules! operators_on_doubles {
    ($($operator:ident $name:ident $intrinsic:ident),*) => {$(
        impl $operator for Pair {
            type Output = Self;
            methods!(fn $name(self, other: Self) -> Self =
                Self([$intrinsic(self.0[0], other.0[0]), $intrinsic(self.0[1], other.0[1])]););
        }
    )*};
}

operators_on_doubles! {
    Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd
}

impl Doubles<Vector> for Pair {
    #[inline(always)]
    fn load(values: [f64; LANES]) -> Self {
        Self(cast(values))
    }

    #[inline(always)]
    fn values(self) -> [f64; LANES] {
        cast(self.0)
    }

    methods! {
        fn splat(value: f64) -> Self = Self([_mm256_set1_pd(value); 2]);
        fn truncate(self) -> Self = {
            const TOWARD_ZERO: i32 = _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC;
            Self([_mm256_round_pd::<TOWARD_ZERO>(self.0[0]), _mm256_round_pd::<TOWARD_ZERO>(self.0[1])])
        };
        fn min(self, other: Self) -> Self =
            Self([_mm256_min_pd(self.0[0], other.0[0]), _mm256_min_pd(self.0[1], other.0[1])]);
        fn max(self, other: Self) -> Self =
            Self([_mm256_max_pd(self.0[0], other.0[0]), _mm256_max_pd(self.0[1], other.0[1])]);
        fn to_lanes(self) -> Vector =
            Vector(_mm256_set_m128i(_mm256_cvttpd_epi32(self.0[1]), _mm256_cvttpd_epi32(self.0[0])));
        fn to_floats(self) -> Vector =
            Vector(cast(_mm256_set_m128(_mm256_cvtpd_ps(self.0[1]), _mm256_cvtpd_ps(self.0[0]))));
        fn words(self) -> [Vector; 2] = {
            let [lower, upper]: [__m256; 2] = cast(self.0);
            let early = _mm256_permute2f128_ps::<0x20>(lower, upper);
            let late = _mm256_permute2f128_ps::<0x31>(lower, upper);
            [
                Vector(cast(_mm256_shuffle_ps::<0x88>(early, late))),
                Vector(cast(_mm256_shuffle_ps::<0xdd>(early, late))),
            ]
        };
    }
}

impl Lanes for Vector {
    type Doubles = Pair;

    #[inline(always)]
    fn load(words: Words) -> Self {
        Self(cast(words))
    }

    #[inline(always)]
    fn words(self) -> Words {
        cast(self.0)
    }

    #[inline(always)]
    fn stream(self, to: &mut Words) {
        // SAFETY: the processor has this type's instructions, and the words are aligned. This thread sees its own
        // stores in order, and a batch gets to another only after `finish_streaming`.
        unsafe { _mm256_stream_si256(std::ptr::from_mut(to).cast(), self.0) }
    }

    #[inline(always)]
    fn fetch<const COUNT: usize>(
        Indices(indices): &Indices<COUNT>,
        pairs: &[[u32; 2]; COUNT],
    ) -> [Self; 4] {
        // SAFETY: no index is past the last pair but one.
        unsafe { Self::read_records(indices, pairs.as_ptr()) }
    }

    #[inline(always)]
    fn gather(self, records: &[[u32; 4]]) -> [Self; 4] {
        assert!(!records.is_empty());
        let indices = self.min_unsigned(Self::splat((records.len() - 1) as u32)) << 1;
        // SAFETY: each index is at most that of the last record's first pair.
        unsafe { Self::read_records(&indices.words(), records.as_ptr().cast()) }
    }

    #[inline(always)]
    fn look_up(self, table: &[u32; 256]) -> Self {
        // SAFETY: the processor has this instruction, and the indices are bytes.
        Self(unsafe { _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), self.masked(0xff).0) })
    }

    #[inline(always)]
    fn prefetch<T>(items: &[T], index: usize) {
        // SAFETY: the processor has this instruction, which takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast()) }
    }

    #[inline(always)]
    fn lower_half_twice(self) -> Self {
        self.shuffle_bytes(&const { twice([0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13]) })
    }

    #[inline(always)]
    fn upper_half_twice(self) -> Self {
        self.shuffle_bytes(
            &const { twice([2, 3, 2, 3, 6, 7, 6, 7, 10, 11, 10, 11, 14, 15, 14, 15]) },
        )
    }

    methods! {
        fn splat(value: u32) -> Self = Self(_mm256_set1_epi32(value as i32));
        fn load_halves(lower: &[u32; 4], upper: &[u32; 4]) -> Self =
            Self(_mm256_set_m128i(cast(*upper), cast(*lower)));
        fn signs(self) -> u32 = _mm256_movemask_ps(cast(self.0)) as u32;
        fn to_doubles(self) -> Pair = Pair([
            _mm256_cvtepi32_pd(_mm256_castsi256_si128(self.0)),
            _mm256_cvtepi32_pd(_mm256_extracti128_si256::<1>(self.0)),
        ]);
        fn is_zero(self) -> bool = _mm256_testz_si256(self.0, self.0) != 0;
        fn interleave(self, other: Self) -> [Self; 2] =
            [Self(_mm256_unpacklo_epi32(self.0, other.0)), Self(_mm256_unpackhi_epi32(self.0, other.0))];
        fn interleave_pairs(self, other: Self) -> [Self; 2] =
            [Self(_mm256_unpacklo_epi64(self.0, other.0)), Self(_mm256_unpackhi_epi64(self.0, other.0))];
        fn choose_bytes(self, set: Self, clear: Self) -> Self =
            Self(_mm256_blendv_epi8(clear.0, set.0, self.0));
        fn pack_halves(self, odd: Self) -> Self = Self(_mm256_packus_epi16(self.0, odd.0))
            .shuffle_bytes(&const { twice([0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]) });
        fn multiply_add_floats(self, factor: Self, term: Self) -> Self =
            Self(cast(_mm256_fmadd_ps(cast(self.0), cast(factor.0), cast(term.0))));
        fn to_floats(self) -> Self = Self(cast(_mm256_cvtepi32_ps(self.0)));
        fn round(self) -> Self = Self(_mm256_cvtps_epi32(cast(self.0)));
    }
    shifts! {
        shift_halves_left _mm256_sll_epi16,
        shift_halves_right _mm256_srl_epi16,
    }
    binary! {
        permute _mm256_permutevar8x32_epi32,
        shift_right_by _mm256_srav_epi32,
        pick_bytes _mm256_shuffle_epi8,
        min_unsigned _mm256_min_epu32,
        equals _mm256_cmpeq_epi32,
        exceeds _mm256_cmpgt_epi32,
        add_halves _mm256_add_epi16,
        subtract_halves _mm256_sub_epi16,
        multiply_halves _mm256_mullo_epi16,
        multiply_halves_high _mm256_mulhi_epi16,
        min_halves _mm256_min_epi16,
        with_upper_half_of _mm256_blend_epi16::<0b1010_1010>,
        weigh_bytes _mm256_maddubs_epi16,
        weigh_halves _mm256_madd_epi16,
        subtract_floats _mm256_sub_ps,
        multiply_floats _mm256_mul_ps,
        divide_floats _mm256_div_ps,
        min_floats _mm256_min_ps,
        max_floats _mm256_max_ps,
    }
}
