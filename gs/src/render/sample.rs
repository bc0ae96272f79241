//! From texture coordinates to a colour: perspective, level of detail, wrapping and filtering.

use super::colour::Colour;
use super::rules::feature;
use super::stages::Switches;
use crate::lanes::{Indices, Lanes, Words};
use crate::registers::{DrawRegisters, Kind};
use crate::vertices::Corners;
use crate::{field, flag};

/// Texture coordinates are in sixteenths of a texel, and so are the filter's weights.
pub(super) const TEXEL: i32 = 16;
/// Further than any clamp, and than any texture repeats.
const FARTHEST: i32 = 1 << 22;
/// The GS drops the last eight bits of S, T and Q.
pub(super) const COORDINATE_BITS: u32 = !0xff;
/// S, T and Q are held to this, so that nothing made of them overflows.
pub(super) const LARGEST_COORDINATE: f32 = 1e24;
/// Makes rounding to the nearest round down, but never miss a whole coordinate from below.
const ROUNDING: f32 = 1.0 / 128.0 - 0.5;
/// Levels of detail have this many bits of fraction.
const DETAIL_BITS: u32 = 8;
pub(super) const LEVELS: usize = 7;
/// More decoded texels than any texture has, with all its levels.
pub(super) const LARGEST_TEXTURE: usize = 1028 * (2048 + 2 * LEVELS);

/// Decoded texels, from the first of a texture on.
pub(super) type Texels = [[u32; 2]; LARGEST_TEXTURE];

/// How one coordinate wraps: it is clamped, and then texel `i` is `i & mask | fixed`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Wrap {
    pub least: i32,
    pub most: i32,
    pub mask: u32,
    pub fixed: u32,
    /// One less than the number of texels after which they repeat.
    pub last: u32,
}

impl Wrap {
    fn new(clamp: u64, axis: u32, size: u32) -> Self {
        let [low, high] = [4, 14].map(|first| field(clamp, first + 20 * axis, 10));
        let unlimited = (i32::MIN / 2, i32::MAX / 2);
        let between = |least: u32, most: u32| (least as i32 * TEXEL, most as i32 * TEXEL);
        let covering = |texel: u32| (texel + 1).next_power_of_two() - 1;
        let ((least, most), mask, fixed) = match field(clamp, 2 * axis, 2) {
            0 => (unlimited, size - 1, 0),
            1 => (between(0, size - 1), size - 1, 0),
            2 => (between(low, high), covering(high.max(size - 1)), 0),
            _ => (unlimited, low, high),
        };
        Self {
            least,
            most,
            mask,
            fixed,
            last: covering(mask),
        }
    }

    /// The first and the last texel that sampling between `limits` may start at, before they repeat.
    pub fn reach(&self, limits: [i32; 2], level: usize) -> [i32; 2] {
        [(limits[0] >> level) - TEXEL / 2, limits[1] >> level].map(|position| {
            position.max(self.least >> level).min(self.most >> level) >> TEXEL.ilog2()
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Sampler {
    /// What turns S/Q and T/Q into coordinates.
    pub scale: [f32; 2],
    pub wraps: [Wrap; 2],
    pub last_level: u32,
    /// The level of detail is `detail_offset - log2(Q) * detail_scale`.
    detail_scale: u32,
    detail_offset: i32,
    /// All ones if the filter is bilinear, when magnifying and when minifying.
    is_linear: [u32; 2],
    /// Where the decoded texture starts.
    pub start: u32,
}

impl Sampler {
    /// Limits that reach every texel.
    pub const EVERYWHERE: [[i32; 2]; 2] = [[-FARTHEST, FARTHEST]; 2];

    /// Also gives the features that it needs.
    pub fn new(registers: &DrawRegisters) -> (Self, u32) {
        let (tex1, size) = (registers.tex1, registers.tex0.size());
        let wraps = [0, 1].map(|axis| Wrap::new(registers.clamp, axis, size[axis as usize]));
        let uses_uv = registers.mode.uses_uv();
        let (top_level, minifier) = (field(tex1, 2, 3).min(LEVELS as u32 - 1), field(tex1, 6, 3));
        let magnifies_linearly = flag(tex1, 5);
        // With a single level, the console uses the magnifying filter throughout.
        let minifies_linearly = match top_level {
            0 => magnifies_linearly,
            _ => matches!(minifier, 1 | 4..),
        };
        let last_level = if minifier >= 2 { top_level } else { 0 };
        // With UV the console leaves Q out, whatever LCM says.
        let is_fixed = flag(tex1, 0) || uses_uv;
        let sampler = Self {
            scale: size.map(|size| {
                if uses_uv {
                    1.0
                } else {
                    (size as i32 * TEXEL) as f32
                }
            }),
            wraps,
            last_level,
            detail_scale: if is_fixed { 0 } else { 1 << field(tex1, 19, 2) },
            detail_offset: ((field(tex1, 32, 12) << 20) as i32 >> 20) << (DETAIL_BITS - 4),
            is_linear: [magnifies_linearly, minifies_linearly]
                .map(|is| u32::from(is).wrapping_neg()),
            start: 0,
        };
        let stages = [
            (feature::TEXTURE, true),
            (feature::PERSPECTIVE, !uses_uv),
            (feature::BILINEAR, magnifies_linearly || minifies_linearly),
            (
                feature::MIPMAP,
                last_level > 0 || magnifies_linearly != minifies_linearly,
            ),
            (
                feature::TRILINEAR,
                last_level > 0 && matches!(minifier, 3 | 5..),
            ),
            (
                feature::TEXEL_CLAMP,
                wraps.iter().any(|wrap| wrap.least >= 0),
            ),
        ];
        let features = stages
            .iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(stage, _)| stage);
        (sampler, features.sum())
    }

    /// The length of a decoded row, at every level. There is room for a whole cell, and for a copy of
    /// the first texel after the last.
    #[inline(always)]
    pub fn stride(&self) -> u32 {
        (self.wraps[0].last + 1).max(16) + 4
    }

    /// The decoded row at which a level starts.
    pub fn first_row(&self, level: u32) -> u32 {
        let rows = 2 * (self.wraps[1].last + 1);
        rows - (rows >> level) + level
    }

    /// [`first_row`](Self::first_row) for each lane.
    #[inline(always)]
    fn first_rows<L: Lanes>(&self, level: L) -> L {
        let rows = L::splat(2 * (self.wraps[1].last + 1));
        rows - rows.shift_right_by(level) + level
    }

    /// The least and greatest coordinate on each axis that a primitive may sample at, so that only
    /// this much of the texture has to be decoded.
    pub fn limits(&self, mut corners: Corners, kind: Kind, has_perspective: bool) -> [[i32; 2]; 2] {
        match kind {
            Kind::Triangle => {}
            Kind::Line | Kind::Sprite => corners[0] = corners[2],
            _ => corners = [corners[2]; 3],
        }
        let float = |bits: u32| f32::from_bits(bits & COORDINATE_BITS);
        let mut divisors = corners.map(|corner| {
            if has_perspective {
                float(corner.q)
            } else {
                1.0
            }
        });
        if kind == Kind::Sprite {
            divisors[1] = divisors[2];
        }
        let [least, most] = span(divisors);
        let ratio = (most / least).max(least / most);
        let is_tame = |q: &f32| (1e-12..1e12).contains(&q.abs());
        if !((1.0..256.0).contains(&ratio) && divisors.iter().all(is_tame)) {
            return Self::EVERYWHERE;
        }
        [0, 1].map(|axis| {
            let positions = [0, 1, 2].map(|corner| match corners[corner].texture[axis] {
                bits if has_perspective => float(bits) * self.scale[axis] / divisors[corner],
                whole => whole as f32,
            });
            if !positions
                .iter()
                .all(|position| position.abs() < (FARTHEST / 2) as f32)
            {
                return Self::EVERYWHERE[axis];
            }
            let [least, most] = span(positions);
            // This is more than interpolation and rounding can add.
            let margin = 2.0 + ratio * most.max(-least) / 32768.0;
            [(least - margin) as i32, (most + margin) as i32]
        })
    }

    /// Finds the texels for S, T and Q, of which the first two are scaled already.
    #[inline(always)]
    pub fn locate<L: Lanes>(&self, stages: impl Switches, [s, t, q]: [L; 3], lookup: &mut Lookup) {
        let mut factor = L::splat_float(1.0);
        if stages.has(feature::PERSPECTIVE) {
            factor = factor.divide_floats(q);
        }
        let position = [
            s.multiply_add_floats(factor, L::splat_float(ROUNDING))
                .round(),
            t.multiply_add_floats(factor, L::splat_float(ROUNDING))
                .round(),
        ];
        if !stages.has(feature::MIPMAP) {
            lookup.taps[0] = self.tap(stages, position, None, L::splat(self.is_linear[0]));
            return;
        }

        let detail = L::splat_signed(self.detail_offset) - log2(q) * L::splat(self.detail_scale);
        let is_minified = detail.exceeds(L::splat(0));
        let is_linear =
            is_minified.choose_bytes(L::splat(self.is_linear[1]), L::splat(self.is_linear[0]));
        let detail = (detail.max(L::splat(0))).min(L::splat(self.last_level << DETAIL_BITS));
        let rounding = u32::from(!stages.has(feature::TRILINEAR)) << (DETAIL_BITS - 1);
        let level = (detail + L::splat(rounding)) >> DETAIL_BITS;
        lookup.taps[0] = self.tap(stages, position, Some(level), is_linear);
        if stages.has(feature::TRILINEAR) {
            let level = (level + L::splat(1)).min(L::splat(self.last_level));
            lookup.taps[1] = self.tap(stages, position, Some(level), is_linear);
            lookup.far_share = detail
                .masked((1 << DETAIL_BITS) - 1)
                .lower_half_twice()
                .words();
        }
    }

    #[inline(always)]
    fn tap<L: Lanes>(
        &self,
        stages: impl Switches,
        mut position: [L; 2],
        level: Option<L>,
        is_linear: L,
    ) -> Tap {
        // A filter starts half a texel earlier.
        let (half, mut last) = (is_linear.masked(TEXEL as u32 / 2), position);
        for (axis, wrap) in self.wraps.iter().enumerate() {
            let (position, last) = (&mut position[axis], &mut last[axis]);
            let (mut least, mut most) = (L::splat_signed(wrap.least), L::splat_signed(wrap.most));
            *last = L::splat(wrap.last);
            if let Some(level) = level {
                *position = position.shift_right_by(level);
                least = least.shift_right_by(level).masked(-TEXEL as u32);
                most = most.shift_right_by(level).masked(-TEXEL as u32);
                *last = last.shift_right_by(level);
            }
            if stages.has(feature::TEXEL_CLAMP) {
                *position = position.max(least + half).min(most + half);
            }
        }
        let position = position[0]
            .paired_with(position[1])
            .subtract_halves(half.paired_with(half));
        let mut texel = position.shift_halves_right(TEXEL.ilog2()) & last[0].paired_with(last[1]);
        if let Some(level) = level {
            texel = texel + (self.first_rows(level) << 16);
        }
        Tap {
            index: Indices::new(texel.weigh_halves(L::splat(1 | self.stride() << 16))),
            fractions: (position & is_linear.masked(0x000f_000f)).words(),
        }
    }
}

fn span([a, b, c]: [f32; 3]) -> [f32; 2] {
    [a.min(b).min(c), a.max(b).max(c)]
}

/// Where a group of pixels reads one level.
#[derive(Clone, Copy, Default)]
struct Tap {
    /// Among the decoded texels.
    index: Indices<LARGEST_TEXTURE>,
    /// How far it is to the next texel across, and in the upper half down.
    fractions: Words,
}

impl Tap {
    #[inline(always)]
    fn filter<L: Lanes>(&self, stages: impl Switches, texels: &Texels) -> Colour<L> {
        let [left_rb, left_ga, right_rb, right_ga] = L::fetch(&self.index, texels);
        let (left, right) = (
            Colour::new(left_rb, left_ga),
            Colour::new(right_rb, right_ga),
        );
        if !stages.has(feature::BILINEAR) {
            return left.wrapped();
        }
        let fractions = L::load(self.fractions);
        // In each half, the bytes 16 - f and f.
        let down = Colour::grey(fractions.upper_half_twice())
            .times(Colour::splat(0xff))
            .plus(Colour::splat(16));
        let across = Colour::grey(fractions.lower_half_twice());
        left.weighed(down)
            .mix(right.weighed(down), across, 16)
            .shifted_right(8)
    }
}

/// Where a group of pixels reads its texture.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Lookup {
    /// At the nearer level and at the further one.
    taps: [Tap; 2],
    /// In both halves.
    far_share: Words,
}

impl Lookup {
    #[inline(always)]
    pub fn sample<L: Lanes>(&self, stages: impl Switches, texels: &Texels) -> Colour<L> {
        let (near, share) = (self.taps[0].filter(stages, texels), L::load(self.far_share));
        if !stages.has(feature::TRILINEAR) || share.is_zero() {
            return near;
        }
        let far = self.taps[1].filter(stages, texels);
        near.mix(far, Colour::grey(share), 1 << DETAIL_BITS)
            .shifted_right(DETAIL_BITS)
    }
}

/// The logarithm of the floats' magnitudes, in levels of detail. A parabola stands in for the curve
/// between two powers of two.
#[inline(always)]
fn log2<L: Lanes>(floats: L) -> L {
    let straight = floats.masked(0x7fff_ffff) >> (23 - DETAIL_BITS);
    let fraction = straight.masked((1 << DETAIL_BITS) - 1);
    let bulge = (fraction * (L::splat(1 << DETAIL_BITS) - fraction) * L::splat(89)) >> 16;
    straight + bulge - L::splat(127 << DETAIL_BITS)
}
