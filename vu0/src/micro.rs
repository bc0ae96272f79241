//! Running microprograms on the machine's clock.

use crate::compiler::{Debt, Jit};
use crate::pair::Pair;
use crate::position::{Events, Issued, Position};
use crate::tally::Tally;
use crate::{MicroprogramCost, Unit, UnknownInstruction};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use twinstep_jit::{Evaluate, Ops};

/// What a vector unit is doing, as its bits in VPU-STAT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Activity {
    /// No microprogram is under way.
    Idle = 0,
    /// In a microprogram.
    Running = 1,
    /// Stopped by a D bit.
    Debugging = 2,
    /// Stopped by a T bit.
    Halted = 4,
    /// Stopped by the EE.
    Broken = 8,
}

/// Which of the D and T bits stop a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Breaks {
    /// The D bit.
    pub debug: bool,
    /// The T bit.
    pub halt: bool,
}

/// When [`Sequencer::run`] is to return at the latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Before the first pair that is due at this cycle or later.
    Pair(u64),
    /// The same, but only on arriving from a pair at the same or a higher address. Only this lets compiled code run.
    Jump(u64),
}

/// What came of one pair, or of a stay in compiled code.
pub(crate) struct Progress {
    pub cycles: u64,
    /// Those of the last pair.
    pub events: Events,
    pub kick: Option<u64>,
}

/// How a unit is run and watched. The guest cannot tell, so this is no part of its state.
#[derive(Clone, Default)]
struct Tools {
    jit: Jit,
    tally: Option<Tally>,
}

impl PartialEq for Tools {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Tools {}

impl Hash for Tools {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Tools {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tools").finish_non_exhaustive()
    }
}

/// What a vector unit has beyond its registers and memories: its place in a program, and all that is in flight.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Sequencer {
    /// As the EE has set them in FBRST.
    pub breaks: Breaks,
    #[serde(skip, default = "unknown_unit")]
    unit: Unit,
    activity: Activity,
    cycle: u64,
    position: Position,
    has_released: bool,
    has_interrupt: bool,
    #[serde(skip)]
    tools: Tools,
}

/// A unit's place follows from the host's layout of structs, so it is not stored.
fn unknown_unit() -> Unit {
    Unit::at(0, 1)
}

impl Serialize for Sequencer {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl Sequencer {
    /// Reads back a stored one, for `unit`.
    pub fn restore<'de, D: Deserializer<'de>>(unit: Unit, input: D) -> Result<Self, D::Error> {
        let stored = Self::deserialize(input)?;
        twinstep_persist::require(stored.position.is_possible(unit), "a vector unit")?;
        Ok(Self { unit, ..stored })
    }

    /// An idle unit that interprets its programs.
    pub fn new(unit: Unit) -> Self {
        Self {
            breaks: Breaks::default(),
            unit,
            activity: Activity::Idle,
            cycle: 0,
            position: Position::default(),
            has_released: false,
            has_interrupt: false,
            tools: Tools::default(),
        }
    }

    /// Chooses whether hot programs are compiled, where the host allows. The guest cannot tell.
    #[inline]
    pub fn use_jit(&mut self, is_on: bool) {
        self.tools.jit.is_on = is_on;
    }

    /// Has code compiled once this many pairs have been interpreted from its start.
    pub fn set_compile_threshold(&mut self, pairs: u32) {
        self.tools.jit.threshold = pairs;
    }

    /// What the JIT has done so far.
    pub fn jit_statistics(&self) -> crate::JitStatistics {
        self.tools.jit.statistics
    }

    /// Must be called when VU1's micro memory is written. VU0's is compared with compiled code at each
    /// [`run`](Self::run).
    #[inline]
    pub fn notice_new_code(&mut self) {
        self.tools.jit.doubt_code();
    }

    /// Starts to count each microprogram's time, unless it is counted already.
    pub fn start_tally(&mut self) {
        self.tools.tally.get_or_insert_default();
    }

    /// What has been counted since the start or the last call.
    pub fn take_tally(&mut self) -> Vec<MicroprogramCost> {
        let tally = self.tools.tally.as_mut();
        tally.map(Tally::take).unwrap_or_default()
    }

    /// Starts a program at `cycle`: at an address in instruction pairs, or else where the last one stopped.
    pub fn start(&mut self, state: &mut impl Evaluate, address: Option<u64>, cycle: u64) {
        self.settle(state);
        let unit = self.unit;
        let pc = unit.wrap_pc(address.unwrap_or(state.get(unit.pc())));
        state.set(unit.pc(), pc.into());
        (self.activity, self.cycle) = (Activity::Running, cycle);
        (self.position, self.has_released) = (Position::at(pc), false);
        if let Some(tally) = &mut self.tools.tally {
            tally.start(unit.code(state.state()), pc, address.is_some());
        }
    }

    /// What the unit is doing at [`cycle`](Self::cycle).
    #[inline(always)]
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Whether a program has yet to stop.
    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.activity == Activity::Running
    }

    /// The cycle that the program has reached, or at which it stopped.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// Whether a pair with the M bit has run since the last call.
    pub fn take_release(&mut self) -> bool {
        std::mem::take(&mut self.has_released)
    }

    /// Whether a D or T bit has stopped a program since the last call.
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.has_interrupt)
    }

    /// Whether [`take_interrupt`](Self::take_interrupt) has something, or may yet have.
    pub fn may_interrupt(&self) -> bool {
        self.has_interrupt || self.is_running() && self.breaks != Breaks::default()
    }

    /// Stalls the program until `cycle`.
    #[inline]
    pub fn wait_until(&mut self, state: &mut impl Evaluate, cycle: u64) {
        if cycle > self.cycle {
            self.settle(state);
            let cycles = cycle - self.cycle;
            // Nothing stays in flight for longer.
            let felt = cycles.try_into().unwrap_or(u8::MAX);
            self.position.stall(state, self.unit, felt);
            self.cycle = cycle;
            self.count(cycles);
        }
    }

    /// FBRST's reset. The registers and memories keep their contents, and must be [settled](Self::settle).
    pub fn reset(&mut self) {
        *self = Self {
            tools: std::mem::take(&mut self.tools),
            ..Self::new(self.unit)
        };
    }

    /// FBRST's force break.
    pub fn force_break(&mut self, state: &mut impl Evaluate) {
        self.settle(state);
        self.cycle += u64::from(self.position.drain(state, self.unit));
        self.activity = Activity::Broken;
    }

    /// Runs until the program stops, the limit is reached, or just after a pair with XGKICK or, on VU0, the M bit.
    /// Returns the address of XGKICK's packet, in quadwords.
    pub fn run(
        &mut self,
        state: &mut impl Evaluate,
        limit: Limit,
    ) -> Result<Option<usize>, UnknownInstruction> {
        let kick = self.run_ahead(state, limit);
        self.settle(state);
        kick
    }

    /// The same, but at the limit the registers and data memory may lag behind until they are [settled](Self::settle).
    /// So a loop that is run in slices is still computed in one go.
    #[inline(always)]
    pub fn run_ahead(
        &mut self,
        state: &mut impl Evaluate,
        limit: Limit,
    ) -> Result<Option<usize>, UnknownInstruction> {
        if let Limit::Jump(cycle) = limit
            && let Some(cycles) = self.tools.jit.coast(cycle.saturating_sub(self.cycle))
        {
            self.cycle += cycles;
            self.count(cycles);
            return Ok(None);
        }
        self.run_on(state, limit)
    }

    #[inline(never)]
    fn run_on(
        &mut self,
        state: &mut impl Evaluate,
        limit: Limit,
    ) -> Result<Option<usize>, UnknownInstruction> {
        if !self.is_running() {
            return Ok(None);
        }
        if !self.unit.is_vu1() {
            self.notice_new_code();
        }
        let start = self.cycle;
        let kick = self.run_pairs(state, limit);
        state.set(self.unit.pc(), self.position.cursor.pc.into());
        self.count(self.cycle - start);
        Ok(kick?.map(|address| (address & self.unit.data_mask()) as usize))
    }

    /// Whether the state shows all that the program has done.
    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        !self.tools.jit.has_debt()
    }

    /// Makes it so. That is needed before anything else reads the registers, or changes them or micro memory.
    #[inline(always)]
    pub fn settle(&mut self, state: &mut impl Evaluate) {
        if !self.is_settled() {
            self.pay(state);
        }
    }

    /// The same, if it is needed before these quadwords of data memory are read, or if `is_write` written.
    #[inline]
    pub fn settle_for(
        &mut self,
        state: &mut impl Evaluate,
        quadwords: Range<usize>,
        is_write: bool,
    ) {
        if self.tools.jit.may_store(quadwords, is_write) {
            self.pay(state);
        }
    }

    #[inline(never)]
    fn pay(&mut self, state: &mut impl Evaluate) {
        if let Some(Debt { start, pairs }) = self.tools.jit.pay(state.state_mut()) {
            self.position = start;
            for _ in 0..pairs {
                self.interpret(state).expect("the pairs have been compiled");
            }
        }
    }

    #[inline(always)]
    fn count(&mut self, cycles: u64) {
        if let Some(tally) = &mut self.tools.tally {
            tally.add(0, cycles);
        }
    }

    #[inline(always)]
    fn run_pairs(
        &mut self,
        state: &mut impl Evaluate,
        limit: Limit,
    ) -> Result<Option<u64>, UnknownInstruction> {
        if let Limit::Pair(_) = limit {
            self.settle(state);
        }
        let mut may_have_code = true;
        while !matches!(limit, Limit::Pair(cycle) if self.cycle >= cycle) {
            let compiled = match limit {
                Limit::Jump(cycle) if may_have_code => {
                    let (setting, left) =
                        ((self.unit, self.breaks), cycle.saturating_sub(self.cycle));
                    let resumed =
                        (self.tools.jit).resume(state.state_mut(), &mut self.position, left);
                    resumed.or_else(|| {
                        self.settle(state);
                        (self.tools.jit).run(state.state_mut(), setting, &mut self.position, left)
                    })
                }
                _ => None,
            };
            may_have_code = compiled.is_some();
            let Progress {
                cycles,
                events,
                kick,
            } = match compiled {
                Some(progress) => progress,
                None => self.interpret(state)?,
            };
            self.cycle += cycles;
            self.has_released |= events.releases;
            if let Some(activity) = events.stop {
                self.activity = activity;
                self.has_interrupt |= activity != Activity::Idle;
            }
            let is_due =
                events.went_back && matches!(limit, Limit::Jump(cycle) if self.cycle >= cycle);
            if kick.is_some() || events.releases || events.stop.is_some() || is_due {
                return Ok(kick);
            }
            may_have_code |= events.jumped || events.went_back;
        }
        Ok(None)
    }

    #[inline(never)]
    fn issue_any<S: Evaluate>(&mut self, state: &mut S) -> Result<Issued<S>, UnknownInstruction> {
        let (unit, code) = (self.unit, self.unit.code(state.state()));
        let pair = Pair::fetch(unit, self.position.cursor, &mut |pc| code[usize::from(pc)])?;
        Ok(self.position.issue(state, unit, self.breaks, &pair))
    }

    #[inline(always)]
    fn interpret(&mut self, state: &mut impl Evaluate) -> Result<Progress, UnknownInstruction> {
        let (unit, code) = (self.unit, self.unit.code(state.state()));
        let cursor = self.position.cursor;
        // The pairs after XGKICK are interpreted, and mostly idle. Their own copy of `issue` is far quicker.
        let issued = match Pair::idle(code[usize::from(cursor.pc)]) {
            Some(idle) => self.position.issue(state, unit, self.breaks, &idle),
            None => self.issue_any(state)?,
        };
        if let Some((1.., target)) = issued.branch {
            self.position.cursor.delayed_target = Some(unit.wrap_pc(target));
        }
        self.tools.jit.count_interpreted();
        Ok(Progress {
            cycles: issued.cycles.into(),
            events: issued.events,
            kick: issued.kick,
        })
    }
}
