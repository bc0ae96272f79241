//! The console's float operations as nodes.
//!
//! Nothing here tests a result. An operand of unknown size is checked once. From there on the host's flags tell whether
//! anything has overflowed or underflowed, or in careful code the [spans](Span) prove that nothing can.

use super::facts::{BIAS, EXPONENT, FRACTION, FRACTION_BITS, LOW_HALF, Span};
use super::graph::Binary::{self, *};
use super::graph::Unary::*;
use super::graph::{Graph, Model, Node, Op, Table};
use super::products::CARRY_HALVINGS;
use std::collections::BTreeSet;
use twinstep_float::{ONE, SIGN};

/// What a check lets through. Any product or quotient of two such numbers is in range.
const MODERATE: Span = Span::new(-48, 48, true);
/// A turn is left to other code if one of its objections is above this, as an unsigned number.
pub(super) const TOLERANCE: u32 = ((MODERATE.most - MODERATE.least) << FRACTION_BITS) as u32;
/// Where sums and products are safe. The largest exponent is left out, since an overflow has it too.
const SUMS: Span = Span::new(1 - BIAS, BIAS - 1, true);
const PRODUCTS: Span = Span::new(SUMS.least + CARRY_HALVINGS, SUMS.most - 1, true);

pub(super) struct Floats<'a> {
    pub graph: &'a mut Graph,
    pub objections: &'a mut BTreeSet<Node>,
    /// Gets the results that may be out of range, which must be computed for the host's flags even if nothing uses them.
    /// Careful code has none.
    pub unproven: Option<&'a mut BTreeSet<Node>>,
    /// Whether a product is often [short](super::products), though not always.
    pub is_often_short: bool,
    /// Gets the product, if it has a detour that knowing so would spare.
    pub detour: Option<Node>,
}

impl Floats<'_> {
    /// How far the exponent lies above the least moderate one, and the exponent itself.
    fn excess(&mut self, value: Node) -> [Node; 2] {
        let exponent = self.graph.with(And, value, EXPONENT);
        let least = (MODERATE.least + BIAS) << FRACTION_BITS;
        [self.graph.with(Sub, exponent, least as u32), exponent]
    }

    /// A span within the moderate one, by a check if need be.
    fn moderate(&mut self, value: Node) -> Span {
        let known = self.graph.facts(value).span;
        match known {
            Some(span) if MODERATE.holds(span) => span,
            _ => {
                let [excess, exponent] = self.excess(value);
                (self.objections).insert(self.graph.binary(UnlessZero, excess, exponent));
                Span {
                    may_be_zero: known.is_none_or(|span| span.may_be_zero),
                    ..MODERATE
                }
            }
        }
    }

    fn span(&mut self, value: Node) -> Span {
        (self.graph.facts(value).span).unwrap_or_else(|| self.moderate(value))
    }

    /// The span that `combine` gives. Careful code gets as few checks as keep it within `range`.
    fn result_span(
        &mut self,
        [a, b]: [Node; 2],
        range: Span,
        combine: impl Fn(Span, Span) -> Span,
    ) -> Span {
        let mut spans = [self.span(a), self.span(b)];
        let reach = |span: Span| span.most.max(-span.least);
        let wider = usize::from(reach(spans[1]) > reach(spans[0]));
        for index in [wider, 1 - wider] {
            if self.unproven.is_none() && !range.holds(combine(spans[0], spans[1])) {
                spans[index] = self.moderate([a, b][index]);
            }
        }
        combine(spans[0], spans[1])
    }

    /// [`declare`](Self::declare) for the result of arithmetic, which is safe within `range`.
    fn declare_result(&mut self, value: Node, [span, range]: [Span; 2], sign: Option<u32>) -> Node {
        if !range.holds(span) {
            let unproven = self.unproven.as_mut();
            unproven
                .expect("moderate operands give a result in range")
                .insert(value);
        }
        self.declare(value, span.among_normal_numbers(), sign)
    }

    fn declare(&mut self, value: Node, span: Span, sign: Option<u32>) -> Node {
        let facts = self.graph.facts_mut(value);
        facts.span = Some(span);
        facts.set_sign(sign);
        value
    }

    fn sign_of_product(&self, a: Node, b: Node) -> Option<u32> {
        let [a_sign, b_sign] = [a, b].map(|factor| self.graph.facts(factor).sign());
        (a == b).then_some(0).or_else(|| Some(a_sign? ^ b_sign?))
    }

    pub fn add(&mut self, a: Node, b: Node) -> Node {
        let [a_sign, b_sign] = [a, b].map(|term| self.graph.facts(term).sign());
        let sign = a_sign.filter(|_| a_sign == b_sign);
        let span = self.result_span([a, b], SUMS, |a, b| {
            let mut span = a.union(b);
            if a.is_zero() || b.is_zero() {
                span.may_be_zero = a.may_be_zero && b.may_be_zero;
                return span;
            }
            span.most += 1;
            span.may_be_zero = sign.is_none() || a.may_be_zero && b.may_be_zero;
            if sign.is_none() {
                // What cancels a number must be about as large.
                let floors = [a, b].into_iter().filter(|term| !term.may_be_zero);
                span.least = floors.fold(span.unit, |least, term| {
                    least.max(term.least - FRACTION_BITS - 2)
                });
                span.unit = span.unit.max(span.least - FRACTION_BITS);
            }
            span
        });
        // What the console cuts off is then lost in the host's sum too.
        let [larger, smaller] =
            match sign.is_some() || self.span(a).is_zero() || self.span(b).is_zero() {
                true => [a, b],
                false => self.graph.aligned(a, b),
            };
        let sum = self.graph.binary(AddFloats, larger, smaller);
        self.declare_result(sum, [span, SUMS], sign)
    }

    pub fn multiply(&mut self, a: Node, b: Node) -> Node {
        let span = self.result_span([a, b], PRODUCTS, |a, b| {
            if a.is_zero() || b.is_zero() {
                return Span::ZERO;
            }
            // A lost carry can take a product below a power of two.
            let (least, most) = (a.least + b.least - 1, a.most + b.most + 1);
            Span::new(least, most, a.may_be_zero || b.may_be_zero)
        });
        let graph = &mut *self.graph;
        let product = if span.is_zero() || graph.facts(b).lacks(LOW_HALF) {
            graph.binary(MulFloats, a, b)
        } else if graph.facts(a).lacks(LOW_HALF) {
            graph.short_product([a, b])
        } else {
            let product = graph.any_product([a, b], self.is_often_short);
            self.detour = Some(product).filter(|_| !self.is_often_short);
            product
        };
        self.declare_result(product, [span, PRODUCTS], self.sign_of_product(a, b))
    }

    pub fn divide(&mut self, a: Node, b: Node) -> Node {
        if self.graph.facts(b).span.is_none_or(|span| span.may_be_zero) {
            let [excess, _] = self.excess(b);
            self.objections.insert(excess);
        } else {
            self.moderate(b);
        }
        let dividend = self.moderate(a);
        let graph = &mut *self.graph;
        let rounds_up = if graph.facts(a).lacks(FRACTION) {
            let fraction = graph.with(And, b, FRACTION);
            graph.bit(Table::Reciprocals, fraction)
        } else {
            graph.node(Op::Call(Model::QuotientRoundsUp, [a, b]))
        };
        let rounds_up = graph.unless_zero(rounds_up, a);
        let truncated = graph.binary(DivideFloats, a, b);
        let quotient = graph.binary(Add, truncated, rounds_up);
        let span = match dividend.is_zero() {
            true => dividend,
            false => Span::new(
                dividend.least - MODERATE.most - 1,
                dividend.most - MODERATE.least + 1,
                dividend.may_be_zero,
            ),
        };
        self.declare(quotient, span, self.sign_of_product(a, b))
    }

    pub fn root(&mut self, value: Node) -> Node {
        const LOWEST_EXPONENT_BIT: u32 = 1 << FRACTION_BITS;
        let (span, graph) = (self.span(value), &mut *self.graph);
        self.objections.insert(graph.with(And, value, SIGN));
        let truncated = graph.unary(Root, value);
        let fraction = graph.with(And, truncated, FRACTION);
        // Only the last radicand that has a root can have it rounded up. The others read entry 0, which stays in the cache.
        let next = graph.with(Add, fraction, LOWEST_EXPONENT_BIT + 1);
        let square = graph.binary(Mul, next, next);
        let [is_even, plain, doubled] = [8, 23, 24].map(|count| graph.unary(Left(count), value));
        let radicand = graph.select(is_even, plain, doubled);
        let gap = graph.binary(Sub, square, radicand);
        let gap = graph.with(Xor, gap, SIGN);
        let limit = graph.constant(SIGN + LOWEST_EXPONENT_BIT + 1);
        let is_last = graph.binary(Greater, limit, gap);
        let is_last = graph.unless_zero(is_last, value);
        let index = graph.binary(And, fraction, is_last);
        let rounds_up = graph.bit(Table::Roots, index);
        let rounds_up = graph.binary(And, rounds_up, is_last);
        let root = graph.binary(Add, truncated, rounds_up);
        let span = match span.is_zero() {
            true => span,
            false => Span::new(span.least >> 1, (span.most >> 1) + 1, span.may_be_zero),
        };
        self.declare(root, span, Some(0))
    }

    /// The greater for `Max`, and the lesser for `Min`.
    pub fn extreme(&mut self, op: Binary, a: Node, b: Node) -> Node {
        let graph = &mut *self.graph;
        let (left, right) = (graph.facts(a), graph.facts(b));
        let are_positive = [left, right].map(|facts| facts.sign() == Some(0));
        // Floats order as integers do, unless both are negative.
        let mut extreme = graph.binary(op, a, b);
        if are_positive == [false; 2] {
            let other = graph.binary(if op == Min { Max } else { Min }, a, b);
            let are_negative = graph.binary(And, a, b);
            extreme = graph.select(are_negative, other, extreme);
        }
        let is_positive = are_positive == [true; 2] || op == Max && are_positive != [false; 2];
        let facts = graph.facts_mut(extreme);
        facts.span = left.span.zip(right.span).map(|(a, b)| a.union(b));
        facts.set_sign(is_positive.then_some(0));
        extreme
    }

    /// One of the host's comparisons, which would take exponent 255 for NaN.
    pub fn compare(&mut self, op: Binary, a: Node, b: Node) -> Node {
        self.span(a);
        self.span(b);
        self.graph.binary(op, a, b)
    }

    pub fn float_to_fixed(&mut self, value: Node, places: u8) -> Node {
        let graph = &mut *self.graph;
        let scaled = graph.scaled(value, places.into());
        let whole = graph.unary(ToInteger, scaled);
        // Whatever is out of range converts to the most negative integer, whose complement is the most positive.
        let is_too_large = graph.binary(NotAnd, value, whole);
        let is_too_large = graph.unary(RightSigned(31), is_too_large);
        graph.binary(Xor, whole, is_too_large)
    }

    pub fn fixed_to_float(&mut self, value: Node, places: u8) -> Node {
        let unit = -i32::from(places);
        let whole = self.graph.unary(ToFloat, value);
        let float = self.graph.scaled(whole, unit);
        let span = Span {
            unit,
            ..Span::new(unit, unit + 31, true)
        };
        self.declare(float, span, self.graph.facts(value).sign())
    }
}

impl Graph {
    /// Two terms, the smaller cut off below the guard bit of the larger. The host's sum of those is the console's.
    fn aligned(&mut self, a: Node, b: Node) -> [Node; 2] {
        /// Shifted left by the exponents' distance and back by eight, this loses one bit less than the distance, and
        /// all its bits from 25 on.
        const KEPT: u32 = 0xffff_ff80;
        let [a_exponent, b_exponent] = [a, b].map(|term| self.with(And, term, EXPONENT));
        let lead = self.binary(Sub, a_exponent, b_exponent);
        let distance = self.unary(Magnitude, lead);
        let distance = self.unary(Right(FRACTION_BITS as u8), distance);
        let kept = self.constant(KEPT);
        let kept = self.binary(ShiftLeftBy, kept, distance);
        let kept = self.unary(RightSigned(8), kept);
        let (larger, smaller) = (self.select(lead, b, a), self.select(lead, a, b));
        [larger, self.binary(And, smaller, kept)]
    }

    /// `mask`, but zero where the float `value` is.
    pub fn unless_zero(&mut self, mask: Node, value: Node) -> Node {
        if self.facts(value).span.is_some_and(|span| !span.may_be_zero) {
            return mask;
        }
        let is_number = self.with(UnequalFloats, value, 0);
        self.binary(And, mask, is_number)
    }

    fn bit(&mut self, table: Table, index: Node) -> Node {
        let word = self.unary(Right(5), index);
        let word = self.node(Op::Lookup(table, word));
        let place = self.with(And, index, 31);
        let bits = self.binary(ShiftRightBy, word, place);
        self.with(And, bits, 1)
    }

    pub fn scaled(&mut self, value: Node, power: i32) -> Node {
        match power {
            0 => value,
            _ => self.with(
                MulFloats,
                value,
                ONE.wrapping_add_signed(power << FRACTION_BITS),
            ),
        }
    }
}
