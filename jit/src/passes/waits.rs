//! Removes waits for results that cannot be pending.
//!
//! What is pending where a region starts is not known, and nearly always nothing. So a loop may guess that, and have it
//! tested on the way in.

use super::layout::back_edges;
use crate::Point;
use crate::ir::{BlockId, Effect, Elapsed, End, Inst, PerBlock, Region, Stall};

/// What is known of one busy unit.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    /// The results that may be pending.
    possible: u32,
    /// Whether they all are.
    is_certain: bool,
    /// The cycles until it is done, while no time has passed that depends on the run.
    cycles_left: Option<u32>,
}

impl Pending {
    const UNKNOWN: Self = Self {
        possible: !0,
        is_certain: false,
        cycles_left: None,
    };

    /// Steps over a wait, and returns what is left to do of it.
    fn wait(&mut self, unit: u32, results: u32, early: u32) -> Option<Stall> {
        if self.possible & results == 0 {
            return None;
        }
        if !std::mem::take(&mut self.is_certain) {
            self.possible &= !results;
            return Some(Stall::Wait {
                unit,
                results,
                early,
            });
        }
        // A wait that finds any of its results pending clears them all.
        self.possible = 0;
        Some(match self.cycles_left.take() {
            Some(left) => Stall::FinishAfter {
                unit,
                cycles: left.saturating_sub(early),
            },
            None => Stall::Finish { unit, early },
        })
    }

    fn either(self, other: Self) -> Self {
        Self {
            possible: self.possible | other.possible,
            is_certain: self.is_certain && other.is_certain && self.possible == other.possible,
            cycles_left: self.cycles_left.filter(|_| self == other),
        }
    }
}

/// A unit, and all the results that the region waits for.
#[derive(Clone, Copy)]
struct Awaited {
    unit: u32,
    results: u32,
}

/// A loop guesses if its first block has one of the `guess_points`, at which a wrong guess stops.
pub(crate) fn run(region: &mut Region, guess_points: &PerBlock<Option<Point>>) {
    let units = awaited_units(region);
    if units.is_empty() {
        return;
    }
    let guesses = ways_into_loops(region, guess_points);
    let mut at_start = region.blocks.filled(Vec::new());
    at_start[BlockId::ENTRY] = vec![Pending::UNKNOWN; units.len()];
    let (mut waiting, mut state) = (vec![BlockId::ENTRY], Vec::new());
    while let Some(id) = waiting.pop() {
        state.clone_from(&at_start[id]);
        for &inst in &region.blocks[id].insts {
            step(inst, &units, &mut state);
        }
        if let Some(point) = guesses[id] {
            guess(point, &units, &mut state, |_| {});
        }
        for target in region.blocks[id].end.successors() {
            if admit(&mut at_start[target], &state) && !waiting.contains(&target) {
                waiting.push(target);
            }
        }
    }
    for id in region.blocks.ids() {
        let (insts, state) = (&mut region.blocks[id].insts, &mut at_start[id]);
        if state.is_empty() {
            continue;
        }
        for inst in insts.iter_mut() {
            *inst = step(*inst, &units, state);
        }
        if let Some(point) = guesses[id] {
            guess(point, &units, state, |test| insts.push(test));
        }
    }
}

fn awaited_units(region: &Region) -> Vec<Awaited> {
    let mut units = Vec::<Awaited>::new();
    for inst in region.blocks.0.iter().flat_map(|block| &block.insts) {
        if let Inst::Stall(Stall::Wait { unit, results, .. }, _) = *inst {
            match units.iter_mut().find(|known| known.unit == unit) {
                Some(known) => known.results |= results,
                None => units.push(Awaited { unit, results }),
            }
        }
    }
    units
}

/// For each block that jumps into a loop from outside, the loop's point.
fn ways_into_loops(region: &Region, points: &PerBlock<Option<Point>>) -> PerBlock<Option<Point>> {
    let latches = back_edges(region);
    let way_in = |id| match region.blocks[id].end {
        End::Jump(header) if !latches[header].is_empty() && !latches[header].contains(&id) => {
            points[header]
        }
        _ => None,
    };
    PerBlock(region.blocks.ids().map(way_in).collect())
}

/// Allows for one more way into a block. Returns whether that changes anything.
fn admit(known: &mut Vec<Pending>, incoming: &[Pending]) -> bool {
    let mut has_changed = known.is_empty();
    if has_changed {
        known.extend(incoming);
    }
    for (known, &other) in known.iter_mut().zip(incoming) {
        has_changed |= std::mem::replace(known, known.either(other)) != *known;
    }
    has_changed
}

/// Steps over `inst`, and returns what to put in its place.
fn step(inst: Inst, units: &[Awaited], state: &mut [Pending]) -> Inst {
    let index_of = |unit| units.iter().position(|known| known.unit == unit);
    let inst = match inst {
        Inst::Stall(
            Stall::Occupy {
                unit,
                results,
                cycles,
            },
            _,
        ) => {
            if let Some(index) = index_of(unit) {
                state[index] = Pending {
                    possible: results,
                    is_certain: true,
                    cycles_left: Some(cycles),
                };
            }
            return inst;
        }
        Inst::Stall(
            Stall::Wait {
                unit,
                results,
                early,
            },
            counter,
        ) if let Some(index) = index_of(unit) => {
            let stall = state[index].wait(unit, results, early);
            stall.map_or(Inst::Nop, |stall| Inst::Stall(stall, counter))
        }
        _ => inst,
    };
    match inst {
        Inst::Advance(Elapsed { cycles, .. })
        | Inst::Stall(Stall::FinishAfter { cycles, .. }, _) => {
            for left in state
                .iter_mut()
                .flat_map(|pending| &mut pending.cycles_left)
            {
                *left = left.saturating_sub(cycles);
            }
        }
        Inst::Stall(..) | Inst::Load(_) | Inst::Store(..) | Inst::StorePart(..) => {
            state
                .iter_mut()
                .for_each(|pending| pending.cycles_left = None);
        }
        _ if inst.effect() == Effect::Barrier => state.fill(Pending::UNKNOWN),
        _ => {}
    }
    inst
}

fn guess(point: Point, units: &[Awaited], state: &mut [Pending], mut test: impl FnMut(Inst)) {
    for (&Awaited { unit, results }, pending) in units.iter().zip(state) {
        if pending.possible & results != 0 && !pending.is_certain {
            pending.possible &= !results;
            test(Inst::ExitIfPending {
                unit,
                results,
                point,
            });
        }
    }
}
