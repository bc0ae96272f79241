//! The vertex queue, and what can be told about a primitive without drawing it.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::field;
use crate::lanes::{self, Lanes};
use crate::rectangle::Rectangle;
use crate::registers::{Kind, Mode, Registers};

/// Positions are in sixteenths of a pixel, and a pixel's centre is at a whole number.
pub(crate) const SUBPIXELS: i32 = 16;

/// It is made and loaded as eight lanes, in this order.
#[derive(Clone, Copy, Default, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(32))]
#[serde(remote = "Self")]
pub(crate) struct Vertex {
    /// In the frame buffer.
    pub position: [i32; 2],
    pub depth: u32,
    pub colour: u32,
    /// The floats S and T, or U and V in sixteenths of a texel.
    pub texture: [u32; 2],
    pub q: u32,
    pub fog: u32,
}

/// Whether it could be the difference of two 16-bit coordinates.
fn is_position(position: &[i32; 2]) -> bool {
    position.iter().all(|axis| axis.unsigned_abs() <= 0xffff)
}

twinstep_persist::checked!(Vertex, |vertex| is_position(&vertex.position));

/// A primitive's vertices. The one that completed it is last, and a line or sprite ignores the first.
pub(crate) type Corners<'a> = [&'a Vertex; 3];

/// Twice a triangle's area, in square subpixels. It is positive if the corners go clockwise.
#[inline(always)]
pub(crate) fn doubled_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1])
        - i64::from(b[1] - a[1]) * i64::from(c[0] - a[0])
}

/// The same for a triangle in each lane.
#[inline(always)]
pub(crate) fn doubled_areas<L: Lanes>([a, b, c]: [[L; 2]; 3]) -> L::Doubles {
    (b[0] - a[0]).to_doubles() * (c[1] - a[1]).to_doubles()
        - (b[1] - a[1]).to_doubles() * (c[0] - a[0]).to_doubles()
}

/// Their lower 32 bits, and a bound on how far the other corners are from the first along an axis.
#[inline(always)]
pub(crate) fn small_doubled_areas<L: Lanes>([a, b, c]: [[L; 2]; 3]) -> (L, L) {
    let sides = [b[0] - a[0], b[1] - a[1], c[0] - a[0], c[1] - a[1]];
    (
        sides[0] * sides[3] - sides[1] * sides[2],
        sides[0].abs() | sides[1].abs() | sides[2].abs() | sides[3].abs(),
    )
}

/// The [`doubled_area`] of a pixel.
pub(crate) const PIXEL_AREA: i32 = 2 * SUBPIXELS * SUBPIXELS;

/// The first pixel at or after a position.
#[inline(always)]
pub(crate) fn pixel_from<N: lanes::Integers>(position: N) -> N {
    (position + N::splat_signed(SUBPIXELS - 1)).shift_right_signed(SUBPIXELS.ilog2())
}

/// The pixel nearest to a position.
#[inline(always)]
pub(crate) fn nearest_pixel<N: lanes::Integers>(position: N) -> N {
    (position + N::splat_signed(SUBPIXELS / 2)).shift_right_signed(SUBPIXELS.ilog2())
}

/// What the registers mean for the primitives to come.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct Window {
    pub mode: Mode,
    pub offset: [i32; 2],
    scissor: Rectangle,
}

twinstep_persist::checked!(Window, |window| {
    let Rectangle {
        left,
        top,
        right,
        bottom,
    } = window.scissor;
    is_position(&window.offset)
        && [left, top, right, bottom]
            .iter()
            .all(|side| (0..=2048).contains(side))
});

impl Window {
    pub fn new(registers: &Registers) -> Self {
        let mode = registers.mode();
        Self {
            mode,
            offset: registers.offset(mode),
            scissor: registers.scissor(mode),
        }
    }

    /// The place in the frame buffer for the low halves of `x` and `y`.
    #[inline(always)]
    pub fn position(&self, x: u32, y: u32) -> [i32; 2] {
        [
            i32::from(x as u16) - self.offset[0],
            i32::from(y as u16) - self.offset[1],
        ]
    }

    /// Where the pixels that a primitive may touch start and end. There may be none.
    #[inline(always)]
    pub fn bounds<N: lanes::Integers>(&self, mode: Mode, [a, b, c]: [[N; 2]; 3]) -> [[N; 2]; 2] {
        let [a, b] = match mode.kind() {
            Kind::Triangle => [a, b],
            Kind::Line | Kind::Sprite => [b, b],
            _ => [c, c],
        };
        let Rectangle {
            left,
            top,
            right,
            bottom,
        } = self.scissor;
        let (one, two) = (N::splat_signed(1), N::splat_signed(2));
        let (mut start, mut end) = (c, c);
        for axis in 0..2 {
            let [a, b, c] = [a[axis], b[axis], c[axis]];
            let (least, most) = (a.min(b).min(c), a.max(b).max(c));
            let (first, beyond) = match mode.kind() {
                _ if mode.is_antialiased() => (pixel_from(least) - two, pixel_from(most) + two),
                Kind::Triangle | Kind::Sprite => (pixel_from(least), pixel_from(most)),
                Kind::Line => (nearest_pixel(least) - one, nearest_pixel(most) + two),
                _ => (nearest_pixel(least), nearest_pixel(least) + one),
            };
            start[axis] = first.max(N::splat_signed([left, top][axis].into()));
            end[axis] = beyond.min(N::splat_signed([right, bottom][axis].into()));
        }
        [start, end]
    }

    /// How long the GS takes over a primitive: it draws 16 pixels a tick, or 8 with a texture.
    /// `area` is in whole pixels, and only a triangle needs one.
    #[inline(always)]
    pub fn ticks<N: lanes::Integers>(mode: Mode, area: N, [start, end]: [[N; 2]; 2]) -> N {
        let (width, height) = (end[0] - start[0], end[1] - start[1]);
        let pixels = match mode.kind() {
            Kind::Triangle => area.min(width * height),
            // A line keeps few of the pixel engines busy.
            Kind::Line => N::splat_signed(4) * width.max(height),
            _ => width * height,
        };
        N::splat_signed(1) + pixels.shift_right_signed(4 - u32::from(mode.is_textured()))
    }
}

/// The vertex registers, and the vertices that wait for the rest of their primitive.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct VertexQueue {
    pub rgbaq: u64,
    pub st: u64,
    pub uv: u64,
    pub fog: u32,
    /// Those of the latest vertices. The renderer keeps the rest of them.
    pub positions: [[i32; 2]; 3],
    /// How many of them belong to the current primitive, strip or fan.
    count: u8,
}

twinstep_persist::checked!(VertexQueue, |queue| queue.count <= 3
    && queue.positions.iter().all(is_position));

impl VertexQueue {
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// The vertex at the X and Y of `xy`.
    #[inline(always)]
    pub fn vertex(&self, window: &Window, xy: u64, depth: u32) -> Vertex {
        let mode = window.mode;
        Vertex {
            position: window.position(xy as u32, (xy >> 16) as u32),
            depth,
            colour: self.rgbaq as u32,
            texture: if mode.uses_uv() {
                [field(self.uv, 0, 14), field(self.uv, 16, 14)]
            } else {
                [self.st as u32, (self.st >> 32) as u32]
            },
            q: (self.rgbaq >> 32) as u32,
            fog: self.fog,
        }
    }

    /// Whether the next vertex leaves the first in the queue.
    #[inline(always)]
    pub fn keeps_first(&self, mode: Mode) -> bool {
        mode.is_fan() & (self.count == 3)
    }

    /// Adds a vertex's position, and returns whether that completes a primitive.
    #[inline(always)]
    pub fn push(&mut self, mode: Mode, position: [i32; 2]) -> bool {
        let [first, second, third] = self.positions;
        self.positions = [
            if self.keeps_first(mode) {
                first
            } else {
                second
            },
            third,
            position,
        ];
        let Some(needed) = mode.vertices() else {
            return false;
        };
        self.count = needed.min(self.count + 1);
        let is_whole = self.count == needed;
        if is_whole && !mode.is_strip() && !mode.is_fan() {
            self.count = 0;
        }
        is_whole
    }

    /// Leaves the registers as they are.
    #[inline(always)]
    pub fn take_vertices_of(&mut self, other: &Self) {
        (self.positions, self.count) = (other.positions, other.count);
    }

    /// Counts up to eight more vertices, of anything but a fan. Returns a bit for each that completes
    /// a primitive.
    #[inline(always)]
    pub fn count_many(&mut self, mode: Mode, added: u8) -> u32 {
        let needed = mode.vertices().unwrap_or(1);
        let waiting = self.count.min(needed - 1);
        let (count, pattern) = match needed {
            _ if mode.is_strip() => ((waiting + added).min(needed), 0xff),
            3 => ((waiting + added) % 3, 0b0100_1001),
            2 => ((waiting + added) % 2, 0b0101_0101),
            _ => (0, 0xff),
        };
        self.count = count;
        pattern << (needed - 1 - waiting) & !(u32::MAX << added)
    }
}
