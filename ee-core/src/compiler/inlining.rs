//! Which functions are small enough to inline.

use super::profile::Profile;
use crate::{Ee, TransferKind};
use twinstep_jit::Logging;

/// The most instructions in an inlined function, with those of the functions that it calls.
const MOST_INSTRUCTIONS: usize = 100;
/// The same in code that logs. It runs in short stretches between breakpoints, where copies gain next to nothing.
const MOST_LOGGING_INSTRUCTIONS: usize = 20;

/// Whether all that has been seen to run from `entry` to its return is little, and free of breakpoints.
pub(super) fn is_small(entry: u32, ee: &Ee, profile: &Profile) -> bool {
    let most = match ee.memory.logging() {
        Logging::Nothing => MOST_INSTRUCTIONS,
        Logging::Marked | Logging::FirstStores => MOST_LOGGING_INSTRUCTIONS,
    };
    let mut visited = Vec::new();
    let mut waiting = vec![entry];
    while let Some(mut pc) = waiting.pop() {
        while !visited.contains(&pc) {
            visited.push(pc);
            if visited.len() > most || ee.has_breakpoint(pc) {
                return false;
            }
            let Some(branch) = profile.branch(pc) else {
                pc = pc.wrapping_add(4);
                continue;
            };
            let is_call = branch.kind == Some(TransferKind::Call);
            if branch.kind != Some(TransferKind::Return) {
                let targets = branch.targets();
                if branch.elsewhere > 0
                    || is_call && targets.iter().any(|&(target, _)| target == entry)
                {
                    return false;
                }
                waiting.extend(targets.into_iter().map(|(target, _)| target));
            }
            if is_call || branch.not_taken > 0 {
                waiting.push(pc.wrapping_add(8));
            }
        }
    }
    true
}
