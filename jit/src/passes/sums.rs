//! Merges the steps of an address calculation into the one sum that the host can do in a cycle.

use crate::IntOp;
use crate::ir::{Block, Inst, Value};

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy)]
struct Terms {
    base: Option<Value>,
    index: Value,
    shift: u8,
    offset: i32,
}

pub(super) fn run(block: &mut Block, uses: &mut Vec<u32>) {
    let insts = &mut block.insts;
    uses.clear();
    uses.resize(insts.len(), 0);
    let mut count = |value: Value| uses[value.index()] += 1;
    (insts.iter()).for_each(|inst| inst.for_each_operand(&mut count));
    block.end.for_each_operand(count);
    for position in 0..insts.len() {
        let Inst::IntOp(IntOp::Add32, a, b) = insts[position] else {
            continue;
        };
        for (step, other) in [(a, b), (b, a)] {
            let terms = Terms::of_step(insts, step).filter(|_| uses[step.index()] == 1);
            if let Some(sum) = terms.and_then(|terms| terms.plus(insts, other)) {
                (insts[position], insts[step.index()]) = (sum, Inst::Nop);
                break;
            }
        }
    }
}

fn constant(insts: &[Inst], value: Value) -> Option<i32> {
    match insts[value.index()] {
        Inst::Int(constant) => Some(constant as i32),
        _ => None,
    }
}

impl Terms {
    fn of_step(insts: &[Inst], step: Value) -> Option<Self> {
        let Inst::IntOp(op, a, b) = insts[step.index()] else {
            return None;
        };
        let (base, index, shift, offset) = match (op, constant(insts, b)) {
            (IntOp::ShiftLeft32, Some(shift @ 1..=3)) => (None, a, shift as u8, 0),
            (IntOp::Add32, Some(offset)) => (None, a, 0, offset),
            (IntOp::Add32, None) => (Some(a), b, 0, 0),
            (IntOp::Index32 { shift, offset }, _) => (Some(a), b, shift, offset),
            _ => return None,
        };
        Some(Self {
            base,
            index,
            shift,
            offset,
        })
    }

    /// The one instruction that adds `other` to these, if there is one.
    fn plus(self, insts: &[Inst], other: Value) -> Option<Inst> {
        let Self {
            index,
            shift,
            offset,
            ..
        } = self;
        let (base, offset) = match self.base {
            None => (other, offset),
            Some(base) => (base, offset.wrapping_add(constant(insts, other)?)),
        };
        Some(Inst::IntOp(IntOp::Index32 { shift, offset }, base, index))
    }
}
