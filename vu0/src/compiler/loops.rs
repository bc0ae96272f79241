//! Loops that run [eight turns at once](WideLoop), along the routes that they have been seen to take.

use super::turn::{self, Route, Tracer, Turn};
use crate::micro::Progress;
use crate::position::{Events, Position};
use std::ops::Range;
use twinstep_jit::{Region, Turns, Vector, WideLoop};

/// Every turn pays for every route.
const MOST_ROUTES: usize = 6;
const MOST_ENTRANCES: usize = 8;
/// The longest wait, in setbacks, before another route is looked for.
const MOST_PATIENCE: u32 = 4096;

/// Costs, in pairs of plain code: stopping at a loop, and a round of eight turns for each pair in a turn.
const STOP_COST: i64 = 60;
const ROUND_COST: i64 = 2;
/// A loop is left to plain code once it has lost this much. It can save up some times as much.
const MOST_LOST: i64 = 200_000;
const MOST_SAVED: i64 = 8 * MOST_LOST;

/// A position at which a loop has been reached. Unless its first turn is unlike the others, it has that turn's cycles
/// on each route.
type Entrance = (Position, Option<Vec<u32>>);

struct Compiled {
    wide: WideLoop,
    /// For each route, a turn that follows another.
    turns: Vec<Turn>,
    entrances: Vec<Entrance>,
}

#[derive(Default)]
pub(super) struct Loop {
    routes: Vec<Route>,
    compiled: Option<Compiled>,
    /// What it has gained over plain code.
    balance: i64,
    /// How many more turns it must fail at before it looks for a new route, and how many that was last time.
    patience: [u32; 2],
    /// Whether the next turn is known to be one that it cannot take.
    has_stopped_short: bool,
}

/// What is to be done at the start of a turn.
pub(super) enum Advice {
    Take(Stretch),
    /// Plain code takes this turn.
    OneTurn,
    /// Plain code takes as many as it likes.
    Leave,
}

/// Turns that have been computed. The guest's time passes through them, and the state follows once that is needed.
pub(super) struct Stretch {
    turns: Turns,
    entrance: usize,
    passed: usize,
    /// The cycles and pairs of every turn after the first, if the loop has one route.
    pace: Option<[u32; 2]>,
}

impl Stretch {
    /// Passes the turns that it takes to use up some cycles, and gives their cycles and pairs. It gives nothing if
    /// the turns differ, or if that would include the last.
    #[inline(always)]
    pub fn coast(&mut self, cycles_left: u64) -> Option<[u64; 2]> {
        let pace = self.pace?;
        let turns = u32::try_from(cycles_left).ok()?.div_ceil(pace[0]).max(1) as usize;
        (turns < self.turns.count - self.passed).then(|| self.pass_evenly(turns, pace))
    }

    #[inline(always)]
    fn pass_evenly(&mut self, turns: usize, pace: [u32; 2]) -> [u64; 2] {
        self.passed += turns;
        pace.map(|each| turns as u64 * u64::from(each))
    }

    #[inline(always)]
    pub fn may_reach(&self, quadwords: &Range<usize>) -> bool {
        let [first, end] = self.turns.elements.map(usize::from);
        quadwords.start < end && first < quadwords.end
    }

    pub fn is_over(&self) -> bool {
        self.passed == self.turns.count
    }
}

impl Loop {
    pub fn is_abandoned(&self) -> bool {
        self.balance < -MOST_LOST
    }

    /// A loop that `is_eager` looks for a new route at every setback.
    #[inline]
    pub fn begin(
        &mut self,
        tracer: &Tracer,
        state: &mut [Vector],
        position: &Position,
        is_eager: bool,
    ) -> Advice {
        if self.is_abandoned() {
            self.compiled = None;
            return Advice::Leave;
        }
        self.balance -= STOP_COST;
        if !std::mem::take(&mut self.has_stopped_short)
            && let Some(advice) = self.compute(tracer, state, position)
        {
            return advice;
        }
        if self.patience[0] > 0 && !is_eager {
            self.patience[0] -= 1;
        } else {
            self.patience = [MOST_PATIENCE.min(2 * self.patience[1] + 1); 2];
            if self.learn(tracer, state, *position).is_some()
                && let Some(advice) = self.compute(tracer, state, position)
            {
                return advice;
            }
        }
        match self.compiled {
            Some(_) => Advice::OneTurn,
            None => Advice::Leave,
        }
    }

    /// Gives nothing for a setback.
    #[inline]
    fn compute(
        &mut self,
        tracer: &Tracer,
        state: &mut [Vector],
        position: &Position,
    ) -> Option<Advice> {
        let compiled = self.compiled.as_mut()?;
        let known = (compiled.entrances.iter()).position(|entrance| entrance.0 == *position);
        let entrance = known.or_else(|| compiled.add_entrance(tracer, &self.routes, *position));
        let Some(entrance) = entrance.filter(|&entrance| compiled.entrances[entrance].1.is_some())
        else {
            return Some(Advice::OneTurn);
        };
        let Some(turns) = compiled.wide.compute(state) else {
            return Some(Advice::Leave);
        };
        let rounds = turns.count.div_ceil(8).max(1) as i64;
        self.balance -= rounds * ROUND_COST * i64::from(compiled.turns[0].pairs);
        (turns.count > 0).then_some(Advice::Take(Stretch {
            turns,
            entrance,
            passed: 0,
            pace: match &compiled.turns[..] {
                [turn] => Some([turn.cycles, turn.pairs]),
                _ => None,
            },
        }))
    }

    /// Adds the route of the next turn, if that is new and fits in with the others.
    #[cold]
    fn learn(&mut self, tracer: &Tracer, state: &[Vector], position: Position) -> Option<()> {
        let route = turn::next_route(tracer.setting, state, position)?;
        if self.routes.len() == MOST_ROUTES || self.routes.contains(&route) {
            return None;
        }
        let steady = tracer.turn(position, &route)?.end;
        let routes = [self.routes.clone(), vec![route]].concat();
        let turns: Vec<Turn> =
            (routes.iter().map(|route| tracer.turn(steady, route))).collect::<Option<_>>()?;
        if !turns
            .iter()
            .all(|turn| turn.end == steady && turn.beyond == turns[0].beyond)
        {
            return None;
        }
        let paths: Vec<Region> = turns.iter().map(|turn| turn.path.clone()).collect();
        self.compiled = Some(Compiled {
            wide: WideLoop::new(&paths, state)?,
            turns,
            entrances: Vec::new(),
        });
        self.routes = routes;
        Some(())
    }

    /// Passes at least one turn, and stops after the one in which the cycles run out. Also gives the pairs.
    #[inline(always)]
    pub fn pass(
        &self,
        stretch: &mut Stretch,
        position: &mut Position,
        cycles_left: u64,
    ) -> (Progress, u64) {
        let compiled = self.compiled.as_ref().expect("it has a stretch");
        let route = compiled.wide.path_of(stretch.passed);
        let mut turn = &compiled.turns[route];
        let mut cycles = u64::from(match stretch.passed {
            0 if let Some(first) = &compiled.entrances[stretch.entrance].1 => first[route],
            _ => turn.cycles,
        });
        let mut pairs = u64::from(turn.pairs);
        stretch.passed += 1;
        while cycles < cycles_left && !stretch.is_over() {
            turn = &compiled.turns[compiled.wide.path_of(stretch.passed)];
            let alike = stretch
                .pace
                .map_or(1, |_| stretch.turns.count - stretch.passed);
            let more = (stretch.coast(cycles_left - cycles))
                .unwrap_or_else(|| stretch.pass_evenly(alike, [turn.cycles, turn.pairs]));
            (cycles, pairs) = (cycles + more[0], pairs + more[1]);
        }
        let beyond =
            (turn.beyond.as_ref()).filter(|_| stretch.is_over() && stretch.turns.ends_loop);
        *position = *beyond.unwrap_or(&turn.end);
        let events = Events {
            jumped: beyond.is_none(),
            went_back: beyond.is_none(),
            ..Events::default()
        };
        (
            Progress {
                cycles,
                events,
                kick: None,
            },
            pairs,
        )
    }

    /// Brings the state up to the turns that have been passed, which have so many pairs.
    pub fn commit(&mut self, state: &mut [Vector], stretch: Stretch, pairs: u64) {
        let compiled = self.compiled.as_mut().expect("it has a stretch");
        compiled.wide.commit(state, stretch.passed);
        self.balance = MOST_SAVED.min(self.balance + pairs as i64);
        self.has_stopped_short = stretch.is_over() && !stretch.turns.ends_loop;
    }

    /// See [`WideLoop::may_store`].
    #[inline]
    pub fn may_store(&self, quadwords: Range<usize>, or_load: bool) -> bool {
        (self.compiled.as_ref()).is_some_and(|compiled| compiled.wide.may_store(quadwords, or_load))
    }
}

impl Compiled {
    /// What is in flight as a loop is entered mostly changes only the first turn's stalls.
    #[cold]
    fn add_entrance(
        &mut self,
        tracer: &Tracer,
        routes: &[Route],
        position: Position,
    ) -> Option<usize> {
        (self.entrances.len() < MOST_ENTRANCES).then_some(())?;
        let cycles = routes.iter().zip(&self.turns).map(|(route, usual)| {
            let first = tracer.turn(position, route)?;
            let is_alike = first.path.starts_like(&usual.path)
                && (first.end, first.beyond) == (usual.end, usual.beyond);
            is_alike.then_some(first.cycles)
        });
        self.entrances.push((position, cycles.collect()));
        Some(self.entrances.len() - 1)
    }
}
