//! A stretch of recorded work.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref, must_cast_slice};

use super::pile::Pile;
use crate::display::{Display, Picture};
use crate::lanes::{LANES, Lanes};
use crate::memory::clut::ClutLoad;
use crate::memory::transfer::{Area, LocalCopy};
use crate::rectangle::Rectangle;
use crate::registers::DrawRegisters;
use crate::vertices::{Corners, Vertex};

/// A batch is handed over at this weight. One unit is roughly the host's time for eight pixels.
const FULL_WEIGHT: u64 = 1 << 18;
/// Below this, waking a thread takes longer than the work.
pub(super) const SHARING_WEIGHT: u64 = 1 << 13;
/// These also bound the size of a batch.
const VERTEX_WEIGHT: u64 = 8;
const PRIMITIVE_WEIGHT: u64 = 16;
const COMMAND_WEIGHT: u64 = 64;
const _: () = assert!(FULL_WEIGHT / VERTEX_WEIGHT + (2 * MOST_AT_ONCE as u64) < u16::MAX as u64);

/// A batch that is not full has room for so many more vertices.
pub(crate) const MOST_AT_ONCE: usize = 128;

pub(super) type Receiver = Box<dyn FnOnce(Picture) + Send + Sync>;

/// Anything but a primitive.
pub(crate) enum Command {
    SetRegisters(DrawRegisters),
    LoadClut(ClutLoad),
    StartUpload(Area),
    /// A range of the batch's bytes.
    Upload(Range<usize>),
    Copy(LocalCopy),
}

/// A primitive. One with fewer than three vertices has them last.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Primitive {
    /// The pixels that it may touch.
    pub bounds: Rectangle,
    pub vertices: [u16; 3],
    padding: u16,
}

impl Primitive {
    /// Eight, as their four words: left and top, right and bottom, two vertices, and the last.
    #[inline(always)]
    pub fn columns<L: Lanes>(eight: &[Self; LANES]) -> [L; 4] {
        L::columns(must_cast_ref::<_, [[u32; 4]; LANES]>(eight).each_ref())
    }

    /// Writes those of eight that have a bit in `drawn` one after another, and returns how many. Each
    /// has the vertex `last` and the two before it.
    #[inline(always)]
    pub fn write_some<L: Lanes>(
        room: &mut [Self; LANES],
        drawn: u32,
        [start, end]: [[L; 2]; 2],
        last: L,
    ) -> usize {
        let records = L::records([
            start[0].paired_with(start[1]),
            end[0].paired_with(end[1]),
            (last - L::splat(2)).paired_with(last - L::splat(1)),
            last,
        ]);
        for (lane, record) in records.iter().enumerate() {
            room[(drawn & !(u32::MAX << lane)).count_ones() as usize] = must_cast(*record);
        }
        drawn.count_ones() as usize
    }
}

pub(crate) struct Batch {
    vertices: Pile<Vertex>,
    /// The vertices that the next primitive may share.
    latest: [u32; 3],
    pub(super) primitives: Pile<Primitive>,
    /// Each with the number of primitives before it.
    pub(super) commands: Vec<(usize, Command)>,
    pub bytes: Vec<u8>,
    /// Who wants the picture at its end.
    pub(super) viewer: Option<(Display, Receiver)>,
    weight: u64,
}

impl Default for Batch {
    fn default() -> Self {
        let mut batch = Self {
            vertices: Pile::default(),
            latest: [0, 1, 2],
            primitives: Pile::default(),
            commands: Vec::new(),
            bytes: Vec::new(),
            viewer: None,
            weight: 0,
        };
        batch.restart(Default::default());
        batch
    }
}

impl Batch {
    /// Adds a vertex to the latest, in place of the oldest or, in a fan, of the second.
    #[inline(always)]
    pub fn vertex(&mut self, vertex: Vertex, keeps_first: bool) {
        let [first, second, third] = self.latest;
        self.latest = [
            if keeps_first { first } else { second },
            third,
            self.vertices.len() as u32,
        ];
        self.vertices.push(vertex);
        self.weight += VERTEX_WEIGHT;
    }

    /// Adds the primitive of the latest vertices.
    #[inline(always)]
    pub fn draw(&mut self, bounds: Rectangle, ticks: u64) {
        let [a, b, c] = self.latest;
        self.primitives.push(Primitive {
            bounds,
            vertices: [a as u16, b as u16, c as u16],
            padding: 0,
        });
        self.weight += PRIMITIVE_WEIGHT + ticks;
    }

    /// Adds `count` vertices, of anything but a fan, for the caller to fill in.
    #[inline(always)]
    pub fn add_vertices(&mut self, count: usize) -> &mut [Vertex] {
        let end = (self.vertices.len() + count) as u32;
        self.latest = [end - 3, end - 2, end - 1];
        self.weight += VERTEX_WEIGHT * count as u64;
        self.vertices.add(count)
    }

    /// The number that the next vertex will have, and the places of the next primitives.
    #[inline(always)]
    pub fn room(&mut self) -> (usize, &mut [Primitive; MOST_AT_ONCE + LANES]) {
        (self.vertices.len(), self.primitives.room())
    }

    /// Tells of eight primitives to come, after so many others.
    #[inline(always)]
    pub fn prepare_primitives(&self, earlier: usize) {
        self.primitives.prepare(earlier..earlier + LANES);
    }

    /// Adds primitives that have been written into its [`room`](Self::room).
    #[inline(always)]
    pub fn add_primitives(&mut self, count: usize, ticks: u64) {
        self.primitives.add(count);
        self.weight += PRIMITIVE_WEIGHT * count as u64 + ticks;
    }

    /// The first four words of eight vertices, or the last four.
    #[inline(always)]
    pub(super) fn columns<L: Lanes>(&self, vertices: L, half: u32) -> [L; 4] {
        (vertices + vertices + L::splat(half)).gather(must_cast_slice(&self.vertices))
    }

    #[inline(always)]
    pub(super) fn corners(&self, Primitive { vertices, .. }: &Primitive) -> Corners<'_> {
        let [a, b, c] = *vertices;
        [
            &self.vertices[usize::from(a)],
            &self.vertices[usize::from(b)],
            &self.vertices[usize::from(c)],
        ]
    }

    /// The vertices that the next primitive may share.
    pub fn latest(&self) -> [Vertex; 3] {
        (self.latest).map(|index| self.vertices[index as usize])
    }

    /// Empties it, but for the vertices that the next primitive may share.
    pub fn restart(&mut self, latest: [Vertex; 3]) {
        self.vertices.clear();
        self.vertices.add(3).copy_from_slice(&latest);
        self.primitives.clear();
        self.commands.clear();
        self.bytes.clear();
        (self.latest, self.weight) = ([0, 1, 2], 0);
    }

    pub fn command(&mut self, command: Command, ticks: u64) {
        self.commands.push((self.primitives.len(), command));
        self.weight += COMMAND_WEIGHT + ticks;
    }

    pub fn upload(&mut self, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        self.weight += bytes.len() as u64 / 2;
        match self.commands.last_mut() {
            Some((position, Command::Upload(range))) if *position == self.primitives.len() => {
                range.end = self.bytes.len();
            }
            _ => self.command(Command::Upload(start..self.bytes.len()), 0),
        }
    }

    /// The pixels that some primitives may touch.
    pub fn bounds_of(&self, primitives: Range<usize>) -> Rectangle {
        Rectangle::around(
            self.primitives[primitives]
                .iter()
                .map(|primitive| primitive.bounds),
        )
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.weight >= FULL_WEIGHT
    }

    pub fn is_worth_sharing(&self) -> bool {
        self.weight >= SHARING_WEIGHT
    }
}
