//! Multiplication and division into HI and LO.

use crate::{Core, Registers, Word};
use twinstep_jit::{Condition, IntOp, IntSlot, Ops, Signedness, Width};

/// Which multiplier works. Only the R5900 has the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipeline {
    /// That of MULT and DIV.
    First,
    /// That of MULT1 and DIV1.
    Second,
}

impl Pipeline {
    /// Its HI register.
    #[inline(always)]
    pub const fn hi(self) -> IntSlot {
        Registers::HI.nth(self as usize)
    }

    /// Its LO register.
    #[inline(always)]
    pub const fn lo(self) -> IntSlot {
        Registers::LO.nth(self as usize)
    }

    /// The low words of HI and LO as one 64-bit number.
    #[inline(always)]
    pub fn accumulator<O: Ops>(self, ops: &O) -> O::Int {
        let high = ops.shift_left(ops.get(self.hi()), ops.int(32));
        ops.or(high, ops.unsigned32(ops.get(self.lo())))
    }

    /// Splits a 64-bit number over HI and LO, sign-extending each word.
    #[inline(always)]
    pub fn set_accumulator<O: Ops>(self, ops: &mut O, value: O::Int) {
        ops.set(self.hi(), ops.shift_right_signed(value, ops.int(32)));
        ops.set(self.lo(), ops.signed32(value));
    }
}

/// The 64-bit product of the low words of `a` and `b`.
#[inline(always)]
pub fn product<O: Ops>(ops: &O, signedness: Signedness, a: O::Int, b: O::Int) -> O::Int {
    let widen = |value| ops.extend(Width::Bits32, signedness, value);
    ops.mul(widen(a), widen(b))
}

/// The quotient and remainder of the low words of `a` and `b`, sign-extended.
///
/// Dividing by zero raises nothing: it leaves the dividend, and -1 or, for a negative dividend, 1.
#[inline(always)]
pub fn quotient_and_remainder<O: Ops>(
    ops: &O,
    signedness: Signedness,
    a: O::Int,
    b: O::Int,
) -> (O::Int, O::Int) {
    let mut quotient = ops.int_op(IntOp::Divide32(signedness), a, b);
    let remainder = ops.sub32(a, ops.int_op(IntOp::Mul32, quotient, b));
    if signedness == Signedness::Signed {
        let negated_sign = ops.or(
            ops.int_op(IntOp::ShiftRightSigned32, ops.not(a), ops.int(31)),
            ops.int(1),
        );
        let has_divisor = ops.compare(Condition::NotEqual, ops.signed32(b), ops.int(0));
        quotient = ops.select(has_divisor, quotient, negated_sign);
    }
    (quotient, remainder)
}

/// MULT and its kin. The R5900 also copies LO to `rd`.
#[inline(always)]
pub fn multiply<C: Core>(core: &mut C, pipeline: Pipeline, signedness: Signedness, word: Word) {
    let (a, b) = (core.gpr(word.rs()), core.gpr(word.rt()));
    // Most programs want only the low word, which comes sooner by itself.
    let low = core.int_op(IntOp::Mul32, a, b);
    let high = core.shift_right_signed(product(core, signedness, a, b), core.int(32));
    core.set(pipeline.hi(), high);
    core.set(pipeline.lo(), low);
    core.set_gpr(word.rd(), low);
}

/// MADD and its kin.
#[inline(always)]
pub fn multiply_add<C: Core>(core: &mut C, pipeline: Pipeline, signedness: Signedness, word: Word) {
    let product = product(core, signedness, core.gpr(word.rs()), core.gpr(word.rt()));
    let sum = core.add(pipeline.accumulator(core), product);
    pipeline.set_accumulator(core, sum);
    core.set_gpr(word.rd(), core.get(pipeline.lo()));
}

/// DIV and its kin.
#[inline(always)]
pub fn divide<C: Core>(core: &mut C, pipeline: Pipeline, signedness: Signedness, word: Word) {
    let (quotient, remainder) =
        quotient_and_remainder(core, signedness, core.gpr(word.rs()), core.gpr(word.rt()));
    core.set(pipeline.lo(), quotient);
    core.set(pipeline.hi(), remainder);
}
