//! Issuing one pair of a microprogram. Both engines do it here.

use crate::fields::control;
use crate::pair::{Cursor, Pair};
use crate::pipeline::{Pipeline, Writes, divider_latency};
use crate::{Activity, Breaks, Effect, Fields, Lower, Unit, elementary, lower, upper};
use serde::{Deserialize, Serialize};
use twinstep_jit::Ops;

/// A branch can see an integer register as it was this many pairs ago.
const DEEPEST_HAZARD: u8 = 4;

/// An integer register that the last pairs calculated, each from the result of the one before. A branch tests its
/// operands early, and so still sees an old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Hazard {
    register: u8,
    depth: u8,
}

/// All that decides what a microprogram does next, but for values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Position {
    pub cursor: Cursor,
    pipeline: Pipeline,
    hazard: Option<Hazard>,
}

/// What came of a pair, as far as that does not depend on values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Events {
    /// It was the delay slot of a taken branch.
    pub jumped: bool,
    /// The next pair does not lie after it.
    pub went_back: bool,
    /// It has an M bit that means something.
    pub releases: bool,
    /// What the unit does now that the program has stopped.
    pub stop: Option<Activity>,
}

/// What came of a pair.
pub(crate) struct Issued<O: Ops> {
    pub cycles: u32,
    pub events: Events,
    /// As in [`Effect`]. If the branch is taken, the caller is to set the cursor's target.
    pub branch: Option<(O::Int, O::Int)>,
    pub kick: Option<O::Int>,
}

impl Position {
    /// The start of a program, with nothing in flight.
    pub fn at(pc: u16) -> Self {
        let mut position = Self::default();
        position.cursor.pc = pc;
        position
    }

    /// Whether the next pair is that at `pc`, and is not the last before a jump or the end.
    pub fn is_at_start_of(&self, pc: u16) -> bool {
        self.cursor == Self::at(pc).cursor
    }

    /// Whether a program on `unit` could get here.
    pub fn is_possible(&self, unit: Unit) -> bool {
        let is_in_memory = |pc: u16| unit.wrap_pc(pc.into()) == pc;
        let is_hazard =
            |Hazard { register, depth }| register < 16 && (1..=DEEPEST_HAZARD).contains(&depth);
        is_in_memory(self.cursor.pc)
            && self.cursor.delayed_target.is_none_or(is_in_memory)
            && self.hazard.is_none_or(is_hazard)
    }

    /// Stalls for some cycles.
    #[inline(always)]
    pub fn stall<O: Ops>(&mut self, ops: &mut O, unit: Unit, cycles: u8) {
        if cycles != 0 {
            self.hazard = None;
            self.pipeline.pass(ops, unit, cycles);
        }
    }

    /// Stalls until Q and P have arrived, and returns the cycles.
    pub fn drain<O: Ops>(&mut self, ops: &mut O, unit: Unit) -> u8 {
        let cycles = self.pipeline.divider_delay().max(self.pipeline.efu_delay());
        self.stall(ops, unit, cycles);
        self.pipeline.drain_efu(ops, unit);
        cycles
    }

    /// Carries out the next pair, and goes on to the one after it.
    #[inline(always)]
    pub fn issue<O: Ops>(
        &mut self,
        ops: &mut O,
        unit: Unit,
        breaks: Breaks,
        pair: &Pair,
    ) -> Issued<O> {
        let mut cycles = 1 + u32::from(self.wait_for(ops, unit, pair));
        let hazard = self.hazard.take();
        if let Some(op) = pair.lower {
            self.pipeline.settle_flags(ops, unit, lower::flags_read(op));
        }
        self.pipeline.keep_flags(ops, unit, pair.awaited);

        // Both halves read before either writes.
        let upper_effect = upper::execute(ops, unit, pair.upper, pair.upper_fields);
        let mut lower_effect = match pair.lower {
            Some(op) => self.lower(ops, unit, op, pair, hazard),
            None => Effect::NONE,
        };
        if pair.upper_fields.0 & control::IMMEDIATE != 0 {
            Unit::set_scalar(ops, unit.i(), ops.int(pair.lower_fields.0.into()));
        }
        // When both write one register the lower result is lost, even in lanes that the upper leaves alone.
        if let Some((register, ..)) = upper_effect.float {
            lower_effect.float.take_if(|write| write.0 == register);
        }
        let writes = Writes {
            floats: [upper_effect.float, lower_effect.float].map(|write| match write {
                Some((register @ 1.., lanes, _)) => [register as u8, lanes.0],
                _ => [0, 0],
            }),
            // A branch waits for loads, and flag tests are quick enough for it.
            integer: match (pair.lower, lower_effect.integer) {
                (Some(Lower::Ilw | Lower::Ilwr), Some((register, _))) => register as u8,
                _ => 0,
            },
        };
        let (branch, kick) = (lower_effect.branch, lower_effect.kick);
        lower_effect.commit(ops, unit);
        upper_effect.commit(ops, unit);
        self.pipeline.end_cycle(ops, unit, writes);

        let events = self.move_on(unit, breaks, pair.upper_fields);
        if events.stop.is_some() {
            cycles += u32::from(self.drain(ops, unit));
        }
        Issued {
            cycles,
            events,
            branch,
            kick,
        }
    }

    /// Stalls until the pair can be issued, and returns the cycles.
    #[inline(always)]
    fn wait_for<O: Ops>(&mut self, ops: &mut O, unit: Unit, pair: &Pair) -> u8 {
        let pipeline = &self.pipeline;
        let floats = |fields: Fields, [fs, ft]: [_; 2]| {
            let first = pipeline.float_delay(fields.fs(), fs);
            first.max(pipeline.float_delay(fields.ft(), ft))
        };
        let upper_lanes = upper::lanes_read(pair.upper, pair.upper_fields);
        let mut cycles = floats(pair.upper_fields, upper_lanes);
        let mut needs_efu = false;
        if let Some(op) = pair.lower {
            let fields = pair.lower_fields;
            cycles = cycles.max(floats(fields, lower::lanes_read(op, fields)));
            for register in lower::integers_read(op, fields) {
                cycles = cycles.max(pipeline.integer_delay(register));
            }
            needs_efu = op == Lower::Waitp || elementary::latency(op).is_some();
            if needs_efu {
                cycles = cycles.max(pipeline.efu_delay());
            } else if op == Lower::Waitq || divider_latency(op).is_some() {
                cycles = cycles.max(pipeline.divider_delay());
            }
        }
        self.stall(ops, unit, cycles);
        if needs_efu {
            self.pipeline.drain_efu(ops, unit);
        }
        cycles
    }

    /// Follows any delayed branch, and the control bits.
    #[inline(always)]
    fn move_on(&mut self, unit: Unit, breaks: Breaks, upper: Fields) -> Events {
        let last = self.cursor;
        self.cursor = last.following(unit, upper);
        let has = |bit: u32| upper.0 & bit != 0;
        Events {
            jumped: last.delayed_target.is_some(),
            went_back: self.cursor.pc <= last.pc,
            releases: has(control::RELEASE) && !unit.is_vu1(),
            stop: if breaks.debug && has(control::DEBUG) {
                Some(Activity::Debugging)
            } else if breaks.halt && has(control::HALT) {
                Some(Activity::Halted)
            } else {
                last.is_ending.then_some(Activity::Idle)
            },
        }
    }

    #[inline(always)]
    fn lower<O: Ops>(
        &mut self,
        ops: &mut O,
        unit: Unit,
        op: Lower,
        pair: &Pair,
        hazard: Option<Hazard>,
    ) -> Effect<O> {
        use Lower::*;
        let fields = pair.lower_fields;
        let hazard = hazard
            .filter(|hazard| lower::integers_read(op, fields).contains(&hazard.register.into()));
        let status_before = pair
            .is_division_awaited
            .then(|| ops.get(unit.flags().high()));
        let fresh = hazard.filter(|_| op.is_conditional()).map(|stale| {
            let register = stale.register.into();
            let value = unit.integer(ops, register);
            let distance = ops.int(16 * u64::from(stale.depth - 1));
            let old = ops.shift_right(ops.get(unit.old_integers()), distance);
            unit.set_integer(ops, register, old);
            (register, value)
        });
        let mut effect = lower::execute(ops, unit, op, fields, self.cursor.pc.into());
        if let Some((register, value)) = fresh {
            unit.set_integer(ops, register, value);
        }
        if let Some((quotient, latency)) = effect.quotient.take().zip(divider_latency(op)) {
            self.pipeline
                .start_division(ops, unit, quotient, latency, status_before);
        }
        if let Some((value, latency)) = effect.elementary.zip(elementary::latency(op)) {
            self.pipeline.start_elementary(ops, unit, value, latency);
        }
        if let (
            Iadd | Isub | Iand | Ior | Iaddi | Iaddiu | Isubiu | Mtir | Lqi | Lqd | Sqi | Sqd,
            Some((register @ 1.., _)),
        ) = (op, effect.integer)
        {
            let earlier = hazard.filter(|hazard| usize::from(hazard.register) == register);
            let mut old_values = unit.integer(ops, register);
            if earlier.is_some() {
                let older = ops.shift_left(ops.get(unit.old_integers()), ops.int(16));
                old_values = ops.or(older, old_values);
            }
            ops.set(unit.old_integers(), old_values);
            self.hazard = Some(Hazard {
                register: register as u8,
                depth: earlier.map_or(1, |hazard| DEEPEST_HAZARD.min(hazard.depth + 1)),
            });
        }
        effect
    }
}
