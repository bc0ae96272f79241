//! The differences of one call, and the verdict that they lead to.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::byte_set::Piece;
use super::names::{self, Names, Object};
use super::sequence::Sequence;
use super::shadow::Shadow;
use super::step::{Step, show_register};
use crate::api::declare::Role;
use crate::api::layout::{Layout, Shape};
use crate::api::parameter::ParameterKind;
use crate::api::value::ResultKind;
use crate::bind::BoundHook;
use crate::report::{
    Difference, Divergence, HookReport, MAX_DIFFERENCES, MAX_DIVERGENCES, MemoryDifference,
    OTHER_MEMORY, Picture, Place, RESULT, count,
};
use crate::view::View;

/// Only so many pointers that imports returned are used to name fields.
const MAX_RESULTS: usize = 1024;

/// How a call ended. Any difference overrides it.
#[derive(Clone)]
pub(crate) enum Ending {
    Returned,
    Unfinished,
    Disturbed(String),
    Declined(Cow<'static, str>),
}

/// What has been found in one call.
#[derive(Clone)]
pub(crate) struct Findings {
    hook: Arc<BoundHook>,
    view: Rc<View>,
    call: u64,
    cycle: u64,
    call_site: u32,
    /// Pointers that imports returned, each with the import's name.
    results: Vec<(&'static str, Layout, u64)>,
    differences: Vec<Difference>,
    /// Differences beyond this many are not described.
    room: usize,
    has_more: bool,
    /// The names of the fields that have differed.
    pub fields: BTreeSet<String>,
    pub sequence: Sequence,
    pub pictures: Vec<Picture>,
    pub lasting_changes: Vec<String>,
}

/// The names of the fields that get a verdict whether or not they ever differ.
pub(crate) fn declared_fields(hook: &BoundHook) -> Vec<String> {
    let has_result = !matches!(hook.hook.signature.result, ResultKind::Nothing);
    let pointees = parameters(hook).filter_map(|(name, layout)| Object::behind(|| name, layout, 1));
    let globals = globals(hook).filter(|(is_table, _)| !is_table);
    let parts =
        (pointees.chain(globals.map(|(_, object)| object))).flat_map(|object| object.parts());
    (has_result.then(|| RESULT.to_owned()).into_iter())
        .chain(parts.map(|(name, ..)| name))
        .chain([OTHER_MEMORY.to_owned()])
        .collect()
}

/// The name and type of each of a hook's parameters.
fn parameters(hook: &BoundHook) -> impl Iterator<Item = (String, Layout)> {
    let kinds = hook.hook.signature.parameters.iter().enumerate();
    kinds.filter_map(|(index, kind)| {
        let name = (hook.hook.parameter_names.get(index))
            .map_or_else(|| format!("argument{}", index + 1), |name| name.to_string());
        match *kind {
            ParameterKind::Scalar(layout) => Some((name, layout)),
            _ => None,
        }
    })
}

/// A hook's globals and tables, each with whether it is a table.
fn globals(hook: &BoundHook) -> impl Iterator<Item = (bool, Object)> {
    hook.found.iter().filter_map(|(declaration, extent)| {
        let layout = match declaration.role {
            Role::Global(layout) => layout,
            Role::Table {
                row,
                published_rows,
            } => Layout {
                size: (extent.size.unwrap_or(published_rows * row().size))
                    .min(twinstep_ee_core::RAM_BYTES),
                shape: Shape::Array(row),
            },
            Role::Import(_) => return None,
        };
        let object = Object {
            name: declaration.symbol.name.to_owned(),
            is_pointee: false,
            address: extent.address,
            layout,
        };
        Some((matches!(declaration.role, Role::Table { .. }), object))
    })
}

impl Findings {
    /// Of no call yet.
    pub fn new(hook: Arc<BoundHook>, view: Rc<View>) -> Self {
        Self {
            hook,
            view,
            call: 0,
            cycle: 0,
            call_site: 0,
            results: Vec::new(),
            differences: Vec::new(),
            room: 0,
            has_more: false,
            fields: BTreeSet::new(),
            sequence: Sequence::default(),
            pictures: Vec::new(),
            lasting_changes: Vec::new(),
        }
    }

    /// Starts on the call that `report` has just counted. Any earlier one has agreed.
    #[inline(always)]
    pub fn begin(&mut self, cycle: u64, call_site: u32, is_detailed: bool, report: &HookReport) {
        debug_assert!(
            !self.has_differences()
                && self.fields.is_empty()
                && self.sequence.counts.is_empty()
                && self.pictures.is_empty()
        );
        let is_described = report.divergences.len() < MAX_DIVERGENCES;
        (self.call, self.cycle, self.call_site) = (report.calls, cycle, call_site);
        self.results.clear();
        self.room = if is_described { MAX_DIFFERENCES } else { 0 };
        if is_detailed || self.sequence.rows.is_some() {
            self.sequence.rows = (is_described && is_detailed).then(Vec::new);
        }
    }

    pub fn has_differences(&self) -> bool {
        self.has_more || !self.differences.is_empty()
    }

    /// Whether the call will be in the report if it diverges.
    pub fn is_described(&self) -> bool {
        self.room > 0
    }

    pub fn note(&mut self, difference: impl FnOnce(&Self) -> Difference) {
        if self.differences.len() < self.room {
            self.differences.push(difference(self));
        } else {
            self.has_more = true;
        }
    }

    /// Notes each field that holds a byte of `pieces`.
    pub fn note_memory(
        &mut self,
        shadow: &Shadow,
        pieces: &[Piece],
        kind: impl Fn(MemoryDifference) -> Difference,
    ) {
        if pieces.is_empty() {
            return;
        }
        let host = self.view.host.clone();
        let machine = host.machine.borrow();
        let names = Names::new(&machine, &host.symbols, self.roots());
        names.add_parts(pieces, &mut self.fields);
        let room = self.room - self.differences.len();
        let fields = names.differences(shadow, pieces, if room == 0 { 0 } else { room + 1 });
        self.has_more |= fields.is_empty();
        for field in fields {
            self.note(|_| kind(field));
        }
    }

    pub fn note_only_in_original(&mut self, step: &Step) {
        self.sequence.counts_of(step).only_in_original += 1;
        self.note(|findings| Difference::OnlyInOriginal {
            call: step.show(),
            called_by: findings.place(step.pc),
        });
    }

    /// Remembers a pointer that a step returned.
    #[inline]
    pub fn learn_result(&mut self, step: &Step) {
        if let (Some(name), ResultKind::Exact(layout)) = (step.name(), step.result_kind())
            && matches!(layout.shape, Shape::Pointer(_))
            && self.results.len() < MAX_RESULTS
        {
            self.results.push((name, layout, step.result as u64));
        }
    }

    pub fn place(&self, pc: u32) -> Place {
        let host = &self.view.host;
        names::place(&host.machine.borrow(), &host.symbols, pc)
    }

    /// The objects from which fields are named.
    fn roots(&self) -> Vec<Object> {
        let bits = self.view.arguments.borrow();
        let arguments = (parameters(&self.hook).zip(&*bits))
            .filter_map(|((name, layout), &bits)| Object::behind(|| name, layout, bits));
        let labels = self.view.labels.borrow();
        let labels = labels.iter().rev().map(|&(name, address, layout)| Object {
            name: name.to_owned(),
            is_pointee: true,
            address,
            layout,
        });
        let results = (self.results.iter().rev()).filter_map(|&(name, layout, bits)| {
            Object::behind(|| format!("{name}()"), layout, bits)
        });
        arguments
            .chain(globals(&self.hook).map(|(_, object)| object))
            .chain(labels)
            .chain(results)
            .collect()
    }

    /// Counts the call in `report`.
    pub fn conclude(&mut self, ending: Ending, report: &mut HookReport) {
        for reason in self.view.garbage_reasons.borrow().iter() {
            count(&mut report.garbage, reason, 1);
        }
        while let Some(register) = self.lasting_changes.pop() {
            count(&mut report.lasting_changes, &register, 1);
        }
        if matches!(ending, Ending::Returned) {
            report.count_fields(&self.fields);
        }
        if self.has_differences() {
            report.diverged += 1;
            report.add_step_counts(&self.sequence.counts);
            if report.divergences.len() < MAX_DIVERGENCES {
                report.divergences.push(self.take_divergence());
            }
            return;
        }
        match ending {
            Ending::Returned => {
                report.agreed += 1;
                if !self.pictures.is_empty() {
                    report.pictures.append(&mut self.pictures);
                }
            }
            Ending::Unfinished => report.unfinished += 1,
            Ending::Disturbed(cause) => {
                report.disturbed += 1;
                report.first_disturbance.get_or_insert(cause);
            }
            Ending::Declined(reason) => report.decline(&reason),
        }
    }

    #[cold]
    fn take_divergence(&mut self) -> Divergence {
        let bits = self.view.arguments.borrow();
        let arguments = (parameters(&self.hook).zip(&*bits))
            .map(|((name, layout), &bits)| format!("{name} = {}", show_register(layout, bits)));
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        Divergence {
            call: self.call,
            cycle: self.cycle,
            invocation: format!("{}({arguments})", self.hook.hook.symbol.name),
            caller: self.place(self.call_site),
            differences: std::mem::take(&mut self.differences),
            truncated: self.has_more,
            case: None,
            is_detailed: self.sequence.rows.is_some(),
            steps: self.sequence.rows.take().unwrap_or_default(),
            pictures: std::mem::take(&mut self.pictures),
        }
    }
}
