//! The core as the machine drives it.

use crate::compiler::{Jit, JitStatistics};
use crate::interpreter::{DecodeCache, Fault, FreeLines, Interpreter, Plans};
use crate::mmu::PageCache;
use crate::{Breakpoints, Cause, Cpu, Devices, Exception, Memory, Probe, Tally, Timing, Way, Word};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::hash::{Hash, Hasher};

/// How guest code is run. The guest cannot tell which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Hot code is compiled, where the host allows.
    #[default]
    Jit,
    /// Nothing is compiled. It is the reference for the JIT.
    Interpreter,
}

/// Why [`Ee::run`] returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The deadline has passed, or an interrupt may have become due.
    Deadline,
    /// The next instruction raises this, and has changed nothing. See [`Cpu::enter_exception`] and
    /// [`Cpu::skip_instruction`].
    Exception(Exception),
    /// The next instruction needs something that twinstep lacks.
    Unimplemented(String),
    /// The next instruction has a breakpoint. Running on from here executes it.
    Breakpoint,
    /// The trace should be drained.
    TraceFull,
}

impl From<Exception> for Stop {
    fn from(exception: Exception) -> Self {
        Self::Exception(exception)
    }
}

/// The R5900 with its memory.
#[derive(Clone)]
pub struct Ee {
    /// The processor's state.
    pub cpu: Cpu,
    /// RAM and the scratchpad.
    pub memory: Memory,
    /// How guest code is run.
    pub engine: Engine,
    /// How cycles are counted.
    pub timing: Timing,
    /// Where a run stops for its caller.
    pub breakpoints: Breakpoints,
    pub(crate) tally: Option<Tally>,
    /// The timing for which memory's permits were given.
    permitted_timing: Timing,
    pub(crate) deadline: u64,
    /// The address and instruction count of the last breakpoint reported.
    pub(crate) reported_breakpoint: Option<(u32, u64)>,
    /// Whether the deadline was found to have passed together with another stop, and is reported next.
    is_deadline_deferred: bool,
    pub(crate) pages: PageCache,
    pub(crate) free_lines: FreeLines,
    pub(crate) decoded: DecodeCache,
    /// Made on first use, and taken out while the interpreter runs.
    pub(crate) plans: Option<Box<Plans>>,
    pub(crate) may_plan: bool,
    pub(crate) jit: Jit,
}

impl Ee {
    /// A core with zeroed memory, as [`Cpu::new`] describes it.
    pub fn new() -> Self {
        Self::with(Cpu::new(), Memory::new(), Timing::default())
    }

    fn with(cpu: Cpu, memory: Memory, timing: Timing) -> Self {
        Self {
            cpu,
            memory,
            engine: Engine::default(),
            timing,
            breakpoints: Breakpoints::new(),
            tally: None,
            permitted_timing: Timing::default(),
            deadline: 0,
            reported_breakpoint: None,
            is_deadline_deferred: false,
            pages: PageCache::new(),
            free_lines: FreeLines::new(),
            decoded: DecodeCache::new(),
            plans: None,
            may_plan: true,
            jit: Jit::new(),
        }
    }

    /// Runs until something needs the caller.
    ///
    /// The time is compared with `deadline` only on arriving from a backward branch or jump, and after a device access
    /// or a system instruction. So stopping for a breakpoint or the trace, and going on, changes nothing.
    #[inline]
    pub fn run(&mut self, devices: &mut dyn Devices, deadline: u64) -> Stop {
        (self.run_to_breakpoint(devices, deadline)).map_or_else(|stop| *stop, |()| Stop::Breakpoint)
    }

    /// The same, but quicker for a breakpoint that compiled code has come to, which it gives as `Ok`.
    #[inline(always)]
    pub fn run_to_breakpoint(
        &mut self,
        devices: &mut dyn Devices,
        deadline: u64,
    ) -> Result<(), Box<Stop>> {
        if std::mem::take(&mut self.is_deadline_deferred) {
            return Err(Stop::Deadline.into());
        }
        let result = self.run_engine(devices, deadline);
        self.memory.summarise();
        result
    }

    #[inline(always)]
    fn run_engine(&mut self, devices: &mut dyn Devices, deadline: u64) -> Result<(), Fault> {
        self.deadline = deadline;
        self.cpu.vu0.use_jit(self.engine == Engine::Jit);
        if self.pages.follow(&self.cpu.cop0)
            | (std::mem::replace(&mut self.permitted_timing, self.timing) != self.timing)
        {
            self.memory.guest.revoke_all();
        }
        // Only the interpreter sees every access, and every event of the performance counters.
        let wants_jit = self.engine == Engine::Jit
            && !self.memory.trace.accesses
            && !self.cpu.cop0.performance.counts_occurrences();
        if let Some(mut compiler) = wants_jit.then(|| self.jit.borrow(&self.memory)).flatten() {
            let result = compiler.run_to_breakpoint(&mut Interpreter::new(self, devices));
            self.jit.give_back(compiler);
            return result;
        }
        self.jit.drop_stale_code(&mut self.memory);
        Err(Interpreter::new(self, devices).run())
    }

    /// Sets or removes the probe on one way of a branch. Compiled code that has another idea of it is dropped.
    pub fn set_probe(&mut self, way: Way, probe: Option<Probe>) {
        let probes = &mut self.memory.trace.probes;
        let old = match probe {
            Some(probe) => probes.insert(way, probe),
            None => probes.remove(&way),
        };
        if old != probe {
            self.breakpoints.added.insert(way.from);
        }
    }

    /// [`Cpu::skip_instruction`], with its cycle in the tally.
    pub fn skip_instruction(&mut self) {
        let pc = self.cpu.pc();
        if self.tally.is_some()
            && let Some(word) = self.cpu.peek_word(&self.memory, pc)
        {
            self.tally_cost((pc, Word(word)), Cause::Issue, 1, 1);
        }
        self.cpu.skip_instruction();
    }

    /// Starts to keep a [`Tally`], unless one is kept already. The guest cannot tell.
    pub fn start_tally(&mut self) {
        self.tally.get_or_insert_default();
    }

    /// What has been tallied since the start or the last call. It takes time in proportion to the code compiled.
    pub fn take_tally(&mut self) -> Tally {
        if let Some(mut plans) = self.plans.take() {
            plans.settle(self);
            self.plans = Some(plans);
        }
        let mut tally = self.tally.as_mut().map(std::mem::take).unwrap_or_default();
        self.jit.settle(&mut self.memory, &mut tally);
        tally
    }

    /// Has code compiled once it has been reached this many times. The guest cannot tell.
    pub fn set_compile_threshold(&mut self, times: u32) {
        self.jit.threshold = times;
    }

    /// Has the interpreter take one instruction at a time, which is the slow reference for both engines.
    pub fn forbid_plans(&mut self) {
        self.may_plan = false;
    }

    /// What the JIT has done so far.
    pub fn jit_statistics(&self) -> JitStatistics {
        self.jit.statistics()
    }

    /// Whether the core stops at `address`, as things are.
    #[inline(always)]
    pub(crate) fn has_breakpoint(&self, address: u32) -> bool {
        self.breakpoints
            .contains(address, self.memory.is_summarising())
    }

    /// Whether the next instruction has a breakpoint, or `None` if that is yet to be stopped for.
    #[inline(always)]
    pub(crate) fn pass_breakpoint(&mut self) -> Option<bool> {
        if !self.has_breakpoint(self.cpu.pc()) {
            return Some(false);
        }
        let here = Some((self.cpu.pc(), self.cpu.instructions));
        (std::mem::replace(&mut self.reported_breakpoint, here) == here).then_some(true)
    }

    /// Stops if the trace is to be drained, or if the deadline is to be looked at and has passed.
    #[inline(always)]
    pub(crate) fn stop_if(&mut self, drain_trace: bool, check_deadline: bool) -> Result<(), Stop> {
        let is_due = check_deadline && self.cpu.cycles >= self.deadline;
        if drain_trace {
            self.is_deadline_deferred = is_due;
            return Err(Stop::TraceFull);
        }
        if is_due { Err(Stop::Deadline) } else { Ok(()) }
    }
}

impl Default for Ee {
    fn default() -> Self {
        Self::new()
    }
}

impl Hash for Ee {
    /// Hashes what the guest can tell, and not how it is run or watched.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.cpu.hash(hasher);
        self.memory.hash(hasher);
    }
}

/// What a save state holds of an [`Ee`]. The rest is about how it is run or watched.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    cpu: Cow<'a, Cpu>,
    memory: Cow<'a, Memory>,
    timing: Timing,
}

impl Serialize for Ee {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let stored = Stored {
            cpu: Cow::Borrowed(&self.cpu),
            memory: Cow::Borrowed(&self.memory),
            timing: self.timing,
        };
        stored.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Ee {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let Stored {
            cpu,
            memory,
            timing,
        } = Stored::deserialize(input)?;
        Ok(Self::with(cpu.into_owned(), memory.into_owned(), timing))
    }
}
