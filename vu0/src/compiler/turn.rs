//! One turn of a loop: which way it goes, and what it does on that way.

use super::host::Draft;
use crate::fields::control;
use crate::pair::Pair;
use crate::position::{Events, Position};
use crate::{Breaks, Fields, Lower, Unit, lower};
use std::collections::BTreeSet;
use twinstep_jit::{Condition, Ops, Point, Recorder, Region, Vector};

/// The longest turn that is followed.
const MOST_PAIRS: u32 = 400;

/// For each branch of a turn, where it goes if it is taken.
pub(super) type Route = Vec<Option<u16>>;

/// Where the loops start that hold no other loop, no XGKICK and no end.
pub(super) fn simple_loops(unit: Unit, code: &[u64]) -> BTreeSet<u16> {
    let (mut heads, mut first_free) = (BTreeSet::new(), 0);
    for (pc, &pair) in (0..).zip(code) {
        let (upper, fields) = ((pair >> 32) as u32, Fields(pair as u32));
        let op = Lower::decode(fields.0).filter(|_| upper & control::IMMEDIATE == 0);
        let target = unit.wrap_pc(lower::target(fields, pc.into()));
        let closes_loop =
            op.is_some_and(|op| op == Lower::B || op.is_conditional()) && target <= pc;
        if closes_loop && target >= first_free {
            heads.insert(target);
        }
        if closes_loop || op == Some(Lower::Xgkick) || upper & control::END != 0 {
            first_free = pc + 1;
        }
    }
    heads
}

/// Whether a turn is over, or nothing if it has done more than jump ahead.
fn is_over(events: Events, position: &Position, head: u16) -> Option<bool> {
    let is_back = position.is_at_start_of(head);
    (events.stop.is_none() && !events.releases && events.went_back == is_back).then_some(is_back)
}

/// The route of the turn that starts at `position`, as if the loop went on after it.
pub(super) fn next_route(
    (unit, breaks): (Unit, Breaks),
    state: &[Vector],
    mut position: Position,
) -> Option<Route> {
    let (code, mut draft) = (unit.code(state), Draft(state.to_vec()));
    let (head, mut route) = (position.cursor.pc, Route::new());
    for _ in 0..MOST_PAIRS {
        let pair = Pair::fetch(unit, position.cursor, &mut |pc| code[usize::from(pc)]).ok()?;
        let issued = position.issue(&mut draft, unit, breaks, &pair);
        if let Some((condition, target)) = issued.branch {
            let target =
                Some(unit.wrap_pc(target)).filter(|&target| condition != 0 || target == head);
            position.cursor.delayed_target = target;
            route.push(target);
        }
        if is_over(issued.events, &position, head)? {
            return Some(route);
        }
    }
    None
}

/// A turn along a route.
pub(super) struct Turn {
    pub path: Region,
    pub cycles: u32,
    pub pairs: u32,
    /// At the start of the next.
    pub end: Position,
    /// Where it ends instead if it is the last, unless that takes other work.
    pub beyond: Option<Position>,
}

/// Which way a turn's last branch is recorded.
#[derive(Clone, Copy, PartialEq)]
enum Closing {
    /// Back, and a turn that goes on leaves the path.
    Required,
    /// Back, with the condition carried.
    Back,
    /// On, with the same.
    On,
}

/// What turns are recorded from. `code` gives nothing for a pair that they may not depend on.
pub(super) struct Tracer<'a> {
    pub setting: (Unit, Breaks),
    pub code: &'a dyn Fn(u16) -> Option<u64>,
}

impl Tracer<'_> {
    pub fn turn(&self, start: Position, route: &Route) -> Option<Turn> {
        let [back, on] =
            [Closing::Back, Closing::On].map(|closing| self.record(start, route, closing));
        match (back?, on) {
            (back, Some(on)) if back.path.starts_like(&on.path) && back.cycles == on.cycles => {
                Some(Turn {
                    beyond: Some(on.end),
                    ..back
                })
            }
            _ => self.record(start, route, Closing::Required),
        }
    }

    fn record(&self, mut position: Position, route: &Route, closing: Closing) -> Option<Turn> {
        let ((unit, breaks), head) = (self.setting, position.cursor.pc);
        let (mut recorder, mut route, mut cycles) = (Recorder::new(), route.iter(), 0);
        let (mut is_known, mut is_last) = (true, false);
        for pairs in 1..=MOST_PAIRS {
            let mut read = |pc| {
                is_known &= (self.code)(pc).is_some();
                (self.code)(pc).unwrap_or(0)
            };
            let pair = Pair::fetch(unit, position.cursor, &mut read).ok()?;
            let issued = position.issue(&mut recorder, unit, breaks, &pair);
            cycles += issued.cycles;
            if !is_known || issued.kick.is_some() || issued.branch.is_some() && is_last {
                return None;
            }
            let has_come_back = is_over(issued.events, &position, head)?;
            if is_last || has_come_back {
                recorder.exit(Point(0));
                return (is_last && has_come_back != (closing == Closing::On)).then(|| Turn {
                    path: recorder.finish(),
                    cycles,
                    pairs,
                    end: position,
                    beyond: None,
                });
            }
            let Some((condition, target)) = issued.branch else {
                continue;
            };
            let destination = *route.next()?;
            is_last = destination == Some(head);
            if let Some(destination) = destination {
                let target = recorder.and(target, recorder.int(unit.wrap_pc(!0).into()));
                let expected = recorder.int(destination.into());
                recorder.restart_if(recorder.compare(Condition::NotEqual, target, expected));
            }
            match destination {
                Some(_) if is_last && closing != Closing::Required => recorder.carry(condition),
                Some(_) => recorder.restart_if(recorder.compare(
                    Condition::Equal,
                    condition,
                    recorder.int(0),
                )),
                None => recorder.restart_if(condition),
            }
            position.cursor.delayed_target =
                destination.filter(|_| !(is_last && closing == Closing::On));
        }
        None
    }
}
