//! Runs eight turns of a loop at once, with a host register for each lane of each of the guest's vectors.
//!
//! Turns are first computed, which changes nothing, and then committed. So whatever is unusual only has to be noticed:
//! the turns before it count, and other code takes that one.

mod accesses;
mod code;
mod emitter;
mod encoding;
mod facts;
mod floats;
mod frame;
mod graph;
mod habits;
mod integers;
mod plan;
mod products;
mod routines;
mod walk;

use crate::ir::{BlockId, Inst};
use crate::{CodeCache, Region, Turns, Vector};
use accesses::Reach;
use code::Code;
use habits::{Guards, Habits};
use plan::{Plan, Survey};
use std::ops::Range;

/// Fewer turns that are independent of each other gain nothing.
const FEWEST_TURNS: usize = 4;
/// How many times the habits may be broken before the code is made again. It doubles each time, up to the second.
const PATIENCE: [u32; 2] = [4, 512];

/// The detours are looked at once the code has run this many turns, and again whenever it has run 16 times as many.
const FIRST_REVIEW: u32 = 1 << 13;
/// One that is taken once in so many turns costs more than doing its usual work in line.
const TURNS_PER_DETOUR: u32 = 96;

/// Careful code is the quicker once results leave the host's range more than once in so many turns. A loop can save up
/// for a few such times.
const TURNS_PER_EXCURSION: u32 = 1024;
const MOST_LEEWAY: u32 = 16 * TURNS_PER_EXCURSION;

/// A loop that is compiled to run eight turns at once.
///
/// Each of its paths is a region of one block, of computations on slots and one array. A turn leaves the path at a
/// [`restart_if`](crate::Recorder::restart_if). The loop ends after a turn that [carries](crate::Recorder::carry) zero.
pub struct WideLoop {
    paths: Vec<Vec<Inst>>,
    survey: Survey,
    habits: Habits,
    guards: Guards,
    /// How often the guards have failed, and how often they may.
    misses: u32,
    patience: u32,
    code: Code,
    /// The turns that the code has run, and how many it is next reviewed at.
    turns: u32,
    review: u32,
    /// The turns that it has saved up.
    leeway: u32,
    /// What the last turns that were computed load and store.
    reaches: Vec<Reach>,
}

impl WideLoop {
    /// Compiles a loop for numbers like those in `state`, if it and the host allow.
    pub fn new(paths: &[Region], state: &[Vector]) -> Option<Self> {
        CodeCache::is_supported().then_some(())?;
        let paths = Vec::from_iter(
            paths
                .iter()
                .map(|path| path.blocks[BlockId::ENTRY].insts.clone()),
        );
        let survey = Survey::of(&paths)?;
        let habits = Habits::new(survey.floats.iter().copied(), state);
        let plan = Plan::new(&paths, &survey, &habits)
            .filter(|plan| plan.accesses.most_turns >= FEWEST_TURNS)?;
        Some(Self {
            code: Code::new(plan, state.len())?,
            guards: habits.guards(),
            paths,
            survey,
            habits,
            misses: 0,
            turns: 0,
            review: FIRST_REVIEW,
            leeway: 2 * TURNS_PER_EXCURSION,
            patience: PATIENCE[0],
            reaches: Vec::new(),
        })
    }

    /// Computes turns up to the loop's end or the first that is unusual, and leaves `state` as it is. Gives nothing if
    /// the numbers that the loop does not change are unlike those that it is compiled for, or if it cannot tell which
    /// turn is unusual.
    pub fn compute(&mut self, state: &mut [Vector]) -> Option<Turns> {
        if !self.guards.hold(state) {
            self.adapt(state)?;
        }
        if self.turns > self.review {
            self.review_detours(state);
        }
        let code = &mut self.code;
        let Some(reached) = code.compute(state, usize::MAX) else {
            self.count_excursion(state);
            return None;
        };
        self.leeway = MOST_LEEWAY.min(self.leeway + reached.turns as u32);
        self.turns = self.turns.saturating_add(reached.turns as u32);
        self.reaches.clear();
        if reached.turns == 0 {
            return Some(Turns::default());
        }
        (self.reaches).extend(code.accesses.reaches(code.starts(), reached.turns));
        self.reaches.extend(code.gathered(reached.turns));
        let count = (code.accesses).independent_turns(code.starts(), &self.reaches, reached.turns);
        let elements = self
            .reaches
            .iter()
            .fold([u16::MAX, 0], |[first, end], reach| {
                [
                    first.min(reach.elements.start as u16),
                    end.max(reach.elements.end as u16),
                ]
            });
        Some(Turns {
            count,
            elements,
            ends_loop: reached.ends_loop && count == reached.turns,
        })
    }

    /// Which path one of the turns that have been computed takes.
    #[inline]
    pub fn path_of(&self, turn: usize) -> usize {
        (self.code.path_numbers).map_or(0, |column| self.code.frame.staged(column, turn) as usize)
    }

    /// Whether the turns that have been computed may store to some elements of the array, or with `or_load`, use them at all.
    #[inline]
    pub fn may_store(&self, elements: Range<usize>, or_load: bool) -> bool {
        let elements = elements.start as i32..elements.end as i32;
        (self.reaches.iter()).any(|reach| (reach.is_store | or_load) && reach.meets(&elements))
    }

    /// Makes the changes of the first of the turns that have been computed, of which there is at least one. Nothing
    /// that they use may have changed since.
    pub fn commit(&mut self, state: &mut [Vector], turns: usize) {
        self.code.commit(state, turns);
    }

    /// Widens the habits, and now and then compiles for them. Gives nothing unless it has.
    #[cold]
    fn adapt(&mut self, state: &[Vector]) -> Option<()> {
        self.habits.admit(state);
        self.misses += 1;
        (self.misses >= self.patience).then_some(())?;
        (self.misses, self.patience) = (0, PATIENCE[1].min(2 * self.patience));
        self.compile_again(state)
    }

    #[cold]
    fn count_excursion(&mut self, state: &[Vector]) {
        match self.leeway.checked_sub(TURNS_PER_EXCURSION) {
            Some(left) => self.leeway = left,
            None => {
                self.habits.needs_care = true;
                self.compile_again(state);
            }
        }
    }

    #[cold]
    fn review_detours(&mut self, state: &[Vector]) {
        self.review = self.review.saturating_mul(16);
        let frequent = self
            .code
            .frame
            .frequent_detours(self.turns / TURNS_PER_DETOUR);
        let sites = Vec::from_iter(frequent.filter_map(|node| self.code.detours.get(&node)));
        if !sites.is_empty() {
            self.habits.often_short.extend(sites);
            self.compile_again(state);
        }
    }

    fn compile_again(&mut self, state: &[Vector]) -> Option<()> {
        self.code = Code::new(
            Plan::new(&self.paths, &self.survey, &self.habits)?,
            state.len(),
        )?;
        (self.guards, self.turns, self.review) = (self.habits.guards(), 0, FIRST_REVIEW);
        Some(())
    }
}
