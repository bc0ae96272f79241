//! The intermediate representation.
//!
//! A region is a graph of blocks. Within a block each instruction defines the [`Value`] of its own index; between
//! blocks, data flows only through the slots of the guest's state. [`Region::verify`] holds the other rules.

use crate::{
    Array, Condition, FloatOp, IntOp, IntSlot, Lanes, Signedness, Vector, VectorOp, VectorSlot,
    Width,
};
use std::ops::{Index, IndexMut};

/// The result of an instruction in the block that is being recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub(crate) u32);

/// A block of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId(pub(crate) u32);

/// The front end's name for a point in the guest's program at which compiled code may stop or call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point(pub u32);

/// A number that compiled code adds to, for a profiler. See [`crate::GuestMemory::take_counter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter(pub u32);

impl Counter {
    /// How many there are.
    pub const LIMIT: u32 = 1 << 23;
}

/// Time that may pass, depending on what has gone before. Places in the state are offsets in bytes, and no slot may
/// name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Stall {
    /// Brings a line, by its number in memory, into the instruction cache.
    Fetch { line: u32 },
    /// [`crate::Predictor::observe`]. `is_usual` says that the branch nearly always goes this way.
    Branch {
        predictor: u32,
        taken: bool,
        is_usual: bool,
    },
    /// [`crate::BusyUnit::wait`], by an instruction that may start `early` cycles before the unit is done.
    Wait { unit: u32, results: u32, early: u32 },
    /// The same, where its results are known to be pending.
    Finish { unit: u32, early: u32 },
    /// The same, where it is also known how many cycles the wait takes.
    FinishAfter { unit: u32, cycles: u32 },
    /// [`crate::BusyUnit::occupy`], for `cycles` from now.
    Occupy {
        unit: u32,
        results: u32,
        cycles: u32,
    },
}

/// Guest time and work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Elapsed {
    /// Processor cycles.
    pub cycles: u32,
    /// Completed instructions.
    pub instructions: u32,
}

impl Value {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    /// Where a region is entered. Nothing may jump to it.
    pub const ENTRY: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Int(IntSlot),
    Vector(VectorSlot),
}

impl Slot {
    /// Slots must lie within this many 64-bit words.
    pub const WORDS: usize = 512;

    pub fn offset(self) -> usize {
        self.words().start * 8
    }

    pub fn words(self) -> std::ops::Range<usize> {
        match self {
            Self::Int(IntSlot(word)) => word.into()..usize::from(word) + 1,
            Self::Vector(VectorSlot(cell)) => usize::from(cell) * 2..usize::from(cell) * 2 + 2,
        }
    }

    /// The slots of the other kind that share bits with this one.
    pub fn overlapping(self) -> impl Iterator<Item = Self> {
        let slots = match self {
            Self::Int(IntSlot(word)) => [Some(Self::Vector(VectorSlot(word / 2))), None],
            Self::Vector(cell) => [cell.low(), cell.high()].map(|half| Some(Self::Int(half))),
        };
        slots.into_iter().flatten()
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Test {
    pub condition: Condition,
    pub a: Value,
    pub b: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Datum {
    Int(Width, Signedness),
    /// The first of a vector. A load clears the others.
    Lane,
    Vector,
}

impl Datum {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Int(width, _) => width.bytes(),
            Self::Lane => 4,
            Self::Vector => 16,
        }
    }
}

/// Memory at the low 32 bits of `base + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub datum: Datum,
    pub base: Value,
    pub offset: i32,
    /// Where to stop if the host will not let compiled code make the access.
    pub exit: Point,
    /// Where to add its stall.
    pub counter: Option<Counter>,
    pub logging: crate::Logging,
    /// Whether only some of the datum's bytes count.
    pub is_partial: bool,
}

/// What is known about the operands of arithmetic, and spares it some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shortcuts {
    /// Whether `b` has nothing in the low half of any lane, as 1.0 has.
    pub is_b_plain: bool,
    /// Whether the two numbers that are added cannot be negative.
    pub adds_magnitudes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inst {
    Nop,
    Int(u64),
    Vector(Vector),
    Get(Slot),
    Set(Slot, Value),
    GetElement(Array, Value),
    SetElement(Array, Value, Value),
    IntOp(IntOp, Value, Value),
    Extend(Width, Signedness, Value),
    Select(Test, Value, Value),
    VectorOp(VectorOp, Value, Value),
    Join(Value, Value),
    Half {
        value: Value,
        high: bool,
    },
    SignBits(Value),
    Float(FloatOp, [Value; 3], VectorSlot),
    Load(Access),
    Store(Access, Value),
    /// Stores those bits of a value that are set in a mask.
    StorePart(Access, Value, Value),
    Prefetch(Value),
    Advance(Elapsed),
    Stall(Stall, Option<Counter>),
    Count(Counter),
    ExitIf(Test, Point),
    ExitIfDue(Point),
    ExitIfPending {
        unit: u32,
        results: u32,
        point: Point,
    },
    Carry(Value),
    Carried,
    Note(Option<std::num::NonZeroU32>, [Value; 2], Point),
    Perform(Point),
    Call {
        target: Value,
        return_to: u32,
    },
    Entry(u32),
}

/// What an instruction does besides giving a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    None,
    Some,
    /// The whole state may be looked at.
    MayExit,
    /// The whole state may be looked at and changed, and no value survives.
    Barrier,
}

impl Inst {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Nop
            | Self::Int(_)
            | Self::Vector(_)
            | Self::Get(_)
            | Self::GetElement(..)
            | Self::IntOp(..)
            | Self::Extend(..)
            | Self::Select(..)
            | Self::VectorOp(..)
            | Self::Join(..)
            | Self::Half { .. }
            | Self::SignBits(_)
            | Self::Carried => Effect::None,
            Self::Float(op, ..) if !op.uses_status() => Effect::None,
            Self::Float(..)
            | Self::Set(..)
            | Self::SetElement(..)
            | Self::Advance(_)
            | Self::Carry(_)
            | Self::Prefetch(_)
            | Self::Stall(..)
            | Self::Count(_) => Effect::Some,
            Self::Load(_)
            | Self::Store(..)
            | Self::StorePart(..)
            | Self::ExitIf(..)
            | Self::ExitIfDue(_)
            | Self::ExitIfPending { .. }
            | Self::Note(..) => Effect::MayExit,
            Self::Perform(_) | Self::Call { .. } | Self::Entry(_) => Effect::Barrier,
        }
    }

    /// Whether the instruction counts when distances are measured.
    pub fn is_work(&self) -> bool {
        !matches!(
            self,
            Self::Nop
                | Self::Int(_)
                | Self::Vector(_)
                | Self::Advance(_)
                | Self::Stall(..)
                | Self::Count(_)
        )
    }

    /// The cell that the instruction reads and writes in place.
    pub fn status_cell(&self) -> Option<Slot> {
        match *self {
            Self::Float(op, _, status) if op.uses_status() => Some(Slot::Vector(status)),
            _ => None,
        }
    }

    /// What a blend takes these lanes from, if it takes them all from one side.
    pub fn source_of(&self, lanes: Lanes) -> Option<Value> {
        match *self {
            Self::VectorOp(VectorOp::Blend(taken), _, b) if lanes.0 & !taken.0 == 0 => Some(b),
            Self::VectorOp(VectorOp::Blend(taken), a, _) if lanes.0 & taken.0 == 0 => Some(a),
            _ => None,
        }
    }

    pub fn visit_operands(&mut self, visit: impl FnMut(&mut Value)) {
        match self {
            Self::Nop
            | Self::Int(_)
            | Self::Vector(_)
            | Self::Get(_)
            | Self::Advance(_)
            | Self::ExitIfDue(_)
            | Self::ExitIfPending { .. }
            | Self::Carried
            | Self::Perform(_)
            | Self::Stall(..)
            | Self::Count(_)
            | Self::Entry(_) => {}
            Self::Set(_, a)
            | Self::GetElement(_, a)
            | Self::Extend(_, _, a)
            | Self::Half { value: a, .. }
            | Self::SignBits(a)
            | Self::Load(Access { base: a, .. })
            | Self::Carry(a)
            | Self::Prefetch(a)
            | Self::Call { target: a, .. } => [a].into_iter().for_each(visit),
            Self::IntOp(_, a, b)
            | Self::SetElement(_, a, b)
            | Self::VectorOp(_, a, b)
            | Self::Join(a, b)
            | Self::Store(Access { base: a, .. }, b)
            | Self::ExitIf(Test { a, b, .. }, _)
            | Self::Note(_, [a, b], _) => [a, b].into_iter().for_each(visit),
            Self::Select(Test { a, b, .. }, c, d) => [a, b, c, d].into_iter().for_each(visit),
            Self::StorePart(Access { base, .. }, a, b) => [base, a, b].into_iter().for_each(visit),
            Self::Float(_, operands, _) => operands.iter_mut().for_each(visit),
        }
    }

    pub fn for_each_operand(mut self, mut visit: impl FnMut(Value)) {
        self.visit_operands(|value| visit(*value));
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    /// The block has not been recorded yet, or cannot be reached.
    Missing,
    Jump(BlockId),
    /// To the first block if the test holds, which is expected with this probability.
    Branch(Test, [BlockId; 2], f32),
    Exit(Point),
    Goto(Value),
    Pause(Value),
    Return(Value),
}

impl End {
    /// The successors, each with its probability.
    pub fn edges(self) -> impl Iterator<Item = (BlockId, f32)> {
        let edges = match self {
            Self::Jump(target) => [Some((target, 1.0)), None],
            Self::Branch(_, [then, otherwise], odds) => {
                [Some((then, odds)), Some((otherwise, 1.0 - odds))]
            }
            _ => [None, None],
        };
        edges.into_iter().flatten()
    }

    pub fn successors(self) -> impl Iterator<Item = BlockId> {
        self.edges().map(|(target, _)| target)
    }

    pub fn visit_operands(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Self::Branch(test, ..) => [&mut test.a, &mut test.b].into_iter().for_each(visit),
            Self::Goto(target) | Self::Pause(target) | Self::Return(target) => visit(target),
            Self::Missing | Self::Jump(_) | Self::Exit(_) => {}
        }
    }

    pub fn for_each_operand(mut self, mut visit: impl FnMut(Value)) {
        self.visit_operands(|value| visit(*value));
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub insts: Vec<Inst>,
    pub end: End,
}

impl Default for Block {
    fn default() -> Self {
        Self {
            insts: Vec::new(),
            end: End::Missing,
        }
    }
}

/// One `T` for each block.
#[derive(Clone, Debug)]
pub(crate) struct PerBlock<T>(pub Vec<T>);

impl<T> PerBlock<T> {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<T> {
        (0..self.0.len() as u32).map(BlockId)
    }

    /// A table of the same size.
    pub fn filled<U: Clone>(&self, value: U) -> PerBlock<U> {
        PerBlock(vec![value; self.0.len()])
    }
}

impl<T> Index<BlockId> for PerBlock<T> {
    type Output = T;

    fn index(&self, block: BlockId) -> &T {
        &self.0[block.index()]
    }
}

impl<T> IndexMut<BlockId> for PerBlock<T> {
    fn index_mut(&mut self, block: BlockId) -> &mut T {
        &mut self.0[block.index()]
    }
}

/// A piece of a guest program, ready to compile.
#[derive(Clone, Debug)]
pub struct Region {
    pub(crate) blocks: PerBlock<Block>,
}

impl Region {
    /// Whether the first blocks of two regions have the same instructions.
    pub fn starts_like(&self, other: &Self) -> bool {
        self.blocks[BlockId::ENTRY].insts == other.blocks[BlockId::ENTRY].insts
    }

    pub(crate) fn predecessor_counts(&self) -> PerBlock<u32> {
        let mut counts = self.blocks.filled(0);
        for target in self
            .blocks
            .0
            .iter()
            .flat_map(|block| block.end.successors())
        {
            counts[target] += 1;
        }
        counts
    }

    /// Panics unless the region keeps the rules that the passes and the back end rely on.
    pub(crate) fn verify(&self) {
        let predecessors = self.predecessor_counts();
        assert_eq!(
            predecessors[BlockId::ENTRY],
            0,
            "the first block is entered only from outside"
        );
        for id in self.blocks.ids() {
            let Block { insts, end } = &self.blocks[id];
            let mut oldest = 0;
            let check = |value: Value, oldest, position| {
                assert!(
                    (oldest..position).contains(&value.index()),
                    "a value is used out of its scope"
                );
            };
            for (position, inst) in insts.iter().enumerate() {
                inst.for_each_operand(|value| check(value, oldest, position));
                if inst.effect() == Effect::Barrier {
                    oldest = position + 1;
                }
            }
            end.for_each_operand(|value| check(value, oldest, insts.len()));
            assert!(
                *end != End::Missing || predecessors[id] == 0,
                "a block has no end"
            );
            if let End::Branch(_, targets, _) = end {
                assert!(
                    targets.iter().all(|&target| predecessors[target] == 1),
                    "a branch shares its target"
                );
            }
        }
    }
}
