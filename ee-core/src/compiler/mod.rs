//! The JIT engine: interprets cold code while learning its branches, compiles what gets hot, and drops what changes.

mod catalogue;
mod emitter;
mod formation;
mod host;
mod inlining;
mod ledger;
mod profile;
mod variant;
mod waypoint;

use crate::cop0::{register, status};
use crate::interpreter::{Fault, Interpreter};
use crate::memory::offset_of;
use crate::{Ee, Memory, Stop, Tally, Timing, Way};
use catalogue::Catalogue;
use emitter::{Emitter, Path};
use host::Guest;
use ledger::Ledger;
use profile::Profile;
use twinstep_jit::{CodeCache, Point, Recorder, Stopped};
use variant::Variant;
use waypoint::{Purpose, Waypoint};

/// Compiling an instruction costs about as much as interpreting it this many times.
const DEFAULT_THRESHOLD: u32 = 100;

/// A block that a region covers is still interpreted after a stop there. Another region from it would be much the same, so
/// its threshold rises by the usual one for each this many instructions in the first.
const USUAL_INSTRUCTIONS: u32 = 25;

/// All code is dropped once it has this many, which bounds their memory.
const MOST_WAYPOINTS: usize = 400_000;

/// What the JIT has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JitStatistics {
    /// Regions compiled.
    pub regions: u64,
    /// Guest instructions in them.
    pub instructions_compiled: u64,
    /// Those of them that take up room now.
    pub instructions_held: u64,
    /// Guest instructions executed as compiled code.
    pub instructions_run: u64,
    /// Times that compiled code stopped.
    pub exits: u64,
}

/// An [`Ee`]'s compiler, which is made on first use. A clone starts without compiled code.
pub(crate) struct Jit {
    pub threshold: u32,
    compiler: Option<Box<Compiler>>,
    is_unavailable: bool,
}

impl Jit {
    pub fn new() -> Self {
        Self {
            threshold: DEFAULT_THRESHOLD,
            compiler: None,
            is_unavailable: false,
        }
    }

    /// Takes the compiler out for a run, if this host has one.
    #[inline(always)]
    pub fn borrow(&mut self, memory: &Memory) -> Option<Box<Compiler>> {
        self.compiler.take().or_else(|| self.make_compiler(memory))
    }

    #[cold]
    fn make_compiler(&mut self, memory: &Memory) -> Option<Box<Compiler>> {
        if self.is_unavailable {
            return None;
        }
        let compiler = Compiler::new(memory).map(Box::new);
        self.is_unavailable = compiler.is_none();
        if self.is_unavailable {
            let cause = match CodeCache::is_supported() {
                true => "the JIT cannot reserve its address space (see `ulimit -v`)",
                false => "this host cannot run compiled code",
            };
            tracing::warn!("{cause}, so the interpreter is used");
        }
        compiler
    }

    #[inline(always)]
    pub fn give_back(&mut self, compiler: Box<Compiler>) {
        self.compiler = Some(compiler);
    }

    /// Keeps the list of changed code short while none is run.
    pub fn drop_stale_code(&mut self, memory: &mut Memory) {
        match &mut self.compiler {
            Some(compiler) => compiler.drop_stale_code(memory),
            None => memory.stale_code.clear(),
        }
    }

    /// Adds what compiled code has counted to `tally`.
    pub fn settle(&mut self, memory: &mut Memory, tally: &mut Tally) {
        if let Some(compiler) = &mut self.compiler {
            compiler.ledger.settle(memory, tally);
        }
    }

    pub fn statistics(&self) -> JitStatistics {
        self.compiler
            .as_ref()
            .map(|compiler| JitStatistics {
                instructions_held: compiler.catalogue.instructions() as u64,
                ..compiler.statistics
            })
            .unwrap_or_default()
    }
}

impl Clone for Jit {
    fn clone(&self) -> Self {
        Self {
            compiler: None,
            ..*self
        }
    }
}

/// What all the compiled code takes for granted.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Assumptions {
    map_version: u64,
    timing: Timing,
    keeps_tally: bool,
    /// Once calls have been traced, compiled code goes on noting them, so that switching that off and on is free.
    notes_transfers: bool,
}

pub(crate) struct Compiler {
    cache: CodeCache,
    catalogue: Catalogue,
    profile: Profile,
    /// What each point of the compiled code stands for.
    waypoints: Vec<Waypoint>,
    ledger: Ledger,
    assumptions: Assumptions,
    statistics: JitStatistics,
}

impl Compiler {
    fn new(memory: &Memory) -> Option<Self> {
        Some(Self {
            cache: CodeCache::new(&memory.guest)?,
            ledger: Ledger::default(),
            catalogue: Catalogue::default(),
            profile: Profile::default(),
            waypoints: Vec::new(),
            assumptions: Assumptions::default(),
            statistics: JitStatistics::default(),
        })
    }

    /// Whatever changes the address map or Status also ends the run, so they are looked at only here.
    ///
    /// A checker has this go from one breakpoint to the next millions of times. So that stop needs no box, and all
    /// else is kept out of line.
    pub fn run_to_breakpoint(&mut self, interpreter: &mut Interpreter) -> Result<(), Fault> {
        self.follow(interpreter.ee);
        let wanted = status::CU0 << 1 | status::CU0 << 2;
        let is_ordinary =
            interpreter.ee.cpu.cop0.registers[register::STATUS] & (wanted | status::ERL) == wanted;
        loop {
            let ee = &mut *interpreter.ee;
            let Some(resumes) = ee.pass_breakpoint() else {
                return Ok(());
            };
            let variant = Variant {
                logging: ee.memory.logging(),
                resumes,
            };
            if is_ordinary && self.has_code_for(ee, variant) {
                self.run_compiled(interpreter)?;
            } else {
                self.interpret(interpreter, true)?;
            }
        }
    }

    /// Runs a block, and adds its end to the profile if there is something to `learn` from that.
    #[inline(never)]
    fn interpret(&mut self, interpreter: &mut Interpreter, learn: bool) -> Result<(), Fault> {
        interpreter.ee.pass_breakpoint().ok_or(Stop::Breakpoint)?;
        let transfer = interpreter.run_block()?;
        if learn {
            self.profile.record(transfer);
        }
        Ok(())
    }

    /// Drops the code that no longer fits how `ee` is set up.
    #[inline(always)]
    fn follow(&mut self, ee: &mut Ee) {
        let assumptions = Assumptions {
            map_version: ee.cpu.cop0.map_version(),
            timing: ee.timing,
            keeps_tally: ee.tally.is_some(),
            notes_transfers: self.assumptions.notes_transfers || ee.memory.trace.transfers,
        };
        if self.assumptions != assumptions || !ee.breakpoints.added.is_empty() {
            self.adapt(ee, assumptions);
        }
    }

    #[cold]
    fn adapt(&mut self, ee: &mut Ee, assumptions: Assumptions) {
        if std::mem::replace(&mut self.assumptions, assumptions) != assumptions {
            self.clear(ee);
            self.profile.cool_down();
        }
        for address in (ee.breakpoints.added.drain()).filter_map(|address| ee.cpu.locate(address)) {
            self.drop_code_at(offset_of(address));
        }
    }

    fn clear(&mut self, ee: &mut Ee) {
        if let Some(tally) = &mut ee.tally {
            std::mem::take(&mut self.ledger).settle(&mut ee.memory, tally);
        }
        self.cache.clear();
        self.catalogue = Catalogue::default();
        self.waypoints.clear();
    }

    fn drop_code_at(&mut self, offset: u32) {
        for region in self.catalogue.regions_at(offset) {
            let is_repaid = self
                .catalogue
                .is_repaid(region, self.statistics.instructions_run);
            let start = self.catalogue.remove(region, &mut self.cache);
            self.profile.start_over(start, is_repaid);
        }
    }

    #[inline(never)]
    fn drop_stale_code(&mut self, memory: &mut Memory) {
        while let Some(offset) = memory.stale_code.pop() {
            self.drop_code_at(offset);
            // Code nearly always runs at its physical address, and a wrong guess only spoils an estimate.
            self.profile.forget(offset);
        }
    }

    /// Whether the next instruction can be run as compiled code, compiling it if its time has come.
    #[inline(always)]
    fn has_code_for(&mut self, ee: &mut Ee, variant: Variant) -> bool {
        if !ee.memory.stale_code.is_empty() {
            self.drop_stale_code(&mut ee.memory);
        }
        let pc = ee.cpu.pc();
        if !ee.cpu.is_at_block_start() || ee.cpu.vu0.is_running() || ee.memory.trace.is_full() {
            return false;
        }
        let [first_table, table] = variant.tables();
        self.cache.select(first_table, table);
        self.cache.has_code(pc) || self.compile_if_hot(ee, variant)
    }

    #[inline(never)]
    fn compile_if_hot(&mut self, ee: &mut Ee, variant: Variant) -> bool {
        let pc = ee.cpu.pc();
        self.profile
            .warm_up((pc, variant), variant.threshold(ee.jit.threshold))
            && formation::fetch(ee, pc).is_some()
            && self.compile(ee, variant)
    }

    #[cold]
    fn compile(&mut self, ee: &mut Ee, variant: Variant) -> bool {
        let is_full =
            self.cache.is_full() || self.waypoints.len() > MOST_WAYPOINTS || self.ledger.is_full();
        if is_full || self.catalogue.is_mostly_dropped() {
            self.clear(ee);
        }
        let (start, first_point) = (ee.cpu.pc(), Point(self.waypoints.len() as u32));
        let mut emitter = Emitter {
            recorder: Recorder::new(),
            path: Path::default(),
            timing: ee.timing,
            ledger: self.assumptions.keeps_tally.then_some(&mut self.ledger),
            waypoints: &mut self.waypoints,
            words: Vec::new(),
        };
        emitter.recorder.set_logging(variant.logging);
        let covered = formation::form(
            ee,
            &self.profile,
            &mut emitter,
            self.assumptions.notes_transfers,
        );
        let Emitter {
            recorder, words, ..
        } = emitter;
        let entries = self.cache.install(start, &recorder.finish());
        words.iter().for_each(|&offset| ee.memory.mark_code(offset));
        let delay = ee.jit.threshold.saturating_mul(words.len() as u32) / USUAL_INSTRUCTIONS;
        for pc in covered {
            self.profile.put_off(
                (
                    pc,
                    Variant {
                        resumes: false,
                        ..variant
                    },
                ),
                delay,
            );
        }
        tracing::trace!(
            start = format_args!("{start:#010x}"),
            instructions = words.len(),
            "compiled a region"
        );
        self.statistics.regions += 1;
        self.statistics.instructions_compiled += words.len() as u64;
        self.catalogue.add(
            (start, variant),
            entries,
            words,
            first_point,
            self.statistics.instructions_run,
        );
        true
    }

    #[inline(always)]
    fn run_compiled(&mut self, interpreter: &mut Interpreter) -> Result<(), Fault> {
        let pc = interpreter.ee.cpu.pc();
        let mut guest = Guest::new(interpreter, &self.waypoints);
        let stopped = self.cache.run(&mut guest, pc);
        self.statistics.exits += 1;
        self.statistics.instructions_run += guest.instructions_run;
        let Guest {
            stop, met_device, ..
        } = guest;
        match stopped {
            Stopped::Before(address) => {
                interpreter.ee.cpu.jump_to(address);
                Ok(())
            }
            Stopped::At { point, carried } => {
                self.leave_at(interpreter, point, carried, met_device)
            }
            Stopped::ByHost => stop.map_or(Ok(()), Err),
        }
    }

    /// Goes on from an exit, as far as compiled code may take over again.
    #[inline(never)]
    fn leave_at(
        &mut self,
        interpreter: &mut Interpreter,
        point: Point,
        carried: u32,
        met_device: bool,
    ) -> Result<(), Fault> {
        let ee = &mut *interpreter.ee;
        let waypoint = &self.waypoints[point.0 as usize];
        waypoint.place(&mut ee.cpu, carried);
        waypoint
            .uncounted
            .into_iter()
            .for_each(|counter| self.ledger.count(counter));
        let transfer = waypoint.transfer(carried);
        if let (Purpose::UnseenArrival, Some(transfer)) = (waypoint.purpose, transfer)
            && ee.memory.is_summarising()
        {
            ee.memory.trace.note_way(Way {
                from: transfer.from,
                is_taken: false,
            });
        }
        match (waypoint.purpose, transfer) {
            (Purpose::UnseenEdge | Purpose::UnseenArrival, Some(transfer)) => {
                self.profile.record_once(transfer);
                self.catalogue.complain(point, &mut self.cache);
            }
            (Purpose::WrongGuess, _) => {
                self.profile.stop_guessing_at(waypoint.pc);
                self.catalogue.complain(point, &mut self.cache);
            }
            (Purpose::Instruction, _) if met_device => {
                self.profile.leave_to_interpreter(waypoint.pc);
                self.catalogue.complain(point, &mut self.cache);
            }
            _ => {}
        }
        if let (Purpose::Arrival | Purpose::UnseenArrival, Some(transfer)) =
            (waypoint.purpose, transfer)
        {
            return Ok(ee.stop_if(ee.memory.trace.is_full(), transfer.goes_backward())?);
        }
        // The edges that compiled code takes are not counted, so counting its rare ones would make them look likely.
        self.interpret(interpreter, waypoint.purpose != Purpose::UnseenEdge)
    }
}
