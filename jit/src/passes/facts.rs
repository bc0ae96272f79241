//! What is known about an integer before the program runs.

use crate::ir::{Datum, Inst, Value};
use crate::{IntOp, Signedness, Width};

/// A set of values. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Range {
    /// 0 or 1.
    Flag,
    /// Not negative, and within 31 bits.
    Natural,
    /// A sign-extended 32-bit number.
    Signed32,
    Any,
}

impl Range {
    /// Whether the low 32 bits tell the whole value.
    pub fn fits_32_bits(self) -> bool {
        self <= Self::Signed32
    }

    fn of_constant(value: u64) -> Self {
        match value as i64 {
            0..=1 => Self::Flag,
            2..=0x7fff_ffff => Self::Natural,
            -0x8000_0000..0 => Self::Signed32,
            _ => Self::Any,
        }
    }

    fn of_extension(width: Width, signedness: Signedness) -> Self {
        match (width, signedness) {
            (Width::Bits8 | Width::Bits16, Signedness::Unsigned) => Self::Natural,
            (Width::Bits64, _) | (Width::Bits32, Signedness::Unsigned) => Self::Any,
            (_, Signedness::Signed) => Self::Signed32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Constant(u64),
    Within(Range),
}

impl Fact {
    pub const NONE: Self = Self::Within(Range::Any);

    pub fn range(self) -> Range {
        match self {
            Self::Constant(value) => Range::of_constant(value),
            Self::Within(range) => range,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Constant(value) => Some(value),
            Self::Within(_) => None,
        }
    }

    /// What holds whichever of the two does.
    pub fn either(self, other: Self) -> Self {
        if self == other {
            self
        } else {
            Self::Within(self.range().max(other.range()))
        }
    }

    /// What follows for the result of `inst` from the facts about its operands.
    pub fn derive(inst: Inst, fact: impl Fn(Value) -> Self) -> Self {
        Self::Within(match inst {
            Inst::Int(value) => return Self::Constant(value),
            Inst::IntOp(op, a, b) => result_range(op, fact(a).range(), fact(b)),
            Inst::Extend(width, signedness, _) => Range::of_extension(width, signedness),
            Inst::Load(access) => match access.datum {
                Datum::Int(width, signedness) => Range::of_extension(width, signedness),
                Datum::Lane | Datum::Vector => Range::Any,
            },
            Inst::Select(_, then, otherwise) => fact(then).range().max(fact(otherwise).range()),
            Inst::SignBits(_) => Range::Natural,
            _ => Range::Any,
        })
    }
}

fn result_range(op: IntOp, a: Range, b: Fact) -> Range {
    let count = b.constant().map_or(0, |count| count % 64);
    match op {
        IntOp::Compare(_) => Range::Flag,
        IntOp::LeadingZeros32 => Range::Natural,
        IntOp::ShiftRight32 if !count.is_multiple_of(32) => Range::Natural,
        IntOp::ShiftRight if count > 32 => Range::Natural,
        IntOp::ShiftRightSigned if count >= 32 => Range::Signed32,
        IntOp::And if a.min(b.range()) <= Range::Natural => a.min(b.range()),
        IntOp::And | IntOp::Or | IntOp::Xor => a.max(b.range()),
        _ if op.is_32_bit() => Range::Signed32,
        _ => Range::Any,
    }
}
