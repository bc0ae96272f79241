//! 64-bit integers as two nodes. Mostly the high one is zero or unused, and so costs nothing.

use super::graph::Binary::{self, *};
use super::graph::Unary::*;
use super::graph::{Graph, Node, Op};
use crate::{Condition, IntOp, Signedness, Width};
use twinstep_float::SIGN;

/// The low word and the high word.
pub(super) type Int = [Node; 2];

impl Graph {
    pub fn int(&mut self, value: u64) -> Int {
        [value as u32, (value >> 32) as u32].map(|word| self.constant(word))
    }

    /// Gives nothing for the operations that loops over vectors do not have.
    pub fn int_op(&mut self, op: IntOp, a: Int, b: Int) -> Option<Int> {
        let count = (self.facts(b[0]).constant()).map(|count| count as u8 % 64);
        Some(match op {
            IntOp::And => self.wordwise(And, a, b),
            IntOp::Or => self.wordwise(Or, a, b),
            IntOp::Xor => self.wordwise(Xor, a, b),
            IntOp::Add => {
                let [low, high] = self.wordwise(Add, a, b);
                let carries = self.is_above(a[0], low);
                [low, self.binary(Sub, high, carries)]
            }
            IntOp::Sub => {
                let [low, high] = self.wordwise(Sub, a, b);
                let borrows = self.is_above(b[0], a[0]);
                [low, self.binary(Add, high, borrows)]
            }
            IntOp::ShiftLeft => {
                let count = count?;
                let [low, high] = a.map(|word| self.unary(Left(count), word));
                let crossing = count
                    .checked_sub(32)
                    .map_or_else(|| Right(32 - count), Left);
                let crossing = self.unary(crossing, a[0]);
                [low, self.binary(Or, high, crossing)]
            }
            IntOp::ShiftRight => {
                let count = count?;
                let [low, high] = a.map(|word| self.unary(Right(count), word));
                let crossing = count
                    .checked_sub(32)
                    .map_or_else(|| Left(32 - count), Right);
                let crossing = self.unary(crossing, a[1]);
                [self.binary(Or, low, crossing), high]
            }
            IntOp::Compare(condition) => {
                let holds = self.holds(condition, a, b)?;
                [self.with(And, holds, 1), self.constant(0)]
            }
            _ => return None,
        })
    }

    pub fn extend(&mut self, width: Width, signedness: Signedness, value: Int) -> Int {
        let Some(unused) = 32u32.checked_sub(width.bits()) else {
            return value;
        };
        if signedness == Signedness::Unsigned {
            return [self.with(And, value[0], !0 >> unused), self.constant(0)];
        }
        let raised = self.unary(Left(unused as u8), value[0]);
        let low = self.unary(RightSigned(unused as u8), raised);
        [low, self.unary(RightSigned(31), low)]
    }

    /// A mask.
    pub fn holds(&mut self, condition: Condition, a: Int, b: Int) -> Option<Node> {
        let are_narrow =
            [a, b].map(|[low, high]| self.unary(RightSigned(31), low) == high) == [true; 2];
        Some(match condition {
            Condition::Equal if are_narrow => self.is_equal(a[0], b[0]),
            Condition::Equal => {
                let [low, high] = self.wordwise(Equal, a, b);
                self.binary(And, low, high)
            }
            Condition::Greater if are_narrow => self.binary(Greater, a[0], b[0]),
            Condition::Less if are_narrow => self.binary(Greater, b[0], a[0]),
            Condition::NotEqual | Condition::LessOrEqual | Condition::GreaterOrEqual => {
                let opposite = self.holds(condition.negated(), a, b)?;
                self.not(opposite)
            }
            _ => return None,
        })
    }

    /// A comparison's outcome is mostly compared with zero at once, which only undoes the work of making it 1 or 0.
    fn is_equal(&mut self, a: Node, b: Node) -> Node {
        match (self.op(a), self.facts(b).constant()) {
            (Op::Binary(And, mask, bits), Some(0))
                if self.facts(mask).is_mask && self.facts(bits).ones != 0 =>
            {
                self.not(mask)
            }
            _ => self.binary(Equal, a, b),
        }
    }

    fn wordwise(&mut self, op: Binary, a: Int, b: Int) -> Int {
        [0, 1].map(|word| self.binary(op, a[word], b[word]))
    }

    fn is_above(&mut self, a: Node, b: Node) -> Node {
        let [a, b] = [a, b].map(|word| self.with(Xor, word, SIGN));
        self.binary(Greater, a, b)
    }
}
