//! Where a loop loads and stores. Every turn loads from the array as it was before the first, so turns count only up to
//! the first that would want a store of another.

use super::frame::TURN_NUMBERS;
use super::graph::{Binary, Graph, Node, Op};
use crate::{Array, Vector};
use bytemuck::cast_slice;
use std::ops::Range;

/// Each has a register.
pub(super) const MOST_STREAMS: usize = 7;
/// Accesses of one stream that lie further apart are taken for separate lists.
const WIDEST_GAP: i32 = 24;
/// How many nodes are looked at to understand an index.
const PATIENCE: u32 = 400;

/// An index that moves evenly: multiples of some words of the state, and a stride for each turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Stream {
    pub words: Vec<(u16, i16)>,
    pub stride: i16,
}

impl Stream {
    /// The stream and offset that give the low 16 bits of `index`, if there are any.
    pub fn of(graph: &Graph, index: Node) -> Option<(Self, i16)> {
        let (mut stream, mut offset) = (Self::default(), 0i16);
        let mut waiting = vec![(index, 1i16)];
        for _ in 0..PATIENCE {
            let Some((node, sign)) = waiting.pop() else {
                stream.words.sort_unstable();
                return Some((stream, offset));
            };
            let signed = |value: u32| sign.wrapping_mul(value as i16);
            match graph.op(node) {
                Op::Constant(value) => offset = offset.wrapping_add(signed(value)),
                Op::Word(word) => stream.words.push((word, sign)),
                Op::Binary(Binary::Add, a, b) => waiting.extend([(a, sign), (b, sign)]),
                Op::Binary(Binary::Sub, a, b) => waiting.extend([(a, sign), (b, -sign)]),
                Op::Binary(Binary::And, a, b) if graph.facts(b).ones as u16 == !0 => {
                    waiting.push((a, sign))
                }
                Op::Binary(Binary::Mul, a, b) if graph.op(a) == Op::Cell(TURN_NUMBERS) => {
                    stream.stride = stream
                        .stride
                        .wrapping_add(signed(graph.facts(b).constant()?))
                }
                _ => return None,
            }
        }
        None
    }

    fn start(&self, state: &[Vector]) -> i32 {
        let values: &[u32] = cast_slice(state);
        let terms = self.words.iter();
        terms.fold(0, |sum, &(word, sign)| {
            sum + i32::from(sign) * i32::from(values[usize::from(word)] as u16)
        })
    }
}

/// An element in each turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub stream: usize,
    pub offset: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub place: Place,
    pub is_store: bool,
    /// Whether it is a load that a store of the same turn answers.
    pub is_forwarded: bool,
}

/// Loads, or stores, that lie close together in one stream.
struct Cluster {
    stream: usize,
    is_store: bool,
    offsets: Range<i32>,
}

/// The part of the array that some turns load from, or store to.
#[derive(Clone)]
pub(super) struct Reach {
    pub elements: Range<i32>,
    pub is_store: bool,
}

impl Reach {
    #[inline]
    pub fn meets(&self, other: &Range<i32>) -> bool {
        self.elements.start < other.end && other.start < self.elements.end
    }
}

/// The element that each stream starts at.
pub(super) type Starts = [i32; MOST_STREAMS];

pub(super) struct Accesses {
    pub array: Array,
    pub streams: Vec<Stream>,
    /// In the order of a turn, if the loop has one path.
    list: Vec<Access>,
    is_ordered: bool,
    clusters: Vec<Cluster>,
    /// For each stream, all its offsets.
    offsets: Vec<Range<i32>>,
    /// As many as each stream allows by itself.
    pub most_turns: usize,
}

impl Accesses {
    pub fn new(array: Array, streams: Vec<Stream>, list: Vec<Access>, is_ordered: bool) -> Self {
        let mut sorted = list.clone();
        sorted.sort_by_key(|access| (access.is_store, access.place));
        let clusters = sorted.chunk_by(|one, next| {
            (one.is_store, one.place.stream) == (next.is_store, next.place.stream)
                && next.place.offset - one.place.offset <= WIDEST_GAP
        });
        let clusters = clusters.map(|accesses| Cluster {
            stream: accesses[0].place.stream,
            is_store: accesses[0].is_store,
            offsets: accesses[0].place.offset..accesses[accesses.len() - 1].place.offset + 1,
        });
        let offsets = (0..streams.len()).map(|stream| {
            let own = list.iter().filter(|access| access.place.stream == stream);
            let own = own.map(|access| access.place.offset);
            own.clone().min().unwrap_or(0)..own.max().unwrap_or(0) + 1
        });
        let mut most_turns = usize::MAX;
        for store in list.iter().filter(|access| access.is_store) {
            let stream = store.place.stream;
            for load in list
                .iter()
                .filter(|load| load.place.stream == stream && !load.is_store && !load.is_forwarded)
            {
                let turns = match (
                    store.place.offset - load.place.offset,
                    streams[stream].stride,
                ) {
                    (0, 0) => Some(1),
                    (lead, stride) => turns_to_cover(lead, stride).filter(|&turns| turns != 0),
                };
                most_turns = most_turns.min(turns.unwrap_or(usize::MAX));
            }
        }
        Self {
            array,
            clusters: clusters.collect(),
            offsets: offsets.collect(),
            streams,
            list,
            is_ordered,
            most_turns,
        }
    }

    /// Finds where the streams start, and returns how many turns keep them from wrapping. The rest of the last eight
    /// turns load too, so they must stay within the state.
    pub fn start(&self, state: &[Vector], starts: &mut Starts, mut turns: usize) -> usize {
        let (first, mask) = (
            i32::from(self.array.start.0),
            i32::from(self.array.index_mask),
        );
        for ((stream, offsets), start) in self.streams.iter().zip(&self.offsets).zip(starts) {
            *start = ((stream.start(state) + offsets.start) & mask) - offsets.start;
            let (least, end) = (*start + offsets.start, *start + offsets.end);
            if end > mask + 1 {
                return 0;
            }
            let (room, margin) = match stream.stride {
                0 => continue,
                ..0 => (least, first),
                1.. => (mask + 1 - end, state.len() as i32 - first - (mask + 1)),
            };
            let step = i32::from(stream.stride).abs();
            if room < step * turns as i32 {
                turns = (room / step) as usize + 1;
            }
            if room + margin < step * turns.next_multiple_of(8) as i32 {
                turns &= !7;
            }
        }
        turns
    }

    /// What a cluster reaches in so many turns.
    #[inline]
    fn reach(&self, cluster: &Cluster, starts: &Starts, turns: usize) -> Reach {
        let start = starts[cluster.stream];
        let way = i32::from(self.streams[cluster.stream].stride) * (turns as i32 - 1);
        Reach {
            elements: start + cluster.offsets.start + way.min(0)
                ..start + cluster.offsets.end + way.max(0),
            is_store: cluster.is_store,
        }
    }

    /// The same for each cluster.
    pub fn reaches(&self, starts: &Starts, turns: usize) -> impl Iterator<Item = Reach> {
        (self.clusters.iter()).map(move |cluster| self.reach(cluster, starts, turns))
    }

    /// How many of `turns` the streams allow each other. `reaches` has the clusters' and then those of any other loads.
    pub fn independent_turns(&self, starts: &Starts, reaches: &[Reach], mut turns: usize) -> usize {
        for (stores, stored) in self
            .clusters
            .iter()
            .zip(reaches)
            .filter(|(cluster, _)| cluster.is_store)
        {
            for index in (0..reaches.len()).filter(|&index| reaches[index].meets(&stored.elements))
            {
                let Some(other) = self.clusters.get(index) else {
                    return 0;
                };
                // With one path, stores are made in their order.
                if other.stream == stores.stream || self.is_ordered && other.is_store {
                    continue;
                }
                let strides = [stores, other].map(|cluster| self.streams[cluster.stream].stride);
                if self.is_ordered && strides[0] == strides[1] && strides[0] != 0 {
                    turns = turns.min(self.turns_between(starts, stores.stream, other.stream));
                    continue;
                }
                // Mostly a loop has only loaded one vertex too many.
                while turns > 0
                    && (self.reach(other, starts, turns))
                        .meets(&self.reach(stores, starts, turns).elements)
                {
                    turns -= 1;
                }
            }
        }
        turns
    }

    /// How many turns pass before one stream loads what another of the same stride has stored.
    fn turns_between(&self, starts: &Starts, storing: usize, loading: usize) -> usize {
        let stride = self.streams[storing].stride;
        let elements = |stream: usize, is_store| {
            let own = self.list.iter().enumerate().filter(move |(_, access)| {
                (access.place.stream, access.is_store) == (stream, is_store)
            });
            own.map(move |(order, access)| (order, starts[stream] + access.place.offset))
        };
        let meetings = elements(storing, true).flat_map(|(store_order, stored)| {
            elements(loading, false).filter_map(move |(load_order, loaded)| {
                turns_to_cover(stored - loaded, stride)
                    .filter(|&turns| turns != 0 || store_order < load_order)
            })
        });
        meetings.min().unwrap_or(usize::MAX)
    }
}

/// After how many turns a load gets to a store that is `lead` elements ahead of it, if it ever does.
fn turns_to_cover(lead: i32, stride: i16) -> Option<usize> {
    let turns = lead.checked_div(stride.into())?;
    usize::try_from(turns)
        .ok()
        .filter(|_| turns * i32::from(stride) == lead)
}
