//! Counting calls in a report, and adding reports up.

use std::collections::{BTreeMap, BTreeSet};

use super::{FieldVerdict, HookReport, MAX_DIVERGENCES, StepCounts};

/// Adds `amount` to the count of `name`.
pub(crate) fn count(counts: &mut BTreeMap<String, u64>, name: &str, amount: u64) {
    match counts.get_mut(name) {
        Some(count) => *count = count.saturating_add(amount),
        None => drop(counts.insert(name.to_owned(), amount)),
    }
}

fn add<const N: usize>(sums: [&mut u64; N], amounts: [u64; N]) {
    for (sum, amount) in sums.into_iter().zip(amounts) {
        *sum = sum.saturating_add(amount);
    }
}

impl HookReport {
    /// Calls that got a verdict. With none, the hook has not passed.
    pub fn checked(&self) -> u64 {
        self.agreed.saturating_add(self.diverged)
    }

    /// Counts a checked call as declined.
    pub(crate) fn decline(&mut self, reason: &str) {
        self.declined += 1;
        self.note_decline(reason);
    }

    pub(crate) fn note_decline(&mut self, reason: &str) {
        count(&mut self.declines, reason, 1);
    }

    /// How many calls have had their fields compared: those that both sides finished.
    pub fn compared(&self) -> u64 {
        (self.fields.last()).map_or(0, |field| field.agreed.saturating_add(field.diverged))
    }

    /// Gives `name` a verdict, before the one on other memory, unless it has one. It has not differed so far.
    fn add_field(&mut self, name: &str) {
        if self.fields.iter().all(|field| field.name != name) {
            let field = FieldVerdict {
                name: name.to_owned(),
                agreed: self.compared(),
                diverged: 0,
            };
            self.fields
                .insert(self.fields.len().saturating_sub(1), field);
        }
    }

    /// Counts a call that both sides finished.
    #[inline]
    pub(crate) fn count_fields(&mut self, differing: &BTreeSet<String>) {
        if differing.is_empty() {
            return self.fields.iter_mut().for_each(|field| field.agreed += 1);
        }
        differing.iter().for_each(|name| self.add_field(name));
        for field in &mut self.fields {
            let differs = differing.contains(&field.name);
            field.diverged += u64::from(differs);
            field.agreed += u64::from(!differs);
        }
    }

    pub(crate) fn add_step_counts(&mut self, steps: &BTreeMap<String, StepCounts>) {
        for (name, counts) in steps {
            let StepCounts {
                only_in_original,
                only_in_hook,
                out_of_order,
                other_arguments,
            } = self.steps.entry(name.clone()).or_default();
            add(
                [
                    only_in_original,
                    only_in_hook,
                    out_of_order,
                    other_arguments,
                ],
                [
                    counts.only_in_original,
                    counts.only_in_hook,
                    counts.out_of_order,
                    counts.other_arguments,
                ],
            );
        }
    }

    /// Adds the report on later calls of the same hook.
    pub fn merge(&mut self, later: Self) {
        if self.fields.is_empty() {
            self.fields.clone_from(&later.fields);
        } else {
            later
                .fields
                .iter()
                .for_each(|field| self.add_field(&field.name));
            for field in &mut self.fields {
                let other = later.fields.iter().find(|other| other.name == field.name);
                let amounts = other.map_or([later.compared(), 0], |other| {
                    [other.agreed, other.diverged]
                });
                add([&mut field.agreed, &mut field.diverged], amounts);
            }
        }
        add(
            [
                &mut self.calls,
                &mut self.agreed,
                &mut self.diverged,
                &mut self.disturbed,
                &mut self.declined,
                &mut self.unfinished,
                &mut self.replaced,
            ],
            [
                later.calls,
                later.agreed,
                later.diverged,
                later.disturbed,
                later.declined,
                later.unfinished,
                later.replaced,
            ],
        );
        for (sums, amounts) in [
            (&mut self.garbage, &later.garbage),
            (&mut self.lasting_changes, &later.lasting_changes),
            (&mut self.declines, &later.declines),
        ] {
            (amounts.iter()).for_each(|(name, &amount)| count(sums, name, amount));
        }
        self.add_step_counts(&later.steps);
        self.divergences.extend(later.divergences);
        self.divergences.truncate(MAX_DIVERGENCES);
        self.first_disturbance = self.first_disturbance.take().or(later.first_disturbance);
        self.coverage.merge(later.coverage);
        if self.pictures.is_empty() {
            self.pictures = later.pictures;
        }
    }
}
