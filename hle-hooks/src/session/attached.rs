//! What a session knows of one hook.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use twinstep_image::Symbols;

use crate::bind::BoundHook;
use crate::check::body::Body;
use crate::check::call::CheckedCall;
use crate::check::findings::declared_fields;
use crate::check::registers::{RegisterUses, Use};
use crate::report::{FieldVerdict, HookReport, MAX_DIVERGENCES};
use crate::scope::Scope;

/// Which calls have every access traced. That takes the interpreter, and gives a difference the guest's instruction and
/// the aligned steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// None.
    Never,
    /// Each hook's first call, and each that follows a divergent one while the report has room.
    #[default]
    Likely,
    /// All.
    Always,
}

pub(crate) struct Attached {
    pub hook: Arc<BoundHook>,
    pub scope: Rc<Scope>,
    /// Without the calls that are in progress, and without coverage.
    pub report: HookReport,
    pub body: Body,
    pub registers: RegisterUses,
    /// The function's uses of arguments that the hook lacks. `None` until it has been called.
    pub undeclared_arguments: Option<Vec<Use>>,
    /// What a call that agreed has left for the next.
    pub spare: Option<Box<CheckedCall>>,
    /// Undeclared uses of the result by callers that are not running.
    pub absent_callers: Vec<Use>,
    /// For a line of the hook and a call of the original that did not match it, whether the original gets to the
    /// hook's step later.
    pub foreseen: FxHashMap<(usize, u32), bool>,
    /// The numbers of further calls that are to be detailed.
    pub detailed_calls: BTreeSet<u64>,
    /// Whether no call has agreed since the start or the last divergence.
    pub is_in_doubt: bool,
    /// Whether its calls meet something that only a detailed one can judge.
    pub needs_detail: bool,
    /// The lines that its large divergent calls have written.
    pub wasted_lines: usize,
    pub has_spun: bool,
    pub has_drawn: bool,
    /// How many calls that agreed have been captured.
    pub captured: usize,
}

impl Attached {
    pub fn new(hook: BoundHook, symbols: &Arc<Symbols>) -> Self {
        let hook = Arc::new(hook);
        let scope = Scope::new(symbols.clone(), Some(hook.clone()));
        Self {
            report: empty_report(&hook),
            body: Body::new(scope.imported_functions()),
            registers: RegisterUses::default(),
            undeclared_arguments: None,
            spare: None,
            absent_callers: Vec::new(),
            foreseen: FxHashMap::default(),
            detailed_calls: BTreeSet::new(),
            is_in_doubt: true,
            needs_detail: false,
            wasted_lines: 0,
            has_spun: false,
            has_drawn: false,
            captured: 0,
            hook,
            scope,
        }
    }

    /// For the call that has just been counted.
    pub fn wants_detail(&self, detail: Detail) -> bool {
        let is_likely = self.is_in_doubt && self.report.divergences.len() < MAX_DIVERGENCES;
        detail == Detail::Always
            || self.needs_detail
            || detail == Detail::Likely && is_likely
            || !self.detailed_calls.is_empty() && self.detailed_calls.contains(&self.report.calls)
    }

    /// The report so far. Later calls go into a fresh one.
    pub fn take_report(&mut self) -> HookReport {
        std::mem::replace(&mut self.report, empty_report(&self.hook))
    }
}

fn empty_report(hook: &BoundHook) -> HookReport {
    let field = |name| FieldVerdict {
        name,
        ..FieldVerdict::default()
    };
    HookReport {
        name: hook.name().to_owned(),
        address: hook.address(),
        fields: declared_fields(hook).into_iter().map(field).collect(),
        ..HookReport::default()
    }
}
