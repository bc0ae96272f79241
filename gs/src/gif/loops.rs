//! A short cut for packed data in which every loop is one vertex, as models are sent: eight
//! primitives are measured at once, and the vertices of those that are dropped are never made.

use std::ops::Range;

use bytemuck::{must_cast, must_cast_mut};

use super::packet::NOTHING;
use crate::lanes::{Doubles, Job, LANE_NUMBERS, LANES, Lanes, Words};
use crate::registers::Mode;
use crate::registers::address::{RGBAQ, ST, UV, XYZ2, XYZF2};
use crate::render::{Batch, MOST_AT_ONCE, Primitive};
use crate::vertices::{PIXEL_AREA, Vertex, Window, doubled_areas, small_doubled_areas};
use crate::{Gs, Quadword, field};

/// Fewer vertices are quicker one at a time, and would not fill the queue.
const FEWEST: usize = 3;
/// The length of the list that most models are sent with: ST, RGBAQ and a position.
const USUAL_LENGTH: usize = 3;
/// ADC's place in the last word of a position.
const SKIP_BIT: u32 = 15;

/// A list of registers that ends in a position, and has at most a colour and one kind of texture
/// coordinates before it.
#[derive(Clone, Copy, Default)]
pub(super) struct VertexList {
    length: usize,
    /// ST or UV, and its place.
    texture: Option<(u8, usize)>,
    colour: Option<usize>,
    has_fog: bool,
}

impl VertexList {
    #[inline(always)]
    pub fn new(descriptors: u64, length: usize) -> Option<Self> {
        let mut list = Self {
            length,
            ..Self::default()
        };
        for place in 0..length {
            match field(descriptors, 4 * place as u32, 4) as u8 {
                register @ (XYZ2 | XYZF2) if place == length - 1 => {
                    list.has_fog = register == XYZF2;
                    return Some(list);
                }
                // After the colour, its Q would belong to the next vertex.
                ST if list.colour.is_some() => break,
                register @ (ST | UV) if list.texture.is_none() => {
                    list.texture = Some((register, place));
                }
                RGBAQ => list.colour = Some(place),
                NOTHING => {}
                _ => break,
            }
        }
        None
    }

    /// Takes the whole loops from `data` and returns the last, or else takes nothing. It leaves the
    /// vertex registers as they were. `q` is that of the latest ST.
    #[inline(always)]
    pub fn kick_all<'a>(
        self,
        gs: &mut Gs,
        q: u32,
        data: &mut &'a [Quadword],
    ) -> Option<&'a [Quadword]> {
        if data.len() < FEWEST * self.length {
            return None;
        }
        let mode = gs.window().mode;
        mode.vertices().filter(|_| !mode.is_fan())?;
        let count = match self.length {
            USUAL_LENGTH => data.len() / USUAL_LENGTH,
            length => data.len() / length,
        };
        let (loops, rest) = data.split_at(count * self.length);
        let set = gs.renderer.instruction_set();
        let kicks = Kicks {
            list: self,
            loops,
            count,
            q,
            gs,
        };
        set.try_run(kicks).then(|| {
            *data = rest;
            &loops[loops.len() - self.length..]
        })
    }
}

/// Turns loops into vertices.
struct Assembler<'a, L> {
    list: VertexList,
    loops: &'a [Quadword],
    /// What brings the position and the texture coordinates into place.
    shifts: L,
    masks: L,
    /// Where the colour and the fog have their bytes.
    bytes: L,
    /// What the registers give to every vertex.
    base: L,
}

impl<'a, L: Lanes> Assembler<'a, L> {
    #[inline(always)]
    fn new(list: VertexList, loops: &'a [Quadword], mode: Mode, mut base: Vertex, q: u32) -> Self {
        const NO_BYTES: u32 = 0x8080_8080;
        let [mut shifts, mut masks, mut bytes] = [[0; LANES], [0; LANES], [NO_BYTES; LANES]];
        let (mut texture_mask, mut q_mask) = (0, 0);
        match list.texture {
            Some((ST, _)) if !mode.uses_uv() => (texture_mask, base.texture) = (u32::MAX, [0; 2]),
            Some((UV, _)) if mode.uses_uv() => (texture_mask, base.texture) = (0x3fff, [0; 2]),
            _ => {}
        }
        if list.colour.is_some() {
            (bytes[3], base.colour, base.q) = (0x0c08_0400, 0, q);
            if matches!(list.texture, Some((ST, _))) {
                (q_mask, base.q) = (u32::MAX, 0);
            }
        }
        if list.has_fog {
            (shifts[2], bytes[7], base.fog) = (4, NO_BYTES << 8 | 12, 0);
        }
        masks[..3].copy_from_slice(&[0xffff, 0xffff, u32::MAX >> (2 * shifts[2])]);
        masks[4..7].copy_from_slice(&[texture_mask, texture_mask, q_mask]);
        Self {
            list,
            loops,
            shifts: L::load(Words(shifts)),
            masks: L::load(Words(masks)),
            bytes: L::load(Words(bytes)),
            base: L::load(must_cast(base)),
        }
    }

    #[inline(always)]
    fn record(&self, batch: &mut Batch, range: Range<usize>) {
        let VertexList { length, .. } = self.list;
        let texture = self.list.texture.unwrap_or_default().1;
        let colour = self.list.colour.unwrap_or(0);
        let fog_shift = L::load(Words([0, 0, 0, 0, 0, 0, 0, 4]));
        let loops = self.loops[range.start * length..range.end * length].chunks_exact(length);
        for (vertex, parts) in batch.add_vertices(range.len()).iter_mut().zip(loops) {
            let position = &must_cast(parts[length - 1]);
            let words = L::load_halves(position, &must_cast(parts[texture]));
            let bytes = L::load_halves(&must_cast(parts[colour]), position);
            let words = (words.shift_right_by(self.shifts) & self.masks) + self.base;
            let bytes = bytes.shift_right_by(fog_shift).pick_bytes(self.bytes);
            // A drawing thread's cache has this memory, and waiting for it would take longer than all the rest.
            (words | bytes).stream(must_cast_mut(vertex));
        }
    }

    /// The words of the positions of eight loops from `first`, or of as many as there are.
    #[inline(always)]
    fn positions(&self, first: usize) -> [L; 4] {
        let (length, mut words) = (self.list.length, [[0; 4]; LANES]);
        let rest = &self.loops[(first + 1) * length - 1..];
        if rest.len() > (LANES - 1) * length {
            for (lane, words) in words.iter_mut().enumerate() {
                *words = must_cast(rest[lane * length]);
            }
            return L::columns(words.each_ref());
        }
        for (lane, words) in words.iter_mut().enumerate() {
            *words = must_cast(rest[(lane * length).min(rest.len() - 1)]);
        }
        L::columns(words.each_ref())
    }
}

struct Kicks<'a> {
    list: VertexList,
    loops: &'a [Quadword],
    count: usize,
    q: u32,
    gs: &'a mut Gs,
}

impl Job for Kicks<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let mode = self.gs.window().mode;
        match (mode.known_as(Mode::TRIANGLE_STRIP), self.list.length) {
            (Some(mode), USUAL_LENGTH) => self.run_as::<L>(mode, USUAL_LENGTH),
            (_, length) => self.run_as::<L>(mode, length),
        }
    }
}

impl Kicks<'_> {
    #[inline(always)]
    fn run_as<L: Lanes>(self, mode: Mode, length: usize) {
        let Self { gs, count, .. } = self;
        let (window, list) = (
            gs.window().clone(),
            VertexList {
                length,
                ..self.list
            },
        );
        let base = gs.vertices.vertex(&window, 0, 0);
        let assembler = Assembler::<L>::new(list, self.loops, mode, base, self.q);
        // In memory, its count would be read back only once the batch's stores had landed.
        let mut queue = gs.vertices.clone();
        let mut trail = Trail::<L>::new(gs.vertices.positions);
        let mut ticks = [Words::default(); MOST_AT_ONCE / LANES];
        for first in (0..count).step_by(MOST_AT_ONCE) {
            let added = MOST_AT_ONCE.min(count - first);
            let batch = gs.renderer.batch();
            let first_vertex = batch.room().0;
            let (mut primitives, mut is_slow) = (0, L::splat(0));
            for (eight, ticks) in ticks[..added.div_ceil(LANES)].iter_mut().enumerate() {
                batch.prepare_primitives(primitives);
                let words = assembler.positions(first + LANES * eight);
                let corners = trail.corners([
                    words[0].masked(0xffff) - L::splat_signed(window.offset[0]),
                    words[1].masked(0xffff) - L::splat_signed(window.offset[1]),
                ]);
                let bounds @ [start, end] = window.bounds(mode, corners);
                let is_drawn =
                    (start[0] - end[0]) & (start[1] - end[1]) & !(words[3] << (31 - SKIP_BIT));
                let counted = LANES.min(added - LANES * eight) as u8;
                let drawn = queue.count_many(mode, counted) & is_drawn.signs();
                if drawn != 0 {
                    let times = Window::ticks(mode, pixel_areas(corners), bounds);
                    is_slow = is_slow | (L::splat(length as u32) - times) & is_drawn;
                    *ticks = times.words();
                    let last =
                        L::load(LANE_NUMBERS) + L::splat((first_vertex + LANES * eight) as u32);
                    let room = batch.room().1[primitives..]
                        .first_chunk_mut()
                        .expect("there is room");
                    primitives += Primitive::write_some(room, drawn, bounds, last);
                }
            }

            // While the pipeline keeps up with the bus, only the last primitive leaves a trace.
            let keeps_up = is_slow.signs() == 0 && gs.clock.is_idle_after(length as u64);
            let first_booked = if keeps_up { primitives.max(1) - 1 } else { 0 };
            let (mut clock, mut carried, mut total) = (gs.clock.clone(), 0, 0);
            for primitive in &batch.room().1[first_booked..primitives] {
                let vertex = (usize::from(primitive.vertices[2]) - first_vertex) % MOST_AT_ONCE;
                let ticks = ticks[vertex / LANES].0[vertex % LANES].into();
                clock.carry(((vertex + 1 - carried) * length) as u64);
                clock.work(ticks);
                (carried, total) = (vertex + 1, total + ticks);
            }
            clock.carry(((added - carried) * length) as u64);
            gs.clock = clock;

            let mut first_needed = added.saturating_sub(3);
            if primitives > 0 {
                gs.prepare_to_draw();
                gs.renderer.same_batch().add_primitives(primitives, total);
                first_needed = 0;
            }
            assembler.record(
                gs.renderer.same_batch(),
                first + first_needed..first + added,
            );
        }
        for (position, index) in queue.positions.iter_mut().zip(count - FEWEST..) {
            let [x, y, ..]: [u32; 4] = must_cast(self.loops[(index + 1) * length - 1]);
            *position = window.position(x, y);
        }
        gs.vertices.take_vertices_of(&queue);
    }
}

/// The positions two places back and one place back, of which the first lanes are next needed.
struct Trail<L>([[L; 2]; 2]);

impl<L: Lanes> Trail<L> {
    #[inline(always)]
    fn new([_, second, third]: [[i32; 2]; 3]) -> Self {
        let [x, y] = [L::splat_signed(third[0]), L::splat_signed(third[1])];
        let earlier = [
            L::first(1).choose_bytes(L::splat_signed(second[0]), x),
            L::first(1).choose_bytes(L::splat_signed(second[1]), y),
        ];
        Self([earlier, [x, y]])
    }

    /// The corners that end in each of the next eight positions.
    #[inline(always)]
    fn corners(&mut self, last: [L; 2]) -> [[L; 2]; 3] {
        let mut corners = [last; 3];
        for (corner, earlier) in self.0.iter_mut().enumerate() {
            for axis in 0..2 {
                let moved = last[axis].rotate(2 - corner as u32);
                corners[corner][axis] = L::first(2 - corner).choose_bytes(earlier[axis], moved);
                earlier[axis] = moved;
            }
        }
        corners
    }
}

/// The triangles' areas in whole pixels.
#[inline(always)]
fn pixel_areas<L: Lanes>(corners: [[L; 2]; 3]) -> L {
    let (areas, sides) = small_doubled_areas(corners);
    if sides.exceeds(L::splat(i16::MAX as u32)).is_zero() {
        return areas.abs() >> PIXEL_AREA.ilog2();
    }
    let pixels = doubled_areas(corners) * Doubles::splat(1.0 / f64::from(PIXEL_AREA));
    pixels.to_lanes().abs()
}
