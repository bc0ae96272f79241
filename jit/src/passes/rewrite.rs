//! Rebuilds a block's computations in their simplest form.

use super::{Fact, Range};
use crate::ir::{Access, Inst, Test, Value};
use crate::ops::float::Shape;
use crate::{Condition, FloatOp, IntOp, Lanes, Signedness, Vector, VectorOp, Width};

/// A test, or its outcome if that is known.
pub(super) enum Tested {
    Always(bool),
    By(Test),
}

#[derive(Default)]
pub(super) struct Rewriter {
    pub insts: Vec<Inst>,
    pub facts: Vec<Fact>,
}

impl Rewriter {
    pub fn push(&mut self, inst: Inst) -> Value {
        let fact = Fact::derive(inst, |value| self.fact(value));
        self.push_with(inst, fact)
    }

    pub fn push_with(&mut self, inst: Inst, fact: Fact) -> Value {
        self.insts.push(inst);
        self.facts.push(fact);
        Value(self.insts.len() as u32 - 1)
    }

    pub fn fact(&self, value: Value) -> Fact {
        self.facts[value.index()]
    }

    pub fn inst(&self, value: Value) -> Inst {
        self.insts[value.index()]
    }

    pub fn int(&mut self, value: u64) -> Value {
        self.push(Inst::Int(value))
    }

    fn constant(&self, value: Value) -> Option<u64> {
        self.fact(value).constant()
    }

    fn constant_vector(&self, value: Value) -> Option<Vector> {
        match self.inst(value) {
            Inst::Vector(constant) => Some(constant),
            _ => None,
        }
    }

    /// Appends `inst`, or something simpler that does the same, and returns its value.
    pub fn simplified(&mut self, inst: Inst) -> Value {
        match inst {
            Inst::IntOp(op, a, b) => self.int_op(op, a, b),
            Inst::Extend(width, signedness, value) => self.extend(width, signedness, value),
            Inst::Select(_, then, otherwise) if then == otherwise => then,
            Inst::Select(test, then, otherwise) => match self.test(test) {
                Tested::Always(holds) => [otherwise, then][usize::from(holds)],
                Tested::By(test) => self.push(Inst::Select(test, then, otherwise)),
            },
            Inst::ExitIf(test, point) => match self.test(test) {
                Tested::Always(false) => self.push(Inst::Nop),
                Tested::Always(true) => self.push(inst),
                Tested::By(test) => self.push(Inst::ExitIf(test, point)),
            },
            Inst::Load(access) => {
                let access = self.addressed(access);
                self.push(Inst::Load(access))
            }
            Inst::Store(access, value) => {
                let value = if access.datum.bytes() <= 4 {
                    self.low_word(value)
                } else {
                    value
                };
                let access = self.addressed(access);
                self.push(Inst::Store(access, value))
            }
            Inst::VectorOp(op, a, b) => match (self.constant_vector(a), self.constant_vector(b)) {
                (Some(a), Some(b)) => self.push(Inst::Vector(op.evaluate(a, b))),
                _ => self.push(match op {
                    VectorOp::Blend(lanes) => {
                        let others = Lanes(!lanes.0 & Lanes::ALL.0);
                        Inst::VectorOp(op, self.origin(a, others), b)
                    }
                    _ => inst,
                }),
            },
            Inst::Float(op @ FloatOp::Arithmetic(arithmetic), [a, b, c], status)
                if let Shape::Lanes(lanes) = arithmetic.shape
                    && arithmetic.formula.accumulates() =>
            {
                self.push(Inst::Float(op, [a, b, self.origin(c, lanes)], status))
            }
            Inst::Join(low, high) => match (self.inst(low), self.inst(high)) {
                (Inst::Int(low), Inst::Int(high)) => {
                    self.push(Inst::Vector(Vector::from_halves([low, high])))
                }
                (Inst::Half { value, high: false }, upper)
                    if upper == Inst::Half { value, high: true } =>
                {
                    value
                }
                _ => self.push(inst),
            },
            Inst::Half { value, high } => match self.inst(value) {
                Inst::Vector(constant) => self.int(constant.halves()[usize::from(high)]),
                Inst::Join(lower, upper) => [lower, upper][usize::from(high)],
                _ => self.push(inst),
            },
            _ => self.push(inst),
        }
    }

    pub fn test(&mut self, test: Test) -> Tested {
        let outcome = self.int_op(IntOp::Compare(test.condition), test.a, test.b);
        match self.inst(outcome) {
            Inst::IntOp(IntOp::Compare(condition), a, b) => Tested::By(Test { condition, a, b }),
            Inst::Int(holds) => Tested::Always(holds != 0),
            _ => unreachable!("a comparison simplifies to a comparison or a constant"),
        }
    }

    fn origin(&self, value: Value, lanes: Lanes) -> Value {
        self.inst(value).source_of(lanes).unwrap_or(value)
    }

    /// The earliest value with the same low 32 bits.
    fn low_word(&self, value: Value) -> Value {
        match self.inst(value) {
            // A signed extension is free, and using it lets the original die.
            Inst::Extend(Width::Bits32, Signedness::Unsigned, original) => original,
            _ => value,
        }
    }

    /// Moves a constant into the access, where that leaves a base that other accesses can share.
    fn addressed(&mut self, access: Access) -> Access {
        let (base, offset) = match self.inst(access.base) {
            Inst::IntOp(IntOp::And, address, mask) if self.constant(mask) == Some(!15) => {
                let (base, offset) = self.base_and_offset(address);
                if offset % 16 != 0 || !self.is_latest(access.base) {
                    return access;
                }
                let base = self.shared_word(base);
                let is_masked = |inst| matches!(inst, Inst::IntOp(IntOp::And, a, b) if a == base && self.constant(b) == Some(!15));
                let masked = self.find_after(base, is_masked);
                (
                    masked.unwrap_or_else(|| self.int_op(IntOp::And, base, mask)),
                    offset,
                )
            }
            _ => {
                let (base, offset) = self.base_and_offset(access.base);
                (self.shared_word(base), offset)
            }
        };
        Access {
            base,
            offset,
            ..access
        }
    }

    fn base_and_offset(&self, address: Value) -> (Value, i32) {
        match self.inst(address) {
            Inst::Extend(Width::Bits32, _, base) => (base, 0),
            Inst::IntOp(IntOp::Add32, base, offset)
                if let Some(offset) = self.constant(offset)
                    && self.is_latest(address) =>
            {
                (base, offset as i32)
            }
            _ => (address, 0),
        }
    }

    /// The sign extension of `value`'s low half, which is not computed again.
    fn shared_word(&mut self, value: Value) -> Value {
        let extension = Inst::Extend(Width::Bits32, Signedness::Signed, value);
        let known = match self.fact(value).range().fits_32_bits() {
            true => Some(value),
            false => self.find_after(value, |inst| inst == extension),
        };
        known.unwrap_or_else(|| self.simplified(extension))
    }

    fn find_after(&self, value: Value, is_wanted: impl Fn(Inst) -> bool) -> Option<Value> {
        let mut later = (value.0..self.insts.len() as u32).map(Value);
        later.find(|&other| is_wanted(self.inst(other)))
    }

    /// Whether `value` has not been put in the state, which would keep it in a register anyway.
    fn is_latest(&self, value: Value) -> bool {
        !self.insts[value.index()..]
            .iter()
            .any(|inst| matches!(inst, Inst::Set(_, set) if *set == value))
    }

    fn extend(&mut self, width: Width, signedness: Signedness, value: Value) -> Value {
        if let Some(constant) = self.constant(value) {
            return self.int(width.extend(signedness, constant));
        }
        let unchanged_up_to = match (width, signedness) {
            (Width::Bits64, _) => Range::Any,
            (Width::Bits32, Signedness::Signed) => Range::Signed32,
            (Width::Bits32, Signedness::Unsigned) => Range::Natural,
            _ => Range::Flag,
        };
        if self.fact(value).range() <= unchanged_up_to {
            return value;
        }
        self.push(Inst::Extend(width, signedness, self.low_word(value)))
    }

    fn int_op(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        match (self.constant(a), self.constant(b), op.swapped()) {
            (Some(a), Some(b), _) => self.int(op.evaluate(a, b)),
            (Some(_), None, Some(swapped)) => self.int_op(swapped, b, a),
            (None, Some(constant), _)
                if let Some(simpler) = self.with_constant(op, a, constant) =>
            {
                simpler
            }
            _ if op.is_32_bit() => self.push(Inst::IntOp(op, self.low_word(a), self.low_word(b))),
            _ => match op {
                IntOp::Compare(condition) if a == b => self.int(condition.holds(0, 0).into()),
                _ => self.push(Inst::IntOp(op, a, b)),
            },
        }
    }

    fn with_constant(&mut self, op: IntOp, a: Value, constant: u64) -> Option<Value> {
        use IntOp::*;
        Some(match (op, constant, self.inst(a)) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, 0, _)
            | (And, u64::MAX, _) => a,
            (Add32 | Sub32 | ShiftLeft32 | ShiftRight32 | ShiftRightSigned32, 0, _) => {
                self.extend(Width::Bits32, Signedness::Signed, a)
            }
            (And | Mul | Mul32, 0, _) => self.int(0),
            (And, 0xffff_ffff, _) => self.extend(Width::Bits32, Signedness::Unsigned, a),
            (ShiftRight | ShiftRightSigned, 32, Inst::IntOp(ShiftLeft, word, count))
                if self.constant(count) == Some(32) =>
            {
                let signedness = if op == ShiftRight {
                    Signedness::Unsigned
                } else {
                    Signedness::Signed
                };
                self.extend(Width::Bits32, signedness, word)
            }
            (Compare(Condition::NotEqual | Condition::Above), 0, Inst::IntOp(Compare(_), ..)) => a,
            (Compare(Condition::Equal), 0, Inst::IntOp(Compare(inner), x, y))
            | (Compare(Condition::Below) | Xor, 1, Inst::IntOp(Compare(inner), x, y)) => {
                self.push(Inst::IntOp(Compare(inner.negated()), x, y))
            }
            _ => return None,
        })
    }
}
