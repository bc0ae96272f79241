//! Where the guest's state is at one point in the generated code.

use crate::Vector;
use crate::passes::SlotId;

/// Names one of [`Placement::held`].
pub(super) type HeldId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Constant {
    Int(u64),
    Vector(Vector),
}

/// A value that a slot holds or an instruction will use. It is in a register, constant, spilled, or in a clean slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Held {
    pub is_vector: bool,
    pub register: Option<u8>,
    /// The value is the sign extension of the register's low half. Its upper half may be zero instead.
    pub is_narrow: bool,
    pub constant: Option<Constant>,
    pub spill: Option<u16>,
    /// The position of the last instruction that uses it.
    pub last_use: Option<usize>,
}

/// What is in a slot, if the allocator knows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Binding {
    pub value: Option<HeldId>,
    /// The state in memory is out of date. The value is then in a register or an integer constant, and no
    /// overlapping slot is dirty.
    pub is_dirty: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Placement {
    pub held: Vec<Held>,
    pub bindings: Vec<Binding>,
    /// What is in each general register, then in each vector register.
    pub owners: [[Option<HeldId>; 16]; 2],
    /// What has yet to be added to the clock register.
    pub unclocked: i64,
}

impl Placement {
    /// Everything is in memory.
    pub fn empty(slots: usize) -> Self {
        Self {
            held: Vec::new(),
            bindings: vec![Binding::default(); slots],
            owners: [[None; 16]; 2],
            unclocked: 0,
        }
    }

    pub fn add(&mut self, held: Held) -> HeldId {
        if let Some(register) = held.register {
            self.owners[usize::from(held.is_vector)][usize::from(register)] = Some(self.held.len());
        }
        self.held.push(held);
        self.held.len() - 1
    }

    pub fn owner(&self, is_vector: bool, register: u8) -> Option<HeldId> {
        self.owners[usize::from(is_vector)][usize::from(register)]
    }

    /// Gives a register to a value, taking it from any other.
    pub fn assign(&mut self, value: HeldId, register: u8) {
        let owner =
            &mut self.owners[usize::from(self.held[value].is_vector)][usize::from(register)];
        if let Some(previous) = owner.replace(value) {
            self.held[previous].register = None;
            self.held[previous].is_narrow = false;
        }
        self.held[value].register = Some(register);
    }

    pub fn slots_holding(&self, value: HeldId) -> impl Iterator<Item = SlotId> {
        (0..self.bindings.len()).filter(move |&slot| self.bindings[slot].value == Some(value))
    }

    /// A slot from which the value can be loaded.
    pub fn home(&self, value: HeldId) -> Option<SlotId> {
        self.slots_holding(value)
            .find(|&slot| !self.bindings[slot].is_dirty)
    }

    /// What is in the slot.
    pub fn contents(&self, slot: SlotId) -> Option<&Held> {
        self.bindings[slot].value.map(|value| &self.held[value])
    }

    /// The same, for the start of the next block: only what saves a load or needs a store is remembered.
    pub fn carried_over(&self, is_needed: impl Fn(SlotId) -> bool) -> Self {
        let mut next = Self {
            unclocked: self.unclocked,
            ..Self::empty(self.bindings.len())
        };
        let mut renamed = vec![None; self.held.len()];
        for (slot, binding) in self.bindings.iter().enumerate() {
            let Some(value) = binding.value else { continue };
            let held = Held {
                spill: None,
                last_use: None,
                ..self.held[value]
            };
            if is_needed(slot) && (binding.is_dirty || held.register.is_some()) {
                let value = Some(*renamed[value].get_or_insert_with(|| next.add(held)));
                next.bindings[slot] = Binding { value, ..*binding };
            }
        }
        next
    }
}
