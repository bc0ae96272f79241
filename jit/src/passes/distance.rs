//! How soon each slot is next read. The register allocator gives up whatever is needed last.

use super::{Layout, SlotId, Slots};
use crate::ir::{BlockId, Effect, End, Inst, PerBlock, Region};

/// Counted in IR instructions, with unlikely branches counted as long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Distance(u16);

impl Distance {
    pub const NEVER: Self = Self(!0);
    pub const READ: Self = Self(0);
    /// Keeping a dirty slot may save a store, which is worth as much as a read this far ahead.
    const STORE: u16 = 500;

    pub fn further(self, steps: usize) -> Self {
        Self(self.0.saturating_add(steps.try_into().unwrap_or(u16::MAX)))
    }

    fn nearest(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    /// How long until having kept the slot in a register pays.
    pub fn until_useful(self, is_dirty: bool) -> u16 {
        if is_dirty {
            self.0.min(Self::STORE)
        } else {
            self.0
        }
    }
}

pub(crate) struct Distances(PerBlock<Vec<Distance>>);

impl Distances {
    pub fn of(region: &Region, slots: &Slots, layout: &Layout) -> Self {
        let mut distances = Self(region.blocks.filled(vec![Distance::NEVER; slots.len()]));
        // Each round carries a use around one more loop. These are only estimates, so a few do.
        for _ in 0..3 {
            for &id in layout.order.iter().rev() {
                let block = &region.blocks[id];
                let mut row = std::mem::take(&mut distances.0[id]);
                let mut steps = block.insts.iter().filter(|inst| inst.is_work()).count();
                let own_row = row.clone();
                row.fill(Distance::NEVER);
                for (target, odds) in block.end.edges() {
                    let theirs = if target == id {
                        &own_row
                    } else {
                        &distances.0[target]
                    };
                    let length = steps + penalty(odds);
                    row.iter_mut()
                        .zip(theirs)
                        .for_each(|(mine, theirs)| *mine = mine.nearest(theirs.further(length)));
                }
                for inst in block.insts.iter().rev() {
                    steps -= usize::from(inst.is_work());
                    match *inst {
                        Inst::Get(slot) => row[slots.id(slot)] = Distance::READ.further(steps),
                        Inst::Set(slot, _) => row[slots.id(slot)] = Distance::NEVER,
                        _ if inst.effect() == Effect::Barrier => row.fill(Distance::NEVER),
                        _ => {}
                    }
                }
                distances.0[id] = row;
            }
        }
        distances
    }

    pub fn at_start(&self, block: BlockId, slot: SlotId) -> Distance {
        self.0[block][slot]
    }

    pub fn after(&self, end: End, slot: SlotId) -> Distance {
        let distances = end
            .edges()
            .map(|(target, odds)| self.at_start(target, slot).further(penalty(odds)));
        distances.fold(Distance::NEVER, Distance::nearest)
    }
}

fn penalty(odds: f32) -> usize {
    (8.0 / odds.max(0.01)) as usize - 8
}
