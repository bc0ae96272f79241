//! Computations on eight words at once, one for each turn. Equal computations are one node.

use super::facts::Facts;
use rustc_hash::FxHashMap;

/// It comes after its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Node(pub u32);

impl Node {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The host's instructions with two operands. Floats are rounded toward zero, and a comparison gives a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    And,
    /// `!a & b`.
    NotAnd,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Min,
    Max,
    Equal,
    EqualBytes,
    Greater,
    GreaterHalfwords,
    ShiftLeftBy,
    ShiftRightBy,
    /// `a` where `b` is positive, and zero where it is zero.
    UnlessZero,
    AddFloats,
    MulFloats,
    DivideFloats,
    EqualFloats,
    UnequalFloats,
    LessFloats,
    /// The lanes of `b` that `a` names.
    Permute,
    /// `a`, with the first lane of `b`.
    WithFirst,
    LowWords,
    HighWords,
    LowHalves,
    HighHalves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unary {
    Magnitude,
    Root,
    ToFloat,
    ToInteger,
    Left(u8),
    Right(u8),
    RightSigned(u8),
}

/// A table of bits in the model of the console's floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Reciprocals,
    Roots,
}

/// A function of that model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Model {
    /// Gives a mask.
    LosesCarry,
    /// Gives 1 or 0.
    QuotientRoundsUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u32),
    /// A word of the state before the first turn.
    Word(u16),
    /// A cell of the frame.
    Cell(usize),
    /// What the turn before these eight left in a word.
    Previous(u16),
    /// The same, as a guess at what each of the eight starts with.
    Guess(u16),
    /// An element of the array for turn `row`, and beside it that for four turns later.
    Row {
        stream: usize,
        offset: i32,
        row: u8,
    },
    /// The same, at distances in bytes that each turn has computed.
    GatheredRow(Node, u8),
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    /// The first where the third is not negative, and else the second.
    Select([Node; 3]),
    /// `a * b - c`, rounded once.
    MultiplySubtract([Node; 3]),
    /// A product, its two factors, and two masks. It is the console's already unless both masks are negative in a lane.
    Corrected([Node; 5]),
    /// The 32-bit words of a table.
    Lookup(Table, Node),
    Call(Model, [Node; 2]),
}

impl Op {
    pub fn operands(&self) -> impl Iterator<Item = Node> + use<> {
        let (nodes, count) = match *self {
            Self::GatheredRow(a, _) | Self::Unary(_, a) | Self::Lookup(_, a) => ([a; 5], 1),
            Self::Binary(_, a, b) | Self::Call(_, [a, b]) => ([a, b, b, b, b], 2),
            Self::Select([a, b, c]) | Self::MultiplySubtract([a, b, c]) => ([a, b, c, c, c], 3),
            Self::Corrected(nodes) => (nodes, 5),
            _ => ([Node(0); 5], 0),
        };
        nodes.into_iter().take(count)
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub ops: Vec<Op>,
    pub facts: Vec<Facts>,
    numbers: FxHashMap<Op, Node>,
}

impl Graph {
    pub fn op(&self, node: Node) -> Op {
        self.ops[node.index()]
    }

    pub fn facts(&self, node: Node) -> Facts {
        self.facts[node.index()]
    }

    pub fn facts_mut(&mut self, node: Node) -> &mut Facts {
        &mut self.facts[node.index()]
    }

    pub fn node(&mut self, op: Op) -> Node {
        if let Some(&node) = self.numbers.get(&op) {
            return node;
        }
        let facts = Facts::derive(op, |node| self.facts(node));
        if let Some(value) = facts.constant().filter(|&value| op != Op::Constant(value)) {
            return self.constant(value);
        }
        let node = Node(self.ops.len() as u32);
        self.ops.push(op);
        self.facts.push(facts);
        self.numbers.insert(op, node);
        node
    }

    /// A node without operands that differs from one eight turns to the next.
    pub fn varying(&mut self, op: Op) -> Node {
        let node = self.node(op);
        self.facts_mut(node).varies = true;
        node
    }

    pub fn constant(&mut self, value: u32) -> Node {
        self.node(Op::Constant(value))
    }

    pub fn unary(&mut self, op: Unary, a: Node) -> Node {
        match op {
            Unary::Left(0) | Unary::Right(0) => a,
            Unary::Left(32..) | Unary::Right(32..) => self.constant(0),
            Unary::RightSigned(_) if self.facts(a).is_mask => a,
            _ => self.node(Op::Unary(op, a)),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Node, b: Node) -> Node {
        let (left, right) = (self.facts(a), self.facts(b));
        match op {
            Binary::And if left.zeros | right.ones == !0 => a,
            Binary::And if right.zeros | left.ones == !0 => b,
            Binary::Or | Binary::Xor | Binary::Add | Binary::Sub if right.zeros == !0 => a,
            Binary::Or | Binary::Xor | Binary::Add if left.zeros == !0 => b,
            Binary::Equal if a == b => self.constant(!0),
            _ => self.node(Op::Binary(op, a, b)),
        }
    }

    pub fn with(&mut self, op: Binary, a: Node, constant: u32) -> Node {
        let b = self.constant(constant);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, mask: Node) -> Node {
        match self.op(mask) {
            Op::Binary(Binary::Xor, inner, all) if self.facts(all).ones == !0 => inner,
            _ => self.with(Binary::Xor, mask, !0),
        }
    }

    /// `then` where `condition` is negative.
    pub fn select(&mut self, condition: Node, then: Node, otherwise: Node) -> Node {
        match self.facts(condition).sign() {
            _ if then == otherwise => then,
            Some(0) => otherwise,
            Some(_) => then,
            None => self.node(Op::Select([otherwise, then, condition])),
        }
    }

    /// `bit`, where `value` is negative.
    pub fn sign_as_bit(&mut self, value: Node, bit: u32) -> Node {
        let mask = self.unary(Unary::RightSigned(31), value);
        self.with(Binary::And, mask, 1 << bit)
    }

    /// Turns the four lanes of eight vectors into [rows](Op::Row), and back.
    pub fn transposed(&mut self, [a, b, c, d]: [Node; 4]) -> [Node; 4] {
        let words = [Binary::LowWords, Binary::HighWords]
            .map(|op| [self.binary(op, a, b), self.binary(op, c, d)]);
        std::array::from_fn(|index| {
            let [first, second] = words[index / 2];
            let op = [Binary::LowHalves, Binary::HighHalves][index % 2];
            self.binary(op, first, second)
        })
    }

    /// The nodes that are marked, in their order.
    pub fn nodes_in<'a>(&self, marks: &'a [bool]) -> impl Iterator<Item = Node> + use<'a> {
        (0..self.ops.len() as u32)
            .map(Node)
            .filter(|node| marks[node.index()])
    }

    /// For each node, whether one of `roots` needs it.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Node>) -> Vec<bool> {
        let mut is_needed = vec![false; self.ops.len()];
        for root in roots {
            is_needed[root.index()] = true;
        }
        for (index, op) in self.ops.iter().enumerate().rev() {
            if is_needed[index] {
                op.operands()
                    .for_each(|node| is_needed[node.index()] = true);
            }
        }
        is_needed
    }
}
