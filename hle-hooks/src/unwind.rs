//! Ending a hook early, and catching its panics.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::check::names::printable;
use crate::report::FailureCause;

/// What a hook is unwound with when it cannot go on.
pub(crate) enum Ending {
    Failed(FailureCause),
    Declined(&'static str),
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// The message and place of the panic that is being caught.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

pub(crate) fn end(ending: Ending) -> ! {
    panic::resume_unwind(Box::new(ending))
}

/// Runs a hook's code. A panic in it is a finding, so it goes into the report and is not printed.
#[inline(always)]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Ending> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(install_handler);
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(code));
    IS_CATCHING.set(was_catching);
    result.map_err(ending_of)
}

#[cold]
fn ending_of(payload: Box<dyn Any + Send>) -> Ending {
    match payload.downcast() {
        Ok(ending) => *ending,
        Err(_) => {
            let message = PANIC.take().unwrap_or_else(|| "with no message".to_owned());
            Ending::Failed(FailureCause::Panicked(printable(&message)))
        }
    }
}

fn install_handler() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_CATCHING.get() {
            return usual(info);
        }
        let message = info.payload_as_str().unwrap_or("with no message");
        let place =
            (info.location()).map(|place| format!(", at {}:{}", place.file(), place.line()));
        PANIC.set(Some(format!("{message}{}", place.unwrap_or_default())));
    }));
}
