//! A machine with hooks attached.

mod attached;
mod checks;
mod direct;
mod dispatch;
mod drive;
mod events;
mod foresight;
mod hangs;
mod switches;

use std::cell::{Ref, RefMut};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use thiserror::Error;
use twinstep_ee_core::{Event, Guarded, Probe, Way};
use twinstep_image::Symbols;
use twinstep_machine::{Context, Fault, FaultKind, Limits, Machine, Outcome};

use crate::api::declare::{FoundBy, Import};
use crate::api::hook::{HookFunction, Stubbed};
use crate::api::sweep::Stub;
use crate::bind::{BoundHook, Extent, Unresolved, find_function};
use crate::capture::Capture;
use crate::check::call::CheckedCall;
use crate::check::residue::Residue;
use crate::host::Host;
use crate::replace::Replacement;
use crate::report::{HookFailure, HookReport};
use crate::view::View;
use attached::Attached;
pub use attached::Detail;
pub(crate) use direct::CallEnd;
use hangs::HANG_SECONDS;

/// How many accesses a hook may make between two steps. A copy or fill counts one for every 16 bytes.
const ACCESS_BUDGET: u64 = 100_000_000;

/// Why a session cannot go on.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum SessionError {
    /// Rust that stands in for guest code did not get to its end.
    #[error("{name}, running in place of the guest at {pc:#010x}, failed: {failure}")]
    Failed {
        /// The hook, stub or driver.
        name: &'static str,
        /// Where it took over.
        pc: u32,
        /// What went wrong.
        failure: HookFailure,
    },
    /// The machine stopped before a driver was done.
    #[error("the machine stopped in the middle of a direct call: {}", describe(.0))]
    Stopped(Outcome),
    /// A driver needs a thread to run on.
    #[error("no thread is running, so no function can be called")]
    Idle,
    /// A stub's function is not in the program.
    #[error("cannot stub {0}")]
    Unresolved(Unresolved),
    /// A stub was given for a syscall.
    #[error("cannot stub {0}: it is a syscall")]
    SyscallStub(&'static str),
}

fn describe(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Fault(fault) => fault.to_string(),
        Outcome::Exited(status) => format!("the program exited with status {status}"),
        _ => "it ran out of cycles".to_owned(),
    }
}

/// What happens when a function is entered. Where several apply, the first kind here wins.
#[derive(Clone)]
enum Action {
    Stub(Rc<Stub>),
    /// With the index of the attached hook.
    Replace(usize),
    Check(usize),
}

/// Those at one address, each for the function that is there while its overlay is. Most addresses have none.
type Actions = Option<Rc<[(Extent, Action)]>>;

/// The copy of the machine on which one call's hook takes the steps that the original does not.
struct Elsewhere {
    /// The call's hook, return address and `$sp`.
    owner: (usize, u32, u32),
    session: Option<Box<Session>>,
}

type Observer<'a> = Option<&'a mut dyn FnMut(&[Event], &mut Machine)>;

type Inspector = dyn FnMut(&Outcome, &mut Machine) -> ControlFlow<()>;

/// Runs a machine with hooks checked against its functions, or running in their place.
///
/// Checking changes neither the machine's cycles nor its state.
pub struct Session {
    pub(crate) host: Rc<Host>,
    pub(crate) attached: Vec<Attached>,
    /// For each function that is hooked, stubbed or imported.
    actions: FxHashMap<u32, Actions>,
    /// Answers every syscall, in a replay.
    pub(crate) syscall_stub: Option<Rc<Stub>>,
    stub_view: Rc<View>,
    /// Checked calls in progress, oldest first.
    #[allow(clippy::vec_box, reason = "a call is large, and moves in and out")]
    calls: Vec<Box<CheckedCall>>,
    /// Replaced calls that are waiting for an import, oldest first.
    replacements: Vec<Replacement>,
    residue: Residue,
    elsewhere: Option<Elsewhere>,
    /// Who had the processor at the last event taken from the trace.
    context: Context,
    /// Empty but while the next run's are gathered.
    guards: Vec<Guarded>,
    /// What the core is yet to hear of.
    new_ways: Vec<Way>,
    probe_changes: FxHashMap<Way, Option<Probe>>,
    looks_ahead: usize,
    pub(crate) has_touched_devices: bool,
    /// No call is checked meanwhile.
    pub(crate) is_suspended: bool,
    /// How many bytes below a checked call's `$sp` are stack, where the machine cannot tell.
    pub(crate) stack_room: Option<u32>,
    access_budget: u64,
    detail: Detail,
    /// `None` unless calls are being captured.
    captures: Option<Vec<Capture>>,
    failure: Option<SessionError>,
    inspector: Option<Box<Inspector>>,
}

impl Session {
    /// A session with nothing attached. It owns the switches of the machine's trace.
    pub fn new(machine: Machine, symbols: Arc<Symbols>) -> Self {
        let context = machine.context();
        let host = Host::new(machine, symbols);
        Self {
            stub_view: View::new(&host, &host.whole_scope, None),
            host,
            attached: Vec::new(),
            actions: FxHashMap::default(),
            syscall_stub: None,
            calls: Vec::new(),
            replacements: Vec::new(),
            residue: Residue::default(),
            elsewhere: None,
            context,
            looks_ahead: 0,
            guards: Vec::new(),
            new_ways: Vec::new(),
            probe_changes: FxHashMap::default(),
            has_touched_devices: false,
            is_suspended: false,
            stack_room: None,
            access_budget: ACCESS_BUDGET,
            detail: Detail::default(),
            captures: None,
            failure: None,
            inspector: None,
        }
    }

    /// The machine.
    pub fn machine(&self) -> Ref<'_, Machine> {
        self.host.machine.borrow()
    }

    /// The machine, to take its console or to change it.
    pub fn machine_mut(&mut self) -> RefMut<'_, Machine> {
        self.host.machine.borrow_mut()
    }

    /// Whether any thread is inside a hook, whose own state cannot be saved.
    pub fn is_inside_hook(&self) -> bool {
        !self.calls.is_empty() || !self.replacements.is_empty()
    }

    /// Sets how many accesses a hook may make between two steps before it is taken to be spinning.
    pub fn set_access_budget(&mut self, accesses: u64) {
        self.access_budget = accesses;
    }

    /// Shows a debugger every stop of the machine, with the trace still in it, before any hook acts on the stop.
    /// If it breaks, the run returns that stop and must not go on.
    pub fn inspect(
        &mut self,
        inspector: impl FnMut(&Outcome, &mut Machine) -> ControlFlow<()> + 'static,
    ) {
        self.inspector = Some(Box::new(inspector));
    }

    /// Sets which calls have every access traced.
    pub fn set_detail(&mut self, detail: Detail) {
        self.detail = detail;
    }

    /// Starts to capture calls: those that the reports describe, and those that agree and go a new way.
    pub fn start_capturing(&mut self) {
        self.captures.get_or_insert_default();
    }

    /// The calls that have been captured since the last time.
    pub fn take_captures(&mut self) -> Vec<Capture> {
        (self.captures.as_mut().map(std::mem::take)).unwrap_or_default()
    }

    /// Checks `hook` against every call of its function that is not replaced or stubbed.
    pub fn check(&mut self, hook: BoundHook) {
        let index = self.attach(hook, Action::Check);
        let mut machine = self.host.machine.borrow_mut();
        for address in self.attached[index].scope.imported_functions() {
            machine.ee_mut().breakpoints.insert_for_summaries(address);
            self.actions.entry(address).or_default();
        }
    }

    /// Runs `hook` instead of its function.
    pub fn replace(&mut self, hook: BoundHook) {
        self.attach(hook, Action::Replace);
    }

    fn attach(&mut self, hook: BoundHook, action: fn(usize) -> Action) -> usize {
        let is_same = |attached: &Attached| {
            Arc::ptr_eq(&attached.hook.hook.body, &hook.hook.body)
                && attached.hook.function == hook.function
        };
        let function = hook.function;
        let index = self.attached.iter().position(is_same).unwrap_or_else(|| {
            self.attached.push(Attached::new(hook, &self.host.symbols));
            self.attached.len() - 1
        });
        self.add_action(function, action(index));
        index
    }

    /// Answers every call of `import` from Rust, so that the original and a hook get the same answer.
    ///
    /// `answer` receives strings and in and out values as guest pointers, and cannot call guest functions. It
    /// replaces any earlier stub of the function.
    pub fn stub<F: Stubbed, A>(&mut self, import: &Import<F>, answer: A) -> Result<(), SessionError>
    where
        A: HookFunction<F::Received, Result = F::Result>,
    {
        self.add_stub(Stub::new(import, answer))
    }

    pub(crate) fn add_stub(&mut self, stub: Stub) -> Result<(), SessionError> {
        let name = stub.symbol.name;
        if matches!(stub.symbol.found_by, FoundBy::Syscall(_)) {
            return Err(SessionError::SyscallStub(name));
        }
        let function = find_function(&self.host.symbols, &stub.symbol)
            .map_err(|cause| SessionError::Unresolved(Unresolved { name, cause }))?;
        self.add_stub_at(function, stub.into());
        Ok(())
    }

    pub(crate) fn add_stub_at(&mut self, function: Extent, stub: Rc<Stub>) {
        self.add_action(function, Action::Stub(stub));
    }

    fn add_action(&mut self, function: Extent, action: Action) {
        self.machine_mut()
            .ee_mut()
            .breakpoints
            .insert(function.address);
        let known = self.actions.entry(function.address).or_default();
        let mut actions = known.as_deref().unwrap_or_default().to_vec();
        actions.retain(|(known, earlier)| match (earlier, &action) {
            (Action::Stub(..), Action::Stub(..)) => known.overlay != function.overlay,
            (Action::Check(earlier), Action::Check(index)) => earlier != index,
            _ => true,
        });
        actions.push((function, action));
        actions.sort_by_key(|(_, action)| match action {
            Action::Stub(..) => 0,
            Action::Replace(_) => 1,
            Action::Check(_) => 2,
        });
        *known = Some(actions.into());
    }

    /// Runs the guest as [`Machine::run`] does, but never stops for a breakpoint, a syscall or the trace.
    pub fn run(&mut self, limits: Limits) -> Result<Outcome, SessionError> {
        self.run_to_outcome(limits, &mut None)
    }

    /// The same, showing `observer` every call, return and kernel event, a batch at a time.
    pub fn run_observed(
        &mut self,
        limits: Limits,
        observer: &mut dyn FnMut(&[Event], &mut Machine),
    ) -> Result<Outcome, SessionError> {
        self.run_to_outcome(limits, &mut Some(observer))
    }

    fn run_to_outcome(
        &mut self,
        limits: Limits,
        observer: &mut Observer,
    ) -> Result<Outcome, SessionError> {
        loop {
            if let Some(outcome) = self.run_to_stop(limits, observer)? {
                return Ok(outcome);
            }
        }
    }

    /// Runs the machine once, and gives its outcome unless that was the session's own business.
    #[inline(always)]
    fn run_to_stop(
        &mut self,
        limits: Limits,
        observer: &mut Observer,
    ) -> Result<Option<Outcome>, SessionError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.set_switches(observer.is_some());
        let outcome = self.host.machine.borrow_mut().run(limits);
        if matches!(outcome, Outcome::Breakpoint) && self.inspector.is_none() {
            self.drain_trace(observer);
            self.arrive(observer);
        } else if let Some(outcome) = self.take_stop(outcome, observer) {
            return Ok(Some(outcome));
        }
        // The core looks at no limit while Rust only calls Rust.
        let is_late = !self.replacements.is_empty()
            && (limits.cycles).is_some_and(|cycles| self.machine().cycles() >= cycles);
        Ok(is_late.then_some(Outcome::CycleLimit))
    }

    /// Acts on any stop, and gives it back unless it was the session's own business.
    #[inline(never)]
    fn take_stop(&mut self, outcome: Outcome, observer: &mut Observer) -> Option<Outcome> {
        let is_halted = (self.inspector.as_mut()).is_some_and(|inspect| {
            inspect(&outcome, &mut self.host.machine.borrow_mut()).is_break()
        });
        self.drain_trace(observer);
        match outcome {
            outcome if is_halted => return Some(outcome),
            Outcome::Breakpoint => self.arrive(observer),
            Outcome::Syscall => self.reach_syscall(),
            Outcome::TraceFull => {}
            outcome => {
                self.blame_fault(&outcome);
                return Some(outcome);
            }
        }
        None
    }

    /// An exception in a body is a difference, since the hook had none.
    fn blame_fault(&mut self, outcome: &Outcome) {
        if let Outcome::Fault(Fault {
            pc,
            kind: FaultKind::Exception(exception),
        }) = outcome
        {
            for call in (self.calls.iter_mut()).filter(|call| call.is_in_body(self.context)) {
                call.fail_original(&exception.to_string(), *pc);
            }
        }
    }

    /// The verdicts so far, in the order in which the hooks were attached. A call in progress counts as unfinished.
    pub fn reports(&self) -> Vec<HookReport> {
        self.reports_with(|_| None)
    }

    /// The verdicts on a run that is over. A call in progress has diverged if its body would never have come to
    /// another step, which is found out on a copy of the machine.
    pub fn final_reports(&self) -> Vec<HookReport> {
        self.reports_with(|call| self.where_it_hangs(call))
    }

    fn reports_with(
        &self,
        where_it_hangs: impl Fn(&CheckedCall) -> Option<u32>,
    ) -> Vec<HookReport> {
        let report = |attached: &Attached| HookReport {
            coverage: attached.body.coverage(),
            ..attached.report.clone()
        };
        let mut reports: Vec<_> = self.attached.iter().map(report).collect();
        self.residue.amend(&mut reports);
        let hang = format!("it runs for {HANG_SECONDS} seconds without a step");
        for call in &self.calls {
            let hang = where_it_hangs(call).map(|pc| (&*hang, pc));
            call.count_so_far(&mut reports[call.report], hang);
        }
        reports
    }

    /// Gives the divergences in `reports` their details, by running as far as is needed. This session must be set up
    /// as the one that they came from was, and must not have run.
    pub fn add_details(&mut self, reports: &mut [HookReport], limits: Limits) {
        for (attached, report) in self.attached.iter_mut().zip(&*reports) {
            let bare = report
                .divergences
                .iter()
                .filter(|divergence| !divergence.is_detailed);
            attached
                .detailed_calls
                .extend(bare.map(|divergence| divergence.call));
        }
        let is_behind = |attached: &Attached| {
            let is_described = |&call: &u64| {
                (attached.report.divergences.iter()).any(|divergence| divergence.call == call)
            };
            !attached.detailed_calls.iter().all(is_described)
        };
        while self.attached.iter().any(is_behind)
            && matches!(
                self.run_to_stop(limits, &mut None),
                Ok(None | Some(Outcome::Console))
            )
        {
            self.machine_mut().take_console();
        }
        for (report, again) in reports.iter_mut().zip(self.reports()) {
            for detailed in again
                .divergences
                .into_iter()
                .filter(|divergence| divergence.is_detailed)
            {
                let mut divergences = report.divergences.iter_mut();
                if let Some(bare) = divergences
                    .find(|bare| (bare.call, bare.cycle) == (detailed.call, detailed.cycle))
                {
                    *bare = detailed;
                }
            }
        }
    }
}
