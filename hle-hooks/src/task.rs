//! One call of a hook, on a stack of its own so that it can wait while the guest runs.

use std::rc::Rc;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use crate::api::declare::{FoundBy, Symbol};
use crate::api::guest::{Guest, SourceLine};
use crate::api::parameter::Argument;
use crate::bind::Extent;
use crate::report::{FailureCause, HookFailure};
use crate::scope::Callee;
use crate::unwind::{self, Ending};
use crate::view::View;
use crate::world::World;

/// Address space only: pages are committed as a hook reaches them.
const STACK_SIZE: usize = 16 << 20;

/// What a step calls or touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Function(u32),
    Syscall(i32),
    DeviceRead {
        address: u32,
        size: u32,
    },
    DeviceWrite {
        address: u32,
        size: u32,
        value: u128,
    },
}

impl Target {
    pub fn of_import(symbol: &Symbol, extent: Extent) -> Self {
        match symbol.found_by {
            FoundBy::Syscall(number) => Self::Syscall(number),
            _ => Self::Function(extent.address),
        }
    }
}

/// A step that a hook wants to take. It goes back to the hook as the reply, with its result and outputs.
pub(crate) struct Request {
    pub target: Target,
    /// `None` for a device access.
    pub callee: Option<Rc<Callee>>,
    pub arguments: Vec<Argument>,
    pub line: SourceLine,
    pub result: u128,
}

impl Request {
    pub fn name(&self) -> Option<&'static str> {
        self.callee.as_ref().map(|callee| callee.symbol.name)
    }
}

/// `None` where the hook has asked for nothing.
pub(crate) type Reply = Option<Box<Request>>;

/// Why a task stopped running.
pub(crate) enum Progress {
    Wants(Box<Request>),
    /// Its log of accesses must be emptied.
    LogFull,
    Returned(u64),
    Declined(&'static str),
    Failed(Box<HookFailure>),
}

/// A hook between two of its steps. Dropping it unwinds the hook.
pub(crate) struct Task {
    pub view: Rc<View>,
    /// `None` before the hook has been started, and once it has ended.
    coroutine: Option<Coroutine<Reply, Progress, u64>>,
}

impl Task {
    /// A task with nothing to run.
    pub fn new(view: Rc<View>) -> Self {
        Self {
            view,
            coroutine: None,
        }
    }

    /// Has it run `body` when it is next resumed, with a reply that is ignored.
    #[inline(always)]
    pub fn start(&mut self, body: impl FnOnce(&Guest) -> u64 + 'static) {
        let spare = self.view.host.spares.stacks.borrow_mut().pop();
        let stack = spare.unwrap_or_else(|| {
            DefaultStack::new(STACK_SIZE).expect("the host is out of address space")
        });
        let view = self.view.clone();
        self.coroutine = Some(Coroutine::with_stack(stack, move |yielder, _| {
            body(&Guest {
                world: World {
                    view: &view,
                    yielder: Some(yielder),
                },
            })
        }));
    }

    /// Runs the hook to its next step or its end, allowing it `access_budget` accesses.
    #[inline(always)]
    pub fn resume(&mut self, reply: Reply, access_budget: u64) -> Progress {
        let coroutine = self
            .coroutine
            .as_mut()
            .expect("a hook that has ended is not resumed");
        self.view.wind_up(access_budget);
        let progress = match unwind::catch(|| coroutine.resume(reply)) {
            Ok(CoroutineResult::Yield(progress)) => return progress,
            Ok(CoroutineResult::Return(result)) => Progress::Returned(result),
            Err(Ending::Failed(cause)) => Progress::Failed(self.view.failure(cause).into()),
            Err(Ending::Declined(reason)) => Progress::Declined(reason),
        };
        if let Some(coroutine) = self.coroutine.take() {
            (self.view.host.spares.stacks.borrow_mut()).push(coroutine.into_stack());
        }
        progress
    }
}

/// Runs code that never waits for the guest, which spares it a stack of its own.
#[inline(always)]
pub(crate) fn run_at_once<T>(
    view: &View,
    access_budget: u64,
    code: impl FnOnce(&Guest) -> T,
) -> Result<T, HookFailure> {
    view.wind_up(access_budget);
    let world = World {
        view,
        yielder: None,
    };
    unwind::catch(|| code(&Guest { world })).map_err(|ending| {
        view.failure(match ending {
            Ending::Failed(cause) => cause,
            Ending::Declined(reason) => {
                FailureCause::Misused(format!("only a hook can decline ({reason})"))
            }
        })
    })
}
