//! The carry that the console's multiplier may lose, as nodes.
//!
//! A product is *short* if its low 23 columns are all zero, as when a factor is 1.0 or both were small integers. Whether
//! a short product loses its carry follows from the second factor alone. Any other in doubt needs the model.

use super::facts::{FRACTION, LOW_HALF};
use super::graph::Binary::*;
use super::graph::Unary::{self, *};
use super::graph::{Graph, Model, Node, Op};
use crate::backend::float::{FIRST_SIX_ROWS, LAST_WITH_NEGATIVE_EIGHTH_ROW, SIXTH_ROW};
use twinstep_float::{ABSORBING_COLUMNS, MAX};

/// A lost carry is taken away as this many halvings of its product, which is more than the low columns hold and less
/// than the last place.
pub(super) const CARRY_HALVINGS: i32 = 28;
/// Moves the absorbing columns to the top byte.
pub(super) const TO_TOP: Unary = Left(ABSORBING_COLUMNS.leading_zeros() as u8);

impl Graph {
    /// The console's product, after a detour if that is needed. With `is_often_short`, a short one takes none.
    pub fn any_product(&mut self, [a, b]: [Node; 2], is_often_short: bool) -> Node {
        let columns = self.low_columns([a, b]);
        let (product, may_lose) = if is_often_short {
            (self.short_product([a, b]), self.with(Add, columns, MAX))
        } else {
            // A carry needs a one in the low half of `b`.
            let low_half = self.with(And, b, LOW_HALF);
            let may_lose = self.with(Add, low_half, MAX);
            let may_lose = if a == b {
                may_lose
            } else {
                self.unless_zero(may_lose, a)
            };
            (self.binary(MulFloats, a, b), may_lose)
        };
        let is_doubtful = self.with(EqualBytes, columns, 0);
        self.node(Op::Corrected([product, a, b, is_doubtful, may_lose]))
    }

    /// The console's product wherever it is short or in no doubt.
    pub fn short_product(&mut self, [a, b]: [Node; 2]) -> Node {
        let last = self.constant(LAST_WITH_NEGATIVE_EIGHTH_ROW);
        let is_eighth_positive = self.binary(GreaterHalfwords, b, last);
        let sixth = self.constant(SIXTH_ROW);
        let eighth = self.binary(NotAnd, is_eighth_positive, sixth);
        let rows = self.with(And, b, FIRST_SIX_ROWS);
        let keeps = self.binary(Equal, rows, eighth);

        let columns = self.low_columns([a, b]);
        let is_short = self.with(Equal, columns, 0);
        let loses = self.binary(NotAnd, keeps, is_short);
        self.less_carry([a, b], loses)
    }

    /// The console's product, by the model.
    pub fn modelled_product(&mut self, [a, b]: [Node; 2]) -> Node {
        let columns = self.low_columns([a, b]);
        let absorbing = self.unary(Right(24), columns);
        let is_doubtful = self.with(Equal, absorbing, 0);
        let loses = self.node(Op::Call(Model::LosesCarry, [a, b]));
        let loses = self.binary(And, loses, is_doubtful);
        self.less_carry([a, b], loses)
    }

    /// The low 23 columns of the significands' product, at the top of a word. They are those of the words' product.
    fn low_columns(&mut self, [a, b]: [Node; 2]) -> Node {
        if self.facts(a).lacks(FRACTION) {
            return self.constant(0);
        }
        let [shifted, other] = if self.facts(a).varies { [b, a] } else { [a, b] };
        let shifted = self.unary(TO_TOP, shifted);
        self.binary(Mul, other, shifted)
    }

    /// The product, less a carry where the mask `loses` says so. It says so for no `b` whose low half is zero.
    fn less_carry(&mut self, [a, b]: [Node; 2], mut loses: Node) -> Node {
        // The zeros that the host computes have no fraction.
        let is_computed = matches!(
            self.op(b),
            Op::Binary(AddFloats | MulFloats, ..) | Op::MultiplySubtract(_) | Op::Corrected(_)
        );
        if !is_computed {
            loses = self.unless_zero(loses, b);
        }
        if a != b {
            loses = self.unless_zero(loses, a);
        }
        let product = self.binary(MulFloats, a, b);
        let carry = self.scaled(product, -CARRY_HALVINGS);
        let carry = self.binary(And, carry, loses);
        self.node(Op::MultiplySubtract([a, b, carry]))
    }
}
