//! Lanes in plain Rust.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Shl, Shr, Sub};

use super::{Doubles, Indices, Integers, Job, LANES, Lanes, Words};

#[inline(never)]
pub(super) fn run(job: impl Job) {
    job.run::<Plain>();
}

#[derive(Clone, Copy)]
struct Plain([u32; 8]);

/// Defines methods by what they make of one lane of each operand. Where there is a faster way to draw
/// they stay calls: inlined by the thousand, they would take most of the crate's compile time.
macro_rules! lanewise {
    ($($name:ident($own:ident $(, $other:ident)* $(; $count:ident)?) = $lane:expr;)*) => {$(
        #[cfg_attr(target_arch = "x86_64", inline(never))]
        fn $name(self $(, $other: Self)* $(, $count: u32)?) -> Self {
            let mut lanes = self.0;
            for (index, lane) in lanes.iter_mut().enumerate() {
                let ($own, $($other),*) = (self.0[index], $($other.0[index]),*);
                *lane = $lane;
            }
            Self(lanes)
        }
    )*};
}

macro_rules! operators {
    ($($operator:path { $($method:tt)* })*) => {$(
        impl $operator for Plain {
            type Output = Self;
            lanewise!($($method)*;);
        }
    )*};
}

operators! {
    Add { add(a, b) = a.wrapping_add(b) }
    Sub { sub(a, b) = a.wrapping_sub(b) }
    Mul { mul(a, b) = a.wrapping_mul(b) }
    BitAnd { bitand(a, b) = a & b }
    BitOr { bitor(a, b) = a | b }
    BitXor { bitxor(a, b) = a ^ b }
    Not { not(a) = !a }
    Shl<u32> { shl(a; count) = a << count }
    Shr<u32> { shr(a; count) = a >> count }
}

fn float(lane: u32) -> f32 {
    f32::from_bits(lane)
}

fn all_if(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

fn signed_halves(lane: u32) -> [i32; 2] {
    [(lane as i16).into(), lane as i32 >> 16]
}

/// Applies `operation` to the signed halves, and keeps 16 bits of each result.
#[inline(always)]
fn halves(a: u32, b: u32, operation: impl Fn(i32, i32) -> i32) -> u32 {
    let (a, b) = (signed_halves(a), signed_halves(b));
    operation(a[0], b[0]) as u32 & 0xffff | (operation(a[1], b[1]) as u32) << 16
}

impl Integers for Plain {
    fn splat_signed(value: i32) -> Self {
        Self::splat(value.cast_unsigned())
    }

    lanewise! {
        shift_right_signed(a; count) = (a as i32 >> count) as u32;
        min(a, b) = Ord::min(a as i32, b as i32) as u32;
        max(a, b) = Ord::max(a as i32, b as i32) as u32;
    }
}

#[derive(Clone, Copy)]
struct PlainDoubles([f64; LANES]);

macro_rules! operators_on_doubles {
    ($($operator:ident $name:ident),*) => {$(
        impl $operator for PlainDoubles {
            type Output = Self;
            fn $name(self, other: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$name(other.0[lane])))
            }
        }
    )*};
}

operators_on_doubles!(Add add, Sub sub, Mul mul, Div div);

impl Doubles<Plain> for PlainDoubles {
    fn splat(value: f64) -> Self {
        Self([value; _])
    }

    fn load(values: [f64; LANES]) -> Self {
        Self(values)
    }

    fn values(self) -> [f64; LANES] {
        self.0
    }

    fn truncate(self) -> Self {
        Self(self.0.map(f64::trunc))
    }

    fn min(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane].min(other.0[lane])))
    }

    fn max(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane].max(other.0[lane])))
    }

    fn to_lanes(self) -> Plain {
        Plain(self.0.map(|value| value as i32 as u32))
    }

    fn to_floats(self) -> Plain {
        Plain(self.0.map(|value| (value as f32).to_bits()))
    }

    fn words(self) -> [Plain; 2] {
        [0, 32].map(|shift| Plain(self.0.map(|value| (value.to_bits() >> shift) as u32)))
    }
}

impl Lanes for Plain {
    type Doubles = PlainDoubles;

    fn splat(value: u32) -> Self {
        Self([value; _])
    }

    fn load(words: Words) -> Self {
        Self(words.0)
    }

    fn load_halves(lower: &[u32; 4], upper: &[u32; 4]) -> Self {
        Self(bytemuck::must_cast([*lower, *upper]))
    }

    fn words(self) -> Words {
        Words(self.0)
    }

    fn stream(self, to: &mut Words) {
        *to = self.words();
    }

    #[inline(never)]
    fn fetch<const COUNT: usize>(
        Indices(indices): &Indices<COUNT>,
        pairs: &[[u32; 2]; COUNT],
    ) -> [Self; 4] {
        from_fn(|word| Self((indices.0).map(|index| pairs[index as usize + word / 2][word % 2])))
    }

    #[inline(never)]
    fn gather(self, records: &[[u32; 4]]) -> [Self; 4] {
        Self::columns(
            self.0
                .map(|index| &records[(index as usize).min(records.len() - 1)]),
        )
    }

    fn look_up(self, table: &[u32; 256]) -> Self {
        Self(self.0.map(|index| table[usize::from(index as u8)]))
    }

    fn interleave(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.0, other.0);
        [0, 2].map(|n| {
            Self([
                a[n],
                b[n],
                a[n + 1],
                b[n + 1],
                a[n + 4],
                b[n + 4],
                a[n + 5],
                b[n + 5],
            ])
        })
    }

    fn interleave_pairs(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.0, other.0);
        [0, 2].map(|n| {
            Self([
                a[n],
                a[n + 1],
                b[n],
                b[n + 1],
                a[n + 4],
                a[n + 5],
                b[n + 4],
                b[n + 5],
            ])
        })
    }

    fn is_zero(self) -> bool {
        self.0 == [0; _]
    }

    fn signs(self) -> u32 {
        (self.0.iter()).rfold(0, |signs, lane| signs << 1 | lane >> 31)
    }

    fn pick_bytes(self, sources: Self) -> Self {
        Self(from_fn(|lane| {
            u32::from_le_bytes(sources.0[lane].to_le_bytes().map(|source| match source {
                0x80.. => 0,
                _ => (self.0[lane & 4 | usize::from(source / 4 % 4)] >> (source % 4 * 8)) as u8,
            }))
        }))
    }

    fn to_doubles(self) -> PlainDoubles {
        PlainDoubles(self.0.map(|lane| f64::from(lane as i32)))
    }

    fn permute(self, sources: Self) -> Self {
        Self(sources.0.map(|source| self.0[source as usize % 8]))
    }

    lanewise! {
        shift_right_by(a, count) = (a as i32 >> count) as u32;
        min_unsigned(a, b) = a.min(b);
        equals(a, b) = all_if(a == b);
        exceeds(a, b) = all_if(a as i32 > b as i32);
        choose_bytes(mask, set, clear) = mask & set | !mask & clear;

        add_halves(a, b) = halves(a, b, i32::add);
        subtract_halves(a, b) = halves(a, b, i32::sub);
        multiply_halves(a, b) = halves(a, b, i32::mul);
        multiply_halves_high(a, b) = halves(a, b, |a, b| (a * b) >> 16);
        shift_halves_left(a; count) = halves(a, 0, |a, _| a << count);
        shift_halves_right(a; count) = halves(a, 0, |a, _| (a & 0xffff) >> count);
        min_halves(a, b) = halves(a, b, Ord::min);
        with_upper_half_of(a, b) = a & 0xffff | b & !0xffff;
        lower_half_twice(a) = (a & 0xffff) * 0x1_0001;
        upper_half_twice(a) = (a >> 16) * 0x1_0001;
        weigh_bytes(a, b) = halves(a, b, |a, b| (a & 0xff) * (b & 0xff) + (a >> 8 & 0xff) * (b >> 8));
        weigh_halves(a, b) = {
            let (a, b) = (signed_halves(a), signed_halves(b));
            (a[0] * b[0]).wrapping_add(a[1] * b[1]) as u32
        };
        pack_halves(a, b) = halves(a, b, |even, odd| even.clamp(0, 255) | odd.clamp(0, 255) << 8);

        subtract_floats(a, b) = (float(a) - float(b)).to_bits();
        multiply_floats(a, b) = (float(a) * float(b)).to_bits();
        divide_floats(a, b) = (float(a) / float(b)).to_bits();
        multiply_add_floats(a, b, c) = float(a).mul_add(float(b), float(c)).to_bits();
        min_floats(a, b) = if float(a) < float(b) { a } else { b };
        max_floats(a, b) = if float(a) > float(b) { a } else { b };
        to_floats(a) = (a as i32 as f32).to_bits();
        round(a) = match float(a).abs() < -(i32::MIN as f32) {
            true => float(a).round_ties_even() as i32 as u32,
            false => i32::MIN as u32,
        };
    }
}
