//! What calls have left in their frames, on stacks whose end is only a guess.
//!
//! Those frames may have run over the end and into data, where the original then differs from the hook. Nothing tells
//! that from a deep stack until the bytes are used. So they are watched until they are overwritten, and a call whose
//! bytes are read first loses its verdict, even after it has returned.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use twinstep_ee_core::{Guard, Guarded};

use super::byte_set::Piece;
use crate::hardware::Access;
use crate::report::HookReport;

/// The call that some bytes were left by.
#[derive(Default)]
pub(crate) struct Owner {
    /// The first of them that has been read.
    read_at: Cell<Option<u32>>,
    /// Once it has agreed, the index of its report.
    pub agreed_in: Cell<Option<usize>>,
}

impl Owner {
    /// Why the call can have no verdict, if it cannot.
    pub fn disturbance(&self) -> Option<String> {
        self.read_at.get().map(disturbance)
    }
}

fn disturbance(address: u32) -> String {
    format!(
        "other code read {address:#010x}, where the original had made a frame: its stack may have overflowed"
    )
}

#[derive(Default)]
pub(crate) struct Residue {
    /// For each line, masks of its bytes with their owners.
    lines: BTreeMap<u32, Vec<(u64, Rc<Owner>)>>,
    /// For each report, how many of the calls that agreed have lost that verdict, and the address behind the first.
    withdrawn: BTreeMap<usize, (u64, u32)>,
}

impl Residue {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn add(&mut self, piece: Piece, owner: &Rc<Owner>) {
        self.forget(piece);
        (self.lines.entry(piece.line).or_default()).push((piece.mask, owner.clone()));
    }

    fn forget(&mut self, piece: Piece) {
        if let Some(parts) = self.lines.get_mut(&piece.line) {
            parts.retain_mut(|(mask, _)| {
                *mask &= !piece.mask;
                *mask != 0
            });
            if parts.is_empty() {
                self.lines.remove(&piece.line);
            }
        }
    }

    #[cold]
    pub fn add_guards(&self, guards: &mut Vec<Guarded>) {
        guards.extend(self.lines.iter().map(|(&line, parts)| {
            let mask = parts.iter().fold(0, |all, (mask, _)| all | mask);
            Guarded {
                range: Piece { line, mask }.span(),
                guard: Guard::Accesses,
            }
        }));
    }

    /// Takes in an access by anyone.
    #[cold]
    pub fn observe(&mut self, access: &Access) {
        let parts = self
            .lines
            .get(&access.piece.line)
            .filter(|_| !access.is_store());
        for (mask, owner) in parts.into_iter().flatten() {
            if let (Some(address), None) = (
                access.piece.only(*mask).addresses().next(),
                owner.read_at.get(),
            ) {
                owner.read_at.set(Some(address));
                if let Some(report) = owner.agreed_in.get() {
                    self.withdrawn.entry(report).or_insert((0, address)).0 += 1;
                }
            }
        }
        self.forget(access.piece);
    }

    /// Counts the calls that have lost their verdicts as disturbed.
    pub fn amend(&self, reports: &mut [HookReport]) {
        for (&index, &(calls, address)) in &self.withdrawn {
            let report = &mut reports[index];
            (report.agreed, report.disturbed) = (report.agreed - calls, report.disturbed + calls);
            (report.fields.iter_mut()).for_each(|field| field.agreed -= calls);
            (report.first_disturbance).get_or_insert_with(|| disturbance(address));
        }
    }
}
