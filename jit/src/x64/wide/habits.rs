//! What a loop's unchanging floats, such as a matrix, have been like. Its code counts on that, and is made again when
//! one steps out of line.

use super::facts::{BIAS, EXPONENT, FRACTION, FRACTION_BITS, Facts, LOW_HALF, Span};
use super::walk::Site;
use crate::Vector;
use bytemuck::cast_slice;
use std::collections::{BTreeMap, BTreeSet};
use twinstep_float::SIGN;

/// An exponent may stray this far from those that have been seen.
const MARGIN: i32 = 10;

#[derive(Clone, Copy)]
struct Habit {
    /// The bits of `example` that have never differed.
    steady: u32,
    example: u32,
    span: Option<Span>,
}

impl Habit {
    fn of(value: u32) -> Self {
        let clear = [EXPONENT, FRACTION, LOW_HALF].into_iter();
        let widened = |span: Span| match span.is_zero() {
            true => span,
            false => Span::new(
                (span.least - MARGIN).max(1 - BIAS),
                (span.most + MARGIN).min(BIAS),
                false,
            ),
        };
        Self {
            steady: (clear.filter(|bits| value & bits == 0)).fold(SIGN, |all, bits| all | bits),
            example: value,
            span: Span::of(value).map(widened),
        }
    }

    fn admit(&mut self, other: Self) {
        self.steady &= other.steady & !(self.example ^ other.example);
        self.span = self.span.zip(other.span).map(|(a, b)| a.union(b));
    }
}

pub(super) struct Habits {
    /// By word of the state.
    words: BTreeMap<u16, Habit>,
    /// The products that are often short.
    pub often_short: BTreeSet<Site>,
    /// Whether results leave the host's range so often that it must be known in which turns.
    pub needs_care: bool,
}

impl Habits {
    pub fn new(words: impl Iterator<Item = u16>, state: &[Vector]) -> Self {
        let values: &[u32] = cast_slice(state);
        Self {
            words: words
                .map(|word| (word, Habit::of(values[usize::from(word)])))
                .collect(),
            often_short: BTreeSet::new(),
            needs_care: false,
        }
    }

    /// Widens them to take in `state`.
    pub fn admit(&mut self, state: &[Vector]) {
        let values: &[u32] = cast_slice(state);
        for (&word, habit) in &mut self.words {
            habit.admit(Habit::of(values[usize::from(word)]));
        }
    }

    pub fn facts(&self, word: u16) -> Facts {
        let habit = self.words[&word];
        Facts {
            zeros: habit.steady & !habit.example,
            ones: habit.steady & habit.example,
            span: habit.span,
            ..Facts::default()
        }
    }

    pub fn guards(&self) -> Guards {
        let mut guards = BTreeMap::new();
        for (&word, habit) in &self.words {
            let (cell, lane) = (usize::from(word) / 4, usize::from(word) % 4);
            let guard = guards.entry(cell).or_insert(Guard {
                cell,
                steady: [0; 4],
                example: [0; 4],
                least: [0; 4],
                most: [EXPONENT as i32; 4],
                other: [0; 4],
            });
            (guard.steady[lane], guard.example[lane]) = (habit.steady, habit.example);
            if let Some(span) = habit.span {
                guard.least[lane] = (span.least + BIAS) << FRACTION_BITS;
                guard.most[lane] = (span.most + BIAS) << FRACTION_BITS;
                guard.other[lane] = if span.may_be_zero { 0 } else { -1 };
            }
        }
        Guards {
            passed: Vec::with_capacity(guards.len()),
            list: guards.into_values().collect(),
        }
    }
}

/// The habits of one cell, in a form that is quick to test.
struct Guard {
    cell: usize,
    steady: [u32; 4],
    example: [u32; 4],
    /// Exponents in their place: a range, and one more.
    least: [i32; 4],
    most: [i32; 4],
    other: [i32; 4],
}

impl Guard {
    fn holds(&self, values: Vector) -> bool {
        (0..4).all(|lane| {
            let exponent = (values.0[lane] & EXPONENT) as i32;
            (values.0[lane] ^ self.example[lane]) & self.steady[lane] == 0
                && ((self.least[lane]..=self.most[lane]).contains(&exponent)
                    || exponent == self.other[lane])
        })
    }
}

pub(super) struct Guards {
    list: Vec<Guard>,
    /// Their cells, with the values that they last passed. A model has many strips, so mostly those come again.
    passed: Vec<(usize, Vector)>,
}

impl Guards {
    #[inline]
    pub fn hold(&mut self, state: &[Vector]) -> bool {
        let are_unchanged = self.passed.len() == self.list.len()
            && self
                .passed
                .iter()
                .all(|&(cell, values)| state[cell] == values);
        are_unchanged || self.hold_afresh(state)
    }

    fn hold_afresh(&mut self, state: &[Vector]) -> bool {
        let holding = self
            .list
            .iter()
            .filter(|guard| guard.holds(state[guard.cell]));
        self.passed.clear();
        self.passed
            .extend(holding.map(|guard| (guard.cell, state[guard.cell])));
        self.passed.len() == self.list.len()
    }
}
