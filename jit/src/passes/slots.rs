//! Dense numbers for the slots that a region touches.

use crate::ir::{Inst, Region, Slot, Stall};

pub(crate) type SlotId = usize;

const UNUSED: u16 = !0;

pub(crate) struct Slots {
    ids: [[u16; 2]; Slot::WORDS],
    pub list: Vec<Slot>,
    /// How many cells the state must have, arrays included.
    pub cells: usize,
}

impl Slots {
    pub fn of(region: &Region) -> Self {
        let mut slots = Self {
            ids: [[UNUSED; 2]; Slot::WORDS],
            list: Vec::new(),
            cells: 0,
        };
        for inst in region.blocks.0.iter().flat_map(|block| &block.insts) {
            let slot = match *inst {
                Inst::Get(slot) | Inst::Set(slot, _) => slot,
                Inst::Float(.., status) => Slot::Vector(status),
                Inst::GetElement(array, _) | Inst::SetElement(array, ..) => {
                    slots.cells = slots
                        .cells
                        .max(usize::from(array.start.0) + usize::from(array.index_mask) + 1);
                    continue;
                }
                Inst::Stall(
                    Stall::Branch {
                        predictor: offset, ..
                    }
                    | Stall::Wait { unit: offset, .. }
                    | Stall::Finish { unit: offset, .. }
                    | Stall::FinishAfter { unit: offset, .. }
                    | Stall::Occupy { unit: offset, .. },
                    _,
                )
                | Inst::ExitIfPending { unit: offset, .. } => {
                    slots.cells = slots.cells.max(offset as usize / 16 + 1);
                    continue;
                }
                _ => continue,
            };
            slots.cells = slots.cells.max(slot.words().end.div_ceil(2));
            if slots.find(slot).is_none() {
                slots.ids[slot.words().start][usize::from(slot.is_vector())] =
                    slots.list.len() as u16;
                slots.list.push(slot);
            }
        }
        slots
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn id(&self, slot: Slot) -> SlotId {
        self.ids[slot.words().start][usize::from(slot.is_vector())].into()
    }

    pub fn find(&self, slot: Slot) -> Option<SlotId> {
        Some(self.id(slot)).filter(|&id| id != UNUSED.into())
    }

    /// The other slots of the region that share bits with this one.
    pub fn overlapping(&self, id: SlotId) -> impl Iterator<Item = SlotId> {
        self.list[id]
            .overlapping()
            .filter_map(|slot| self.find(slot))
    }
}
