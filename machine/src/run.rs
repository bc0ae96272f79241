//! The main loop.
//!
//! Events and interrupts are serviced only where the core looks at its deadline and at kernel
//! entries, and servicing does nothing unless something is due. So an extra stop changes nothing.

use serde::{Deserialize, Serialize};
use twinstep_ee_core::{Exception, Gpr, Memory, Origin, RAM_BYTES, Stop};

use crate::devices::Console;
use crate::diagnosis::RpcLog;
use crate::dma::MIRROR_BITS;
use crate::scheduler::Event;
use crate::{Context, Fault, FaultKind, Machine};

/// When [`Machine::run`] is to return at the latest, counted from power-on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The guest goes on to its next backward branch, device access or syscall.
    pub cycles: Option<u64>,
    /// See [`Machine::frames`].
    pub frames: Option<u64>,
}

/// Why [`Machine::run`] returned. Only the first two are final.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The program has called `Exit` with this status, or has ended its threads, which gives 0.
    Exited(i32),
    /// The guest cannot go on.
    Fault(Fault),
    /// [`Limits::frames`] has been reached.
    FrameLimit,
    /// [`Limits::cycles`] has been reached.
    CycleLimit,
    /// The next instruction has a breakpoint. Running on executes it.
    Breakpoint,
    /// The next instruction is a syscall; see [`Machine::stop_at_syscalls`]. Running on serves it.
    Syscall,
    /// The core's trace should be drained.
    TraceFull,
    /// [`Machine::take_console`] has text, or [`Machine::take_stall`] has news. They may have some after any other outcome too.
    Console,
}

/// What the loop remembers for the sake of its caller.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Watcher {
    #[serde(skip)]
    stops_at_syscalls: bool,
    /// The address and instruction count of the last syscall reported.
    #[serde(skip)]
    reported_syscall: Option<(u32, u64)>,
    /// Whether the last stop was one that an unwatched run would not have made. Limits wait for
    /// the next that it would.
    #[serde(skip)]
    pub is_between_services: bool,
    /// See [`Machine::services`].
    #[serde(skip)]
    pub services: u64,
    /// Whether a stall has begun that [`Machine::take_stall`] has yet to tell of, and that
    /// [`Machine::run`] has yet to return for.
    #[serde(skip)]
    pub has_stall: bool,
    #[serde(skip)]
    must_return: bool,
    /// What the run has gone on past, if it is to.
    #[serde(skip)]
    pub missing: Option<Vec<Fault>>,
    pub rpc: RpcLog,
}

impl Machine {
    /// Runs the guest until something needs the caller.
    pub fn run(&mut self, limits: Limits) -> Outcome {
        let last_cycle = limits.cycles.unwrap_or(u64::MAX);
        self.devices.polling.0.last_cycle = last_cycle;
        self.pass_on_engine();
        // A checker goes from one breakpoint to the next millions of times.
        if self.watcher.0.is_between_services
            && self.ending.is_none()
            && self.context() != Context::Idle
        {
            let deadline = self.devices.scheduler.next_due().min(last_cycle);
            if let Err(stop) = self.ee.run_to_breakpoint(&mut self.devices, deadline) {
                return self.run_on(Some(*stop), limits);
            }
            self.devices.polling.0.disturb();
            return Outcome::Breakpoint;
        }
        self.run_on(None, limits)
    }

    /// The loop itself. If the core has run already, it has come to `stop`.
    #[inline(never)]
    fn run_on(&mut self, mut stop: Option<Stop>, limits: Limits) -> Outcome {
        let (last_cycle, first_context) = (limits.cycles.unwrap_or(u64::MAX), self.context());
        loop {
            if let Some(ending) = &self.ending {
                return ending.clone();
            }
            let is_resumed = std::mem::take(&mut self.watcher.0.is_between_services);
            if !is_resumed {
                if limits.frames.is_some_and(|frames| self.frames() >= frames) {
                    return Outcome::FrameLimit;
                }
                if self.cycles() >= last_cycle {
                    return Outcome::CycleLimit;
                }
            }
            let deadline = self.devices.scheduler.next_due().min(last_cycle);
            let stopped = stop.take().or_else(|| self.run_core(deadline, is_resumed));
            if let Some(outcome) = stopped.and_then(|stop| self.serve(stop)) {
                self.watcher.0.is_between_services = true;
                self.devices.polling.0.disturb();
                return outcome;
            }
            let has_switched = self.watcher.0.stops_at_syscalls && self.context() != first_context;
            if self.ending.is_none() && (has_switched || self.ee.memory.trace.is_full()) {
                return Outcome::TraceFull;
            }
            let has_news = std::mem::take(&mut self.watcher.0.must_return);
            if self.ending.is_none() && (has_news || !self.devices.console.is_empty()) {
                return Outcome::Console;
            }
        }
    }

    /// Sets whether [`run`](Self::run) returns before each syscall is served, and to have the trace drained
    /// after each switch of context.
    #[inline]
    pub fn stop_at_syscalls(&mut self, stops: bool) {
        self.watcher.0.stops_at_syscalls = stops;
    }

    /// Serves a syscall with the present registers, as if it stood just before the present PC.
    /// It may block, or run guest code: the thread gets back to that PC with the result in `$v0`.
    pub fn make_syscall(&mut self, number: i32) {
        self.ee.cpu.set_gpr32(Gpr::V1, number.cast_unsigned());
        self.attempt(|machine| machine.dispatch_syscall(machine.ee.cpu.pc(), number));
    }

    /// Serves the events and interrupts that are due, as after the guest's own access to a device.
    pub fn serve_events(&mut self) {
        self.attempt(|_| Ok(()));
    }

    /// Gives no stop if it has only let time pass, as no thread can run.
    fn run_core(&mut self, deadline: u64, is_resumed: bool) -> Option<Stop> {
        if self.context() == Context::Idle {
            self.attempt(|machine| machine.idle_until(deadline));
            return None;
        }
        // An unwatched run would not have looked for a loop here either.
        let deadline = match is_resumed {
            true => deadline,
            false => self.skip_condition_loop(deadline),
        };
        Some(self.ee.run(&mut self.devices, deadline))
    }

    /// Gives an outcome only for the stops that watching causes.
    fn serve(&mut self, stop: Stop) -> Option<Outcome> {
        match stop {
            Stop::Breakpoint => return Some(Outcome::Breakpoint),
            Stop::TraceFull => return Some(Outcome::TraceFull),
            Stop::Exception(Exception::Syscall) if self.must_report_syscall() => {
                return Some(Outcome::Syscall);
            }
            Stop::Exception(exception) => self.attempt(|machine| machine.take_exception(exception)),
            Stop::Unimplemented(what) => self.attempt(|_| Err(FaultKind::Unimplemented(what))),
            Stop::Deadline => self.attempt(|_| Ok(())),
        }
        None
    }

    fn must_report_syscall(&mut self) -> bool {
        let here = Some((self.ee.cpu.pc(), self.instructions()));
        let is_wanted = self.watcher.0.stops_at_syscalls && !self.is_returning_to_kernel();
        is_wanted && std::mem::replace(&mut self.watcher.0.reported_syscall, here) != here
    }

    /// Does `step` and then whatever is due. A failure of either ends the run.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<(), FaultKind>) {
        let pc = self.ee.cpu.pc();
        self.watcher.0.services += 1;
        let result = step(self).and_then(|()| {
            if self.ending.is_none() {
                self.service()
            } else {
                self.report_vu0_window()
            }
        });
        if let Err(kind) = result {
            self.ending = Some(Outcome::Fault(Fault { pc, kind }));
        }
    }

    /// The unit only makes a note, which is read at the video's events and at the end.
    fn report_vu0_window(&mut self) -> Result<(), FaultKind> {
        if std::mem::take(&mut self.ee.cpu.registers.vu0.registers.reached_vu1) == 0 {
            return Ok(());
        }
        let what = "VU0's window on VU1's registers, which was used in this frame,";
        self.tolerate(self.ee.cpu.pc(), FaultKind::Unimplemented(what.into()))
    }

    fn service(&mut self) -> Result<(), FaultKind> {
        let now = self.cycles();
        self.devices.follow_compare(&mut self.ee.cpu);
        self.access_device(|devices, mut bus| devices.follow_vector_commands(&mut bus));
        while let Some(event) = self.devices.scheduler.pop_due(now) {
            if event == Event::Video {
                self.watcher.0.must_return |= self.follow_progress();
                self.report_vu0_window()?;
            }
            match event {
                Event::Video | Event::Gs | Event::Timer => self.devices.catch_up(now),
                Event::Iop => {
                    let first_transfer = self.devices.iop.next_transfer();
                    let mut host = IopHost {
                        memory: &mut self.ee.memory,
                        console: &mut self.devices.console,
                    };
                    self.devices.iop.advance(now, &mut host)?;
                    self.devices.follow_iop(first_transfer);
                    for missing in self.devices.iop.take_missing() {
                        self.tolerate(self.ee.cpu.pc(), missing.into())?;
                    }
                    if self.devices.iop.module_has_ended() {
                        self.ending = Some(Outcome::Exited(0));
                    }
                }
                Event::Transfer => {
                    self.access_device(|devices, mut bus| devices.serve_transfers(&mut bus))
                }
                // These only have to stop the core.
                Event::Alarm | Event::Compare | Event::Interrupt => {}
            }
            self.devices.plan(now);
        }
        if let Some(failure) = self.devices.failure.take() {
            return Err(failure);
        }
        self.devices.drive_cop0(&mut self.ee.cpu.cop0);
        self.serve_interrupts()
    }
}

struct IopHost<'a> {
    memory: &'a mut Memory,
    console: &'a mut Console,
}

impl twinstep_iop::Host for IopHost<'_> {
    fn read_ee(&mut self, address: u32, length: u32) -> Vec<u8> {
        let address = address & !MIRROR_BITS;
        let length = length.min(RAM_BYTES.saturating_sub(address));
        self.memory
            .read(address, length as usize, Origin::Dma)
            .unwrap_or_default()
            .to_vec()
    }

    fn print(&mut self, text: &[u8]) {
        self.console.print(text);
    }
}
