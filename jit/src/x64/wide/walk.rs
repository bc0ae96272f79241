//! Turns the instructions of one path through a loop into nodes, lane by lane.

use super::accesses::{Access, MOST_STREAMS, Place, Stream};
use super::floats::Floats;
use super::graph::{Binary, Graph, Node, Op, Unary};
use super::integers::Int;
use crate::ir::{Inst, Slot, Test};
use crate::ops::float::{Arithmetic, Division, FloatStatus, Formula, LaneFlag, Shape};
use crate::{Array, FloatOp, Lanes, VectorOp, VectorSlot};
use rustc_hash::FxHashMap;
use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use twinstep_float::SIGN;

/// A vector. An integer has the first two.
type Quad = [Node; 4];

/// A float operation, by its number along a path, and one of its lanes.
pub(super) type Site = (usize, usize);

/// What the paths of one pass have in common.
#[derive(Default)]
pub(super) struct Ground {
    pub graph: Graph,
    /// What a turn finds in each word that the loop changes.
    pub starts: FxHashMap<u16, Node>,
    pub array: Option<Array>,
    pub streams: Vec<Stream>,
    pub accesses: Vec<Access>,
    /// For the loads that belong to no stream: what their indices are based on, and the offsets from that.
    pub gathers: BTreeMap<Node, Range<i32>>,
    /// For each lane that has been loaded, the rows that it came from and which lane it is.
    pub origins: FxHashMap<Node, (Quad, usize)>,
    /// The words of the state that are operands of float operations.
    pub float_words: BTreeSet<u16>,
    /// The products that are often short, and where the others with a detour come from.
    pub often_short: BTreeSet<Site>,
    pub detours: FxHashMap<Node, Site>,
    pub is_careful: bool,
}

impl Ground {
    pub fn start_of(&mut self, word: u16) -> Node {
        match self.starts.get(&word) {
            Some(&node) => node,
            None => self.graph.node(Op::Word(word)),
        }
    }

    /// What the array holds before the loop.
    pub fn load(&mut self, place @ Place { stream, offset }: Place) -> Quad {
        self.accesses.push(Access {
            place,
            is_store: false,
            is_forwarded: false,
        });
        let rows = [0, 1, 2, 3].map(|row| Op::Row {
            stream,
            offset,
            row,
        });
        let rows = rows.map(|row| match self.streams[stream].stride {
            0 => self.graph.node(row),
            _ => self.graph.varying(row),
        });
        self.lanes_of(rows)
    }

    fn lanes_of(&mut self, rows: Quad) -> Quad {
        let lanes = self.graph.transposed(rows);
        self.origins
            .extend((0..4).map(|lane| (lanes[lane], (rows, lane))));
        lanes
    }

    fn gather(&mut self, index: Node, array: Array) -> Quad {
        let (mut base, mut offset) = (index, 0);
        if let Op::Binary(Binary::Add, inner, more) = self.graph.op(index)
            && let Some(more) = self.graph.facts(more).constant()
        {
            (base, offset) = (inner, i32::from(more as i16));
        }
        let [base, index] =
            [base, index].map(|node| self.graph.with(Binary::And, node, array.index_mask.into()));
        let offsets = self.gathers.entry(base).or_insert(offset..offset);
        *offsets = offsets.start.min(offset)..offsets.end.max(offset + 1);
        let bytes = self.graph.unary(Unary::Left(4), index);
        let rows = [0, 1, 2, 3].map(|row| self.graph.node(Op::GatheredRow(bytes, row)));
        self.lanes_of(rows)
    }

    /// The place of an element, unless its index moves unevenly.
    fn place(&mut self, index: Node) -> Option<Place> {
        let (stream, offset) = Stream::of(&self.graph, index)?;
        if !self.streams.contains(&stream) && self.streams.len() < MOST_STREAMS {
            self.streams.push(stream.clone());
        }
        Some(Place {
            stream: self.streams.iter().position(|known| *known == stream)?,
            offset: offset.into(),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub place: Place,
    /// The others keep what they have.
    pub lanes: [Option<Node>; 4],
}

/// What a turn does that keeps to a path.
pub(super) struct Path {
    /// Masks: whether a turn does, and whether the loop goes on after it.
    pub is_taken: Node,
    pub goes_on: Node,
    pub words: BTreeMap<u16, Node>,
    pub stores: Vec<Store>,
    pub objections: BTreeSet<Node>,
    /// See [`Floats::unproven`].
    pub unproven: BTreeSet<Node>,
}

pub(super) struct Walk<'a> {
    ground: &'a mut Ground,
    path: Path,
    /// For a word of current flags, the results that it has yet to be worked out from.
    unflagged: BTreeMap<u16, [Option<Node>; 4]>,
    float_ops: usize,
}

fn words_of(slot: Slot) -> Range<u16> {
    2 * slot.words().start as u16..2 * slot.words().end as u16
}

impl<'a> Walk<'a> {
    /// Gives nothing if the path has something that cannot be done for eight turns at once.
    pub fn along(ground: &'a mut Ground, insts: &[Inst]) -> Option<Path> {
        let always = ground.graph.constant(!0);
        let mut walk = Self {
            ground,
            path: Path {
                is_taken: always,
                goes_on: always,
                words: BTreeMap::new(),
                stores: Vec::new(),
                objections: BTreeSet::new(),
                unproven: BTreeSet::new(),
            },
            unflagged: BTreeMap::new(),
            float_ops: 0,
        };
        let mut values = Vec::with_capacity(insts.len());
        for position in 0..insts.len() {
            let value = walk.step(&insts[position..], &insts[..position], &values)?;
            values.push(value.unwrap_or([always; 4]));
        }
        while let Some((&word, _)) = walk.unflagged.first_key_value() {
            walk.word(word);
        }
        Some(walk.path)
    }

    /// Takes the first instruction of `rest`, and gives its value if it has one.
    fn step(&mut self, rest: &[Inst], earlier: &[Inst], values: &[Quad]) -> Option<Option<Quad>> {
        let quad = |value: crate::Value| values[value.index()];
        let int = |value| -> Int { [quad(value)[0], quad(value)[1]] };
        let widen = |[low, high]: Int| [low, high, low, high];
        let graph = &mut self.ground.graph;
        let mut holds = |Test { condition, a, b }| graph.holds(condition, int(a), int(b));
        Some(Some(match rest[0] {
            Inst::ExitIf(test, _) => {
                let leaves = holds(test)?;
                let stays = graph.not(leaves);
                self.path.is_taken = graph.binary(Binary::And, self.path.is_taken, stays);
                return Some(None);
            }
            Inst::Select(test, then, otherwise) => {
                let holds = holds(test)?;
                widen([0, 1].map(|word| graph.select(holds, int(then)[word], int(otherwise)[word])))
            }
            Inst::Carry(goes_on) => {
                let zero = graph.int(0);
                self.path.goes_on = graph.holds(crate::Condition::NotEqual, int(goes_on), zero)?;
                return Some(None);
            }
            Inst::Int(value) => widen(graph.int(value)),
            Inst::Vector(value) => value.0.map(|lane| graph.constant(lane)),
            Inst::Get(slot) => {
                let words = words_of(slot);
                from_fn(|lane| self.word(words.start + (lane % words.len()) as u16))
            }
            Inst::Set(slot, value) => {
                for (word, node) in words_of(slot).zip(quad(value)) {
                    self.unflagged.remove(&word);
                    self.path.words.insert(word, node);
                }
                return Some(None);
            }
            // A store of some lanes starts with this load, which it does without.
            Inst::GetElement(..) if partial_store(rest, earlier.len()).is_some() => {
                return Some(None);
            }
            Inst::GetElement(array, index) => self.load(array, int(index)[0])?,
            Inst::SetElement(array, index, value) => {
                let start = earlier.len().saturating_sub(2);
                let whole = Vec::from_iter(earlier[start..].iter().chain(&rest[..1]).copied());
                let lanes = partial_store(&whole, start).unwrap_or(Lanes::ALL);
                self.store(array, int(index)[0], chosen(quad(value), lanes))?;
                return Some(None);
            }
            Inst::IntOp(op, a, b) => widen(graph.int_op(op, int(a), int(b))?),
            Inst::Extend(width, signedness, value) => {
                widen(graph.extend(width, signedness, int(value)))
            }
            Inst::VectorOp(op, a, b) => {
                let (a, b) = (quad(a), quad(b));
                let mut lanewise = |op| from_fn(|lane| graph.binary(op, a[lane], b[lane]));
                match op {
                    VectorOp::And => lanewise(Binary::And),
                    VectorOp::Xor => lanewise(Binary::Xor),
                    VectorOp::Blend(lanes) => {
                        from_fn(|lane| [a, b][usize::from(lanes.contains(lane))][lane])
                    }
                    VectorOp::Shuffle32(order) => order.map(|lane| a[usize::from(lane & 3)]),
                    _ => return None,
                }
            }
            Inst::Join(low, high) => [int(low)[0], int(low)[1], int(high)[0], int(high)[1]],
            Inst::Half { value, high } => widen(quad(value).as_chunks().0[usize::from(high)]),
            Inst::SignBits(value) => {
                let mut bits = graph.int(0);
                for (bit, lane) in (0..).zip(quad(value)) {
                    let bit = graph.sign_as_bit(lane, bit);
                    bits[0] = graph.binary(Binary::Or, bits[0], bit);
                }
                widen(bits)
            }
            Inst::Float(op, operands, status) => self.float(op, operands.map(quad), status)?,
            _ => return None,
        }))
    }

    fn word(&mut self, word: u16) -> Node {
        if let Some(results) = self.unflagged.remove(&word) {
            let graph = &mut self.ground.graph;
            let mut flags = graph.constant(0);
            for (lane, result) in (0..).zip(results) {
                let Some(result) = result else { continue };
                let is_zero = graph.with(Binary::EqualFloats, result, 0);
                for (flag, raised) in [(LaneFlag::Zero, is_zero), (LaneFlag::Negative, result)] {
                    let bit = graph.sign_as_bit(raised, flag as u32 + lane);
                    flags = graph.binary(Binary::Or, flags, bit);
                }
            }
            self.path.words.insert(word, flags);
        }
        match self.path.words.get(&word) {
            Some(&node) => node,
            None => self.ground.start_of(word),
        }
    }

    fn load(&mut self, array: Array, index: Node) -> Option<Quad> {
        (*self.ground.array.get_or_insert(array) == array).then_some(())?;
        let Some(place) = self.ground.place(index) else {
            return Some(self.ground.gather(index, array));
        };
        let mut lanes = self.ground.load(place);
        let mut is_stored = [false; 4];
        for store in self.path.stores.iter().filter(|store| store.place == place) {
            lanes = from_fn(|lane| store.lanes[lane].unwrap_or(lanes[lane]));
            is_stored = from_fn(|lane| is_stored[lane] || store.lanes[lane].is_some());
        }
        self.ground.accesses.last_mut()?.is_forwarded = is_stored == [true; 4];
        Some(lanes)
    }

    fn store(&mut self, array: Array, index: Node, mut lanes: [Option<Node>; 4]) -> Option<()> {
        (*self.ground.array.get_or_insert(array) == array).then_some(())?;
        let (place, stores) = (self.ground.place(index)?, &mut self.path.stores);
        self.ground.accesses.push(Access {
            place,
            is_store: true,
            is_forwarded: false,
        });
        // Two stores become one, unless another stream's could come between them.
        let last = stores
            .iter()
            .rposition(|store| store.place == place || store.place.stream != place.stream);
        if let Some(last) = last.filter(|&last| stores[last].place == place) {
            let earlier = stores.remove(last).lanes;
            lanes = from_fn(|lane| lanes[lane].or(earlier[lane]));
        }
        stores.push(Store { place, lanes });
        Some(())
    }

    fn float(&mut self, op: FloatOp, [a, b, c]: [Quad; 3], status: VectorSlot) -> Option<Quad> {
        let lanes = match op {
            FloatOp::Arithmetic(Arithmetic {
                shape: Shape::Scalar,
                ..
            }) => return None,
            FloatOp::Arithmetic(arithmetic) => arithmetic.shape.lanes(),
            FloatOp::Divide(_) => Lanes::FIRST,
            _ => Lanes::ALL,
        };
        let first_word = words_of(Slot::Vector(status)).start;
        if op.uses_status() {
            self.require_settled_flags(first_word);
        }
        let mut result = a;
        self.float_ops += 1;
        for lane in (0..4).filter(|&lane| lanes.contains(lane)) {
            let (operands, site) = ([a[lane], b[lane], c[lane]], (self.float_ops, lane));
            let ground = &mut *self.ground;
            if !matches!(op, FloatOp::FromFixed(_) | FloatOp::ToFixed(_)) {
                ground
                    .float_words
                    .extend(
                        operands
                            .iter()
                            .filter_map(|&node| match ground.graph.op(node) {
                                Op::Word(word) => Some(word),
                                _ => None,
                            }),
                    );
            }
            let mut floats = Floats {
                graph: &mut ground.graph,
                objections: &mut self.path.objections,
                unproven: (!ground.is_careful).then_some(&mut self.path.unproven),
                is_often_short: ground.often_short.contains(&site),
                detour: None,
            };
            result[lane] = floats.apply(op, operands);
            ground
                .detours
                .extend(floats.detour.map(|node| (node, site)));
        }
        if let FloatOp::Arithmetic(_) = op {
            self.unflagged.insert(first_word, chosen(result, lanes));
            (self.path.words).insert(first_word + 1, self.ground.graph.constant(0));
        }
        Some(result)
    }

    /// Then ordinary results change nothing in a status cell but the current flags.
    fn require_settled_flags(&mut self, first_word: u16) {
        let high = [2, 3].map(|word| self.word(first_word + word));
        let graph = &mut self.ground.graph;
        let (mask, settled) = FloatStatus::SETTLED_HIGH_HALF;
        for (word, shift) in high.into_iter().zip([0, 32]) {
            let bits = graph.with(Binary::And, word, (mask >> shift) as u32);
            let is_settled = graph.with(Binary::Equal, bits, (settled >> shift) as u32);
            self.path.objections.insert(graph.not(is_settled));
        }
    }
}

impl Floats<'_> {
    fn apply(&mut self, op: FloatOp, [a, b, c]: [Node; 3]) -> Node {
        match op {
            FloatOp::Arithmetic(Arithmetic { formula, .. }) => {
                let [first, mut second] = match formula {
                    Formula::Multiply => return self.multiply(a, b),
                    Formula::Add | Formula::Subtract => [a, b],
                    Formula::MultiplyAdd | Formula::MultiplySubtract => [c, self.multiply(a, b)],
                };
                if let Formula::Subtract | Formula::MultiplySubtract = formula {
                    second = self.graph.with(Binary::Xor, second, SIGN);
                }
                self.add(first, second)
            }
            FloatOp::Divide(Division::Quotient) => self.divide(a, b),
            FloatOp::Divide(Division::Root) => self.root(b),
            FloatOp::Divide(Division::ReciprocalRoot) => {
                let root = self.root(b);
                self.divide(a, root)
            }
            FloatOp::Minimum => self.extreme(Binary::Min, a, b),
            FloatOp::Maximum => self.extreme(Binary::Max, a, b),
            FloatOp::Equal => self.compare(Binary::EqualFloats, a, b),
            FloatOp::Less => self.compare(Binary::LessFloats, a, b),
            FloatOp::ToFixed(places) => self.float_to_fixed(a, places),
            FloatOp::FromFixed(places) => self.fixed_to_float(a, places),
        }
    }
}

fn chosen(quad: Quad, lanes: Lanes) -> [Option<Node>; 4] {
    from_fn(|lane| lanes.contains(lane).then_some(quad[lane]))
}

/// The lanes that change, if `insts` start by loading an element, blending into it and storing it back. The first of
/// them is at `position` in its block.
fn partial_store(insts: &[Inst], position: usize) -> Option<Lanes> {
    match *insts.first_chunk()? {
        [
            Inst::GetElement(_, loaded),
            Inst::VectorOp(VectorOp::Blend(lanes), old, new),
            Inst::SetElement(_, stored, value),
        ] if loaded == stored
            && [old.index(), value.index()] == [position, position + 1]
            && new != old =>
        {
            Some(lanes)
        }
        _ => None,
    }
}
