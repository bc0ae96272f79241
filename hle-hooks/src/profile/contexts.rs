//! The stacks that are waiting: those of other threads, and those that a handler has set aside.

use rustc_hash::FxHashMap;
use twinstep_ee_core::trace::Context;

use super::stacks::StackId;

/// A handler need not return. Past this many, the oldest stack that was set aside is dropped.
const MAX_SET_ASIDE: usize = 8;

pub(super) struct Contexts {
    pub running: Context,
    /// An entry is emptied and not removed, since the same few contexts take turns.
    suspended: FxHashMap<Context, Option<StackId>>,
    set_aside: FxHashMap<Context, Vec<StackId>>,
}

impl Contexts {
    pub fn new(running: Context) -> Self {
        Self {
            running,
            suspended: FxHashMap::default(),
            set_aside: FxHashMap::default(),
        }
    }

    /// Suspends the running context with `stack`, and gives the stack of `context` if it has one.
    pub fn switch_to(&mut self, context: Context, stack: StackId) -> Option<StackId> {
        (self.suspended).insert(std::mem::replace(&mut self.running, context), Some(stack));
        self.suspended.get_mut(&context)?.take()
    }

    /// Gives a context that is not running a fresh stack.
    pub fn restart(&mut self, context: Context, stack: StackId) {
        self.suspended.insert(context, Some(stack));
        self.set_aside.remove(&context);
    }

    pub fn set_aside(&mut self, stack: StackId) {
        let stacks = self.set_aside.entry(self.running).or_default();
        if stacks.len() == MAX_SET_ASIDE {
            stacks.remove(0);
        }
        stacks.push(stack);
    }

    pub fn take_back(&mut self) -> Option<StackId> {
        self.set_aside.get_mut(&self.running)?.pop()
    }

    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        (self.suspended.values_mut().flatten()).chain(self.set_aside.values_mut().flatten())
    }
}
