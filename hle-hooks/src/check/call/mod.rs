//! One call of a hooked function, from its entry to its verdict.

mod pictures;
mod steps;
mod verdict;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use twinstep_ee_core::{Guard, Guarded, Way};
use twinstep_machine::Context;

pub(crate) use super::findings::Ending;
use super::findings::Findings;
use super::lasting::LastingChanges;
use super::promises::Promises;
use super::registers::Use;
use super::residue::{Owner, Residue};
use super::stack::Room;
use super::step::Step;
use super::watch::{Incident, Watch};
use crate::abi::{self, ReturnPoint, SavedRegisters, Slot};
use crate::bind::BoundHook;
use crate::capture::Recording;
use crate::hardware::{Access, Hardware};
use crate::host::Host;
use crate::report::{Difference, FailureCause, HookFailure, HookReport};
use crate::scope::Scope;
use crate::task::{Request, Task};
use crate::view::View;

/// After so many steps that only one side took, the two have parted for good.
const MAX_UNMATCHED_STEPS: usize = 2048;

/// How a step of the original comes to an end.
#[derive(Clone, Copy)]
pub(crate) enum Until {
    /// A device access is over at the next stop.
    NextStop,
    Return(ReturnPoint),
    /// The same, but Rust answers the call and no guest code runs.
    StubReturn(ReturnPoint),
}

/// How a step of the original stands to the one that the hook is waiting at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pairing {
    Alone,
    Same,
    /// The two are one step, with different arguments.
    Alike,
}

/// A step that the original is in the middle of.
struct OpenStep {
    step: Box<Step>,
    until: Until,
    /// The hook's request, if the hook is waiting at the same step.
    request: Option<Box<Request>>,
}

/// Where the hook has got to.
enum HookState {
    /// It is waiting at a step that the original has not reached.
    Ahead(Box<Request>),
    /// It is waiting for the open step.
    InStep,
    Returned(u64),
    /// The check is over, and the call only waits for its return.
    Stopped(Ending),
}

/// How one call is to be checked.
pub(crate) struct Terms {
    pub access_budget: u64,
    /// Whether every access of the body is traced, which takes the interpreter.
    pub is_detailed: bool,
    pub is_recorded: bool,
    pub stack_room: Room,
    /// False if the body has no instruction for COP0 or VU0.
    pub may_use_coprocessors: bool,
}

/// A call that is being checked.
pub(crate) struct CheckedCall {
    pub hook: Arc<BoundHook>,
    /// The index of the hook's report.
    pub report: usize,
    pub context: Context,
    pub until: ReturnPoint,
    /// The address of its context's latest call or jump.
    pub last_jump: u32,
    /// The cycle at which the body began, or went on after its latest step.
    pub resumed_at: u64,
    /// Whether it has met something that only a detailed call can judge.
    pub needs_detail: bool,
    /// Whether the hook used up its budget.
    pub has_spun: bool,
    pub is_detailed: bool,
    /// Whether its body had the processor in the latest run of the machine.
    pub is_running: bool,
    /// The ways that the body has gone and no earlier call had.
    pub ways: FxHashSet<Way>,
    pub recording: Option<Box<Recording>>,
    host: Rc<Host>,
    /// Where the arguments are.
    slots: Vec<Slot>,
    stack_argument_size: u32,
    task: Task,
    access_budget: u64,
    state: HookState,
    open: Option<OpenStep>,
    /// Steps that only the original has taken so far, each with whether the hook has since taken a later one.
    kept: Vec<(Box<Step>, bool)>,
    steps_only_in_hook: usize,
    watch: Watch,
    /// What stands for it in the session's residue, if it has left any.
    pub owner: Option<Rc<Owner>>,
    saved: SavedRegisters,
    promises: Promises,
    /// `$v0` and `$f0` at entry.
    stale_results: [u64; 2],
    lasting: LastingChanges,
    findings: Findings,
}

impl CheckedCall {
    /// Makes one for calls of the hook with the report at `index`. It is yet to [begin](Self::begin).
    #[inline(never)]
    pub fn new(
        host: &Rc<Host>,
        hook: Arc<BoundHook>,
        scope: &Rc<Scope>,
        index: usize,
    ) -> Box<Self> {
        let (view, parameters) = (
            View::new(host, scope, None),
            &hook.hook.signature.parameters,
        );
        Box::new(Self {
            report: index,
            context: Context::Idle,
            until: ReturnPoint::default(),
            last_jump: 0,
            resumed_at: 0,
            needs_detail: false,
            has_spun: false,
            is_detailed: false,
            is_running: false,
            ways: FxHashSet::default(),
            recording: None,
            host: host.clone(),
            slots: Slot::of_parameters(parameters).collect(),
            stack_argument_size: abi::stack_argument_size(parameters),
            findings: Findings::new(hook.clone(), view.clone()),
            task: Task::new(view),
            access_budget: 0,
            state: HookState::InStep,
            open: None,
            kept: Vec::new(),
            steps_only_in_hook: 0,
            watch: Watch::default(),
            owner: None,
            saved: SavedRegisters::default(),
            promises: Promises::default(),
            stale_results: [0; 2],
            lasting: LastingChanges::default(),
            hook,
        })
    }

    /// Starts on the call that the machine is about to enter, and runs the hook to its first step.
    ///
    /// It is new, or has been [cleared](Self::clear) after a call that agreed.
    #[inline(always)]
    pub fn begin(&mut self, report: &HookReport, terms: Terms) {
        let machine = self.host.machine.borrow();
        (self.context, self.until) = (machine.context(), ReturnPoint::of_function(&machine));
        (self.last_jump, self.resumed_at) = (machine.pc(), machine.cycles());
        (self.is_detailed, self.access_budget) = (terms.is_detailed, terms.access_budget);
        if terms.is_recorded {
            self.recording = Some(Recording::new(&machine, terms.stack_room.bytes));
        }
        self.task.view.shadow().is_detailed = terms.is_detailed;
        (self.watch).begin(&machine, self.stack_argument_size, terms.stack_room);
        self.saved = SavedRegisters::of(&machine);
        self.promises.begin(&machine);
        self.stale_results = [
            Slot::RESULTS[0].get(&machine),
            Slot::RESULTS[1].get(&machine),
        ];
        self.lasting = LastingChanges::new(&machine, terms.may_use_coprocessors);
        let mut arguments = self.task.view.arguments.borrow_mut();
        arguments.clear();
        arguments.extend(self.slots.iter().map(|slot| slot.get(&machine)));
        (self.findings).begin(
            machine.cycles(),
            self.until.call_site(),
            terms.is_detailed,
            report,
        );
        drop((machine, arguments));
        self.task.start(|guest| {
            let view = guest.world.view;
            view.scope.run_hook(guest, &view.arguments.borrow())
        });
        self.run_hook(None);
    }

    /// Forgets a call that has agreed. Making another would cost more than all the checking of a small function.
    #[inline(always)]
    pub fn clear(&mut self) {
        debug_assert!(
            self.open.is_none()
                && self.kept.is_empty()
                && self.steps_only_in_hook == 0
                && !self.has_spun
        );
        (self.needs_detail, self.is_running, self.state) = (false, false, HookState::InStep);
        self.owner = None;
        self.ways.clear();
        self.task.view.clear();
    }

    /// Whether the two sides are still being compared.
    pub fn is_compared(&self) -> bool {
        !matches!(self.state, HookState::Stopped(_))
    }

    /// Whether what the original does still matters.
    pub fn is_live(&self) -> bool {
        self.is_compared() || self.recording.is_some()
    }

    /// Whether the original's own code is running, or would be if `context` had the processor.
    pub fn is_in_body(&self, context: Context) -> bool {
        self.context == context && self.open.is_none() && self.is_live()
    }

    pub fn has_differences(&self) -> bool {
        self.findings.has_differences()
    }

    /// Adds the memory in which other code's accesses matter, while the body is not running.
    #[inline]
    pub fn add_guards(&self, guards: &mut Vec<Guarded>) {
        if !self.is_compared() {
            return;
        }
        let mut add = |range, guard| guards.push(Guarded { range, guard });
        let mut shadow = self.task.view.shadow();
        if !shadow.is_empty() {
            shadow
                .differing_spans()
                .for_each(|span| add(span, Guard::Accesses));
        }
        if let Some(open) = &self.open {
            let frames = &self.watch.live_frames;
            add(frames.clone(), Guard::Accesses);
            for range in open.step.private_memory() {
                if range.start < frames.start || range.end > frames.end {
                    add(range, Guard::Stores);
                }
            }
        }
    }

    /// Has `residue` watch what its dead frames hold, unless its stack is known to be deep enough for them.
    #[inline(always)]
    pub fn leave_residue(&mut self, residue: &mut Residue) {
        if self.watch.has_guessed_room() {
            self.add_residue(residue);
        }
    }

    #[cold]
    fn add_residue(&mut self, residue: &mut Residue) {
        if !self.is_compared() {
            return;
        }
        let owner = self.owner.get_or_insert_default();
        if let Some(cause) = owner.disturbance() {
            return self.stop(Ending::Disturbed(cause));
        }
        (self.watch.take_residue(self.open.is_none()).into_iter())
            .for_each(|piece| residue.add(piece, owner));
    }

    #[cold]
    fn stop(&mut self, ending: Ending) {
        self.state = HookState::Stopped(ending);
        if self.recording.is_none() {
            self.open = None;
        }
    }

    #[cold]
    fn fail(&mut self, failure: HookFailure) {
        self.has_spun = failure.cause == FailureCause::Spun;
        if let FailureCause::BeyondCapture(_) = failure.cause {
            return self.stop(Ending::Declined(failure.to_string().into()));
        }
        self.findings.note(|_| Difference::HookFailed(failure));
        self.kept.clear();
        self.stop(Ending::Unfinished);
    }

    /// Notes registers that `function` takes an argument in, and its declaration lacks.
    #[cold]
    pub fn note_undeclared_arguments(&mut self, function: &str, uses: &[Use]) {
        if !self.is_compared() {
            return;
        }
        for found in uses {
            self.findings
                .note(|findings| Difference::UndeclaredArgument {
                    function: function.to_owned(),
                    register: found.name(),
                    read_by: findings.place(found.pc),
                });
        }
    }

    /// This call's context has made `depth` more calls than returns. Those within a step cancel out.
    #[inline]
    pub fn follow(&mut self, depth: i64, last_jump: u32) {
        if matches!(
            self.open,
            None | Some(OpenStep {
                until: Until::NextStop,
                ..
            })
        ) {
            self.last_jump = last_jump;
            self.until.depth += depth;
        }
    }

    /// Other code is about to have the processor.
    pub fn lose_processor(&mut self) {
        self.promises.was_cut_into |= self.open.is_none();
    }

    /// The body has set `$sp`.
    #[inline]
    pub fn move_stack(&mut self, stack_pointer: u32, is_relative: bool) {
        self.watch.move_stack(stack_pointer, is_relative);
    }

    /// Takes in an access that was made while `context` had the processor.
    #[inline]
    pub fn observe(&mut self, access: &Access, context: Context) {
        let is_by_body = access.is_by_processor && context == self.context && self.open.is_none();
        if let Some(recording) = &mut self.recording {
            recording.observe(access, is_by_body);
        }
        if !self.is_compared() {
            return;
        }
        let incident = {
            let shadow = &mut self.task.view.shadow();
            match (&self.open, is_by_body) {
                (Some(open), _) => self.watch.step(&open.step, shadow, access),
                (None, true) => self.watch.body(shadow, access),
                (None, false) => self.watch.other(shadow, access),
            }
        };
        if let Some(incident) = incident {
            self.note_incident(incident, access);
        }
    }

    #[cold]
    fn note_incident(&mut self, incident: Incident, access: &Access) {
        // A step that the hook is not at says nothing about the hook's memory.
        let shared_step = self
            .open
            .as_ref()
            .filter(|open| open.request.is_some())
            .map(|open| &open.step);
        match (incident, shared_step) {
            (Incident::ReadByOther(address), _) => {
                self.stop(Ending::Disturbed(format!(
                    "other code read {address:#010x} while the two sides differed there"
                )));
            }
            (Incident::ChangedByOther(address), _) => {
                self.stop(Ending::Disturbed(format!(
                    "other code changed {address:#010x}, which the call uses"
                )));
            }
            (Incident::ReadDuringStep(piece), Some(step)) => {
                let mut shadow = self.task.view.shadow();
                self.findings
                    .note_memory(&shadow, &[piece], |memory| Difference::ReadDuringCall {
                        call: step.show(),
                        memory,
                    });
                shadow.adopt(piece);
            }
            (Incident::UndeclaredInput(address), Some(step)) => {
                self.findings.note(|findings| Difference::UndeclaredInput {
                    call: step.show(),
                    address,
                    read_by: access.pc.map(|pc| findings.place(pc)),
                })
            }
            // Only a detailed call hears of a store that left a byte as it was.
            (Incident::StaleInput(address), Some(_)) => {
                self.needs_detail = true;
                if !self.is_detailed {
                    self.stop(Ending::Disturbed(format!(
                        "an import read {address:#010x}, beside an argument; later calls are watched closely enough to judge that"
                    )));
                }
            }
            (_, None) => {}
        }
    }
}
