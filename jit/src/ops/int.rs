//! Operations on 64-bit integers.

/// The size of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "numbers of bits")]
pub enum Width {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
}

/// How the bits above a [`Width`] are filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    /// In two's complement.
    Signed,
    /// Never negative.
    Unsigned,
}

impl Width {
    /// The size in bytes.
    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// The size in bits.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        8 * self.bytes()
    }

    /// The low bits of `value`, extended to 64.
    #[inline(always)]
    pub const fn extend(self, signedness: Signedness, value: u64) -> u64 {
        let unused = 64 - self.bits();
        match signedness {
            Signedness::Signed => ((value << unused) as i64 >> unused) as u64,
            Signedness::Unsigned => value << unused >> unused,
        }
    }
}

/// A relation between two 64-bit integers. Less and greater are signed; below and above are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the comment above covers them all")]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
}

impl Condition {
    /// Whether `a` stands in this relation to `b`.
    #[inline(always)]
    pub const fn holds(self, a: u64, b: u64) -> bool {
        match self {
            Self::Equal => a == b,
            Self::NotEqual => a != b,
            Self::Less => (a as i64) < b as i64,
            Self::LessOrEqual => a as i64 <= b as i64,
            Self::Greater => a as i64 > b as i64,
            Self::GreaterOrEqual => a as i64 >= b as i64,
            Self::Below => a < b,
            Self::BelowOrEqual => a <= b,
            Self::Above => a > b,
            Self::AboveOrEqual => a >= b,
        }
    }

    /// The condition that holds exactly when this one does not.
    pub const fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Below => Self::AboveOrEqual,
            Self::BelowOrEqual => Self::Above,
            Self::Above => Self::BelowOrEqual,
            Self::AboveOrEqual => Self::Below,
        }
    }

    /// The same relation with its operands exchanged.
    pub const fn swapped(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Below => Self::Above,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::Above => Self::Below,
            Self::AboveOrEqual => Self::BelowOrEqual,
        }
    }
}

/// An operation on two integers. Arithmetic wraps, and shift counts are taken modulo the width.
/// Those named `32` read the low halves of their operands and sign-extend their result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the comment above covers the plain operations")]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Add32,
    Sub32,
    Mul32,
    ShiftLeft32,
    ShiftRight32,
    ShiftRightSigned32,
    /// The quotient, rounded toward zero. Dividing by zero gives all ones.
    Divide32(Signedness),
    /// The first operand, plus the second shifted left by up to 3, plus a constant.
    Index32 {
        shift: u8,
        offset: i32,
    },
    /// The number of leading zeros in the first operand.
    LeadingZeros32,
    /// 1 or 0.
    Compare(Condition),
}

impl IntOp {
    /// Whether only the low halves of the operands matter.
    pub const fn is_32_bit(self) -> bool {
        matches!(
            self,
            Self::Add32
                | Self::Sub32
                | Self::Mul32
                | Self::ShiftLeft32
                | Self::ShiftRight32
                | Self::ShiftRightSigned32
                | Self::Divide32(_)
                | Self::Index32 { .. }
                | Self::LeadingZeros32
        )
    }

    /// The operation that gives the same result with the operands exchanged, if there is one.
    pub const fn swapped(self) -> Option<Self> {
        match self {
            Self::Add
            | Self::Mul
            | Self::And
            | Self::Or
            | Self::Xor
            | Self::Add32
            | Self::Mul32 => Some(self),
            Self::Compare(condition) => Some(Self::Compare(condition.swapped())),
            _ => None,
        }
    }

    /// The result for `a` and `b`.
    #[inline(always)]
    pub const fn evaluate(self, a: u64, b: u64) -> u64 {
        #[inline(always)]
        const fn widen(value: u32) -> u64 {
            value as i32 as u64
        }
        let (low_a, low_b) = (a as u32, b as u32);
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(low_b),
            Self::ShiftRight => a.wrapping_shr(low_b),
            Self::ShiftRightSigned => (a as i64).wrapping_shr(low_b) as u64,
            Self::Add32 => widen(low_a.wrapping_add(low_b)),
            Self::Sub32 => widen(low_a.wrapping_sub(low_b)),
            Self::Mul32 => widen(low_a.wrapping_mul(low_b)),
            Self::ShiftLeft32 => widen(low_a.wrapping_shl(low_b)),
            Self::ShiftRight32 => widen(low_a.wrapping_shr(low_b)),
            Self::ShiftRightSigned32 => (low_a as i32).wrapping_shr(low_b) as u64,
            Self::Divide32(_) if low_b == 0 => !0,
            Self::Divide32(Signedness::Signed) => (low_a as i32).wrapping_div(low_b as i32) as u64,
            Self::Divide32(Signedness::Unsigned) => widen(low_a / low_b),
            Self::Index32 { shift, offset } => widen(
                low_a
                    .wrapping_add(low_b << shift)
                    .wrapping_add_signed(offset),
            ),
            Self::LeadingZeros32 => low_a.leading_zeros() as u64,
            Self::Compare(condition) => condition.holds(a, b) as u64,
        }
    }
}
