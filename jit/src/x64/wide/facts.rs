//! What is known about a node in every turn that counts.

use super::graph::{Binary, Node, Op, Unary};
use twinstep_float::{MAX, SIGN};

pub(super) const EXPONENT: u32 = 0x7f80_0000;
pub(super) const FRACTION: u32 = 0x007f_ffff;
pub(super) const FRACTION_BITS: i32 = 23;
pub(super) const BIAS: i32 = 127;
/// A second factor with nothing here loses no carry, and a first one makes every product in doubt short.
pub(super) const LOW_HALF: u32 = 0xffff;

/// The exponents that a float has unless it is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub least: i32,
    pub most: i32,
    /// It is a multiple of two to this power, which bounds what is left of a difference.
    pub unit: i32,
    pub may_be_zero: bool,
}

impl Span {
    pub const ZERO: Self = Self::new(BIAS, -BIAS, true);

    pub const fn new(least: i32, most: i32, may_be_zero: bool) -> Self {
        Self {
            least,
            most,
            unit: least - FRACTION_BITS,
            may_be_zero,
        }
    }

    /// That of one float, unless the host would not take it for a number.
    pub fn of(bits: u32) -> Option<Self> {
        let exponent = ((bits & EXPONENT) >> FRACTION_BITS) as i32 - BIAS;
        match bits & EXPONENT {
            0 => Some(Self::ZERO),
            EXPONENT => None,
            _ => Some(Self::new(exponent, exponent, false)),
        }
    }

    pub fn is_zero(self) -> bool {
        self.least > self.most
    }

    /// Whether all of `other`'s exponents are among these.
    pub fn holds(self, other: Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    /// What is left of it if nothing has overflowed or underflowed.
    pub fn among_normal_numbers(self) -> Self {
        if self.is_zero() {
            return self;
        }
        let [least, most] = [self.least, self.most].map(|exponent| exponent.clamp(1 - BIAS, BIAS));
        Self {
            least,
            most,
            unit: self.unit.clamp(least - FRACTION_BITS, least),
            ..self
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            unit: self.unit.min(other.unit),
            may_be_zero: self.may_be_zero || other.may_be_zero,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// The bits that are certainly clear, and certainly set.
    pub zeros: u32,
    pub ones: u32,
    /// Whether all its bits are alike.
    pub is_mask: bool,
    pub span: Option<Span>,
    /// Whether it has to be computed again for each eight turns.
    pub varies: bool,
    /// The bits that may depend on a [guess](Op::Guess).
    pub guessed: u32,
}

impl Facts {
    pub fn constant(self) -> Option<u32> {
        (self.zeros | self.ones == !0).then_some(self.ones)
    }

    /// The sign bit, if it is known.
    pub fn sign(self) -> Option<u32> {
        ((self.zeros | self.ones) & SIGN != 0).then_some(self.ones & SIGN)
    }

    pub fn set_sign(&mut self, sign: Option<u32>) {
        self.zeros |= sign.map_or(0, |sign| sign ^ SIGN);
        self.ones |= sign.unwrap_or(0);
    }

    pub fn lacks(self, bits: u32) -> bool {
        self.zeros & bits == bits
    }

    pub fn derive(op: Op, facts_of: impl Fn(Node) -> Self) -> Self {
        let mut facts = Self::default();
        for operand in op.operands().map(&facts_of) {
            facts.varies |= operand.varies;
            facts.guessed |= if operand.guessed == 0 { 0 } else { !0 };
        }
        match op {
            Op::Constant(value) => {
                (facts.zeros, facts.ones, facts.span) = (!value, value, Span::of(value));
                facts.is_mask = matches!(value, 0 | u32::MAX);
            }
            Op::Guess(_) => facts.guessed = !0,
            Op::Unary(op, a) => facts.follow_unary(op, facts_of(a)),
            Op::Binary(op, a, b) => facts.follow_binary(op, facts_of(a), facts_of(b)),
            _ => {}
        }
        facts.guessed &= !(facts.zeros | facts.ones);
        facts
    }

    fn follow_unary(&mut self, op: Unary, a: Self) {
        let shift = |bits: u32| match op {
            Unary::Left(count) => Some(bits << count),
            Unary::Right(count) => Some(bits >> count),
            Unary::RightSigned(count) => Some((bits as i32 >> count) as u32),
            _ => None,
        };
        if let [Some(possible), Some(ones), Some(guessed)] =
            [!a.zeros, a.ones, a.guessed].map(shift)
        {
            (self.zeros, self.ones, self.guessed) = (!possible, ones, guessed);
            self.is_mask = op == Unary::RightSigned(31);
        }
    }

    fn follow_binary(&mut self, op: Binary, a: Self, b: Self) {
        use Binary::*;
        let constants = a.constant().zip(b.constant());
        let exactly = |value: u32| (!value, value);
        let truth = |holds: bool| exactly(u32::from(holds).wrapping_neg());
        (self.zeros, self.ones) = match (op, constants) {
            (And, _) => (a.zeros | b.zeros, a.ones & b.ones),
            (Or, _) => (a.zeros & b.zeros, a.ones | b.ones),
            (Xor, _) => (
                a.zeros & b.zeros | a.ones & b.ones,
                a.zeros & b.ones | a.ones & b.zeros,
            ),
            (Add, Some((a, b))) => exactly(a.wrapping_add(b)),
            (Sub, Some((a, b))) => exactly(a.wrapping_sub(b)),
            (Equal, Some((a, b))) => truth(a == b),
            (Greater, Some((a, b))) => truth(a as i32 > b as i32),
            _ => (0, 0),
        };
        match op {
            And | Or | Xor => {
                (self.guessed, self.is_mask) = (a.guessed | b.guessed, a.is_mask && b.is_mask)
            }
            Permute | WithFirst => self.guessed = a.guessed | b.guessed,
            Equal | Greater | EqualFloats | UnequalFloats | LessFloats => self.is_mask = true,
            _ => {}
        }
        if let (Xor, Some(SIGN)) | (And, Some(MAX)) = (op, b.constant()) {
            self.span = a.span;
        }
    }
}
