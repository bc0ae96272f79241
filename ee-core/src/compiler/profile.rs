//! What interpreting a program has shown of it. All of it is a guess: compiled code checks what it relies on.

use super::variant::Start;
use crate::{Transfer, TransferKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// A jump through a register is followed to this many targets at most.
const MOST_TARGETS: usize = 4;
/// The threshold of code that keeps changing doubles up to this many times.
const MOST_DOUBLINGS: u8 = 10;

/// What one branch or jump has done.
#[derive(Clone, Debug, Default)]
pub(super) struct Branch {
    pub not_taken: u32,
    /// How it was last taken.
    pub kind: Option<TransferKind>,
    targets: [(u32, u32); MOST_TARGETS],
    /// How often it went to any further targets.
    pub elsewhere: u32,
}

impl Branch {
    /// Where it has gone and how often, commonest first.
    pub fn targets(&self) -> Vec<(u32, u32)> {
        let mut targets: Vec<_> = self
            .targets
            .into_iter()
            .filter(|&(_, count)| count > 0)
            .collect();
        targets.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        targets
    }

    pub fn taken(&self) -> u32 {
        self.targets
            .iter()
            .fold(self.elsewhere, |sum, &(_, count)| sum.saturating_add(count))
    }

    #[inline]
    fn counter(&mut self, transfer: Transfer) -> &mut u32 {
        if transfer.kind == TransferKind::NotTaken {
            return &mut self.not_taken;
        }
        self.kind = Some(transfer.kind);
        match self
            .targets
            .iter_mut()
            .find(|(target, count)| *target == transfer.to || *count == 0)
        {
            Some((target, count)) => {
                *target = transfer.to;
                count
            }
            None => &mut self.elsewhere,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Heat {
    visits: u32,
    /// How many of them do not count.
    delay: u32,
    doublings: u8,
}

#[derive(Default)]
pub(super) struct Profile {
    branches: FxHashMap<u32, Branch>,
    heat: FxHashMap<Start, Heat>,
    /// The loads and stores that have reached a device.
    interpreted: FxHashSet<u32>,
    /// The loops that have been entered in a way that they guessed they would not be.
    unusual: FxHashSet<u32>,
}

impl Profile {
    #[inline]
    pub fn record(&mut self, transfer: Transfer) {
        let count = self
            .branches
            .entry(transfer.from)
            .or_default()
            .counter(transfer);
        *count = count.saturating_add(1);
    }

    /// Notes that the transfer happens, and no more.
    pub fn record_once(&mut self, transfer: Transfer) {
        let count = self
            .branches
            .entry(transfer.from)
            .or_default()
            .counter(transfer);
        *count = 1.max(*count);
    }

    pub fn branch(&self, address: u32) -> Option<&Branch> {
        self.branches.get(&address)
    }

    /// Counts a visit to code that is not compiled, and says whether it is time to.
    #[inline]
    pub fn warm_up(&mut self, start: Start, threshold: u32) -> bool {
        let heat = self.heat.entry(start).or_default();
        heat.visits = heat.visits.saturating_add(1);
        heat.visits.saturating_sub(heat.delay) >> heat.doublings >= threshold
    }

    /// Makes code earn its compilation afresh, with `delay` more visits.
    pub fn put_off(&mut self, start: Start, delay: u32) {
        if let Some(heat) = self.heat.get_mut(&start) {
            (heat.visits, heat.delay) = (0, delay);
        }
    }

    /// Makes code that has changed earn its compilation again: the more slowly if the last was in vain.
    pub fn start_over(&mut self, start: Start, was_repaid: bool) {
        let heat = self.heat.entry(start).or_default();
        *heat = Heat {
            visits: 0,
            delay: 0,
            doublings: match was_repaid {
                true => heat.doublings / 2,
                false => MOST_DOUBLINGS.min(heat.doublings + 1),
            },
        };
    }

    /// Makes all code earn its compilation again.
    pub fn cool_down(&mut self) {
        self.heat.clear();
    }

    /// Forgets the instruction at `address`, which has changed.
    pub fn forget(&mut self, address: u32) {
        self.branches.remove(&address);
        self.interpreted.remove(&address);
    }

    pub fn stop_guessing_at(&mut self, address: u32) {
        self.unusual.insert(address);
    }

    pub fn is_unusual_at(&self, address: u32) -> bool {
        self.unusual.contains(&address)
    }

    pub fn leave_to_interpreter(&mut self, address: u32) {
        self.interpreted.insert(address);
    }

    pub fn is_left_to_interpreter(&self, address: u32) -> bool {
        self.interpreted.contains(&address)
    }
}
