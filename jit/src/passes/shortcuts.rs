//! Finds what spares arithmetic some work: plain factors, and sums that cannot be negative, as in the square of a length.

use crate::ir::{Inst, Shortcuts, Value};
use crate::ops::float::Formula;
use crate::{FloatOp, VectorOp};

/// How far back a value is followed. Each step may look at three others.
const DEPTH: u8 = 6;

impl Shortcuts {
    /// Those of `inst`, in the block `insts`.
    pub fn of(insts: &[Inst], inst: Inst) -> Self {
        let is_plain = |value: Value| matches!(insts[value.index()], Inst::Vector(b) if b.0.map(|lane| lane as u16) == [0; 4]);
        Self {
            is_b_plain: matches!(inst, Inst::Float(_, [_, b, _], _) if is_plain(b)),
            adds_magnitudes: adds_magnitudes(insts, inst),
        }
    }
}

/// Whether `inst` is an addition in which no sign bit can be set.
fn adds_magnitudes(insts: &[Inst], inst: Inst) -> bool {
    let Inst::Float(FloatOp::Arithmetic(arithmetic), ..) = inst else {
        return false;
    };
    let mut lanes = (0..4).filter(|&lane| arithmetic.shape.lanes().contains(lane));
    matches!(arithmetic.formula, Formula::Add | Formula::MultiplyAdd)
        && lanes.all(|lane| is_unsigned(insts, inst, lane, DEPTH))
}

/// Whether a lane of an instruction's result has a clear sign bit, and so have the terms that it adds up.
fn is_unsigned(insts: &[Inst], inst: Inst, lane: usize, depth: u8) -> bool {
    let holds_in = |value: Value, lane| {
        depth != 0 && is_unsigned(insts, insts[value.index()], lane, depth - 1)
    };
    let holds = |value| holds_in(value, lane);
    match inst {
        Inst::Vector(constant) => constant.0[lane] as i32 >= 0,
        Inst::VectorOp(VectorOp::And, a, b) => holds(a) || holds(b),
        Inst::VectorOp(VectorOp::Blend(lanes), a, b) => {
            holds([a, b][usize::from(lanes.contains(lane))])
        }
        Inst::VectorOp(VectorOp::Shuffle32(order), a, _) => {
            holds_in(a, usize::from(order[lane] & 3))
        }
        Inst::Float(FloatOp::Maximum, [a, b, _], _) => holds(a) || holds(b),
        Inst::Float(FloatOp::Arithmetic(arithmetic), [a, b, c], _)
            if arithmetic.shape.lanes().contains(lane) =>
        {
            let product = || a == b || holds(a) && holds(b);
            match arithmetic.formula {
                Formula::Add => holds(a) && holds(b),
                Formula::Multiply => product(),
                Formula::MultiplyAdd => product() && holds(c),
                Formula::Subtract | Formula::MultiplySubtract => false,
            }
        }
        _ => false,
    }
}
