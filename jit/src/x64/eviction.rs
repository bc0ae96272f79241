//! Finding a free register. When they run short, the one whose contents are next useful furthest ahead is given up.

use super::allocator::{Allocator, registers};
use super::assembler::x64;
use super::placement::HeldId;
use super::runtime::spill_displacement;
use crate::ir::{Block, Effect, Inst};
use crate::passes::Distance;

/// How many instructions ahead to look for a register's next use.
const LOOKAHEAD: usize = 160;

impl Allocator<'_> {
    pub fn is_live(&self, value: HeldId) -> bool {
        self.placement.held[value].last_use >= Some(self.position)
    }

    pub fn is_disposable(&self, value: HeldId) -> bool {
        !self.is_live(value) && self.placement.slots_holding(value).next().is_none()
    }

    fn is_available(&self, is_vector: bool, register: u8) -> bool {
        self.placement
            .owner(is_vector, register)
            .is_none_or(|owner| !self.locked.contains(&owner) && self.is_disposable(owner))
    }

    /// Whether a value on its last use in the block is wanted again sooner than what it would push out.
    pub fn is_worth_loading(&self, value: HeldId) -> bool {
        let waits = self.waits();
        let longest = self.victim(false, &waits).1;
        waits[value] < longest
    }

    /// Empties a register, one of `preferred` if that costs nothing.
    pub fn free_register(&mut self, is_vector: bool, preferred: [Option<u8>; 2]) -> u8 {
        let unwanted = registers(is_vector)
            .iter()
            .copied()
            .filter(|&register| !self.hints.contains(&Some(register)));
        let mut candidates = preferred
            .into_iter()
            .flatten()
            .chain(unwanted)
            .chain(registers(is_vector).iter().copied());
        if let Some(register) = candidates.find(|&register| self.is_available(is_vector, register))
        {
            return register;
        }
        let register = self.victim(is_vector, &self.waits()).0;
        let value = self
            .placement
            .owner(is_vector, register)
            .expect("the register is not free");
        for slot in self.placement.slots_holding(value).collect::<Vec<_>>() {
            self.write_back(slot);
        }
        let held = self.placement.held[value];
        if self.is_live(value)
            && held.constant.is_none()
            && held.spill.is_none()
            && self.placement.home(value).is_none()
        {
            self.spill(value);
        }
        register
    }

    fn spill(&mut self, value: HeldId) {
        let is_taken = |cell| {
            (0..self.placement.held.len())
                .any(|other| self.placement.held[other].spill == Some(cell) && self.is_live(other))
        };
        let cell = (0..)
            .find(|&cell| !is_taken(cell))
            .expect("the range has no end");
        let (held, at) = (self.placement.held[value], spill_displacement(cell));
        if let (true, Some(register)) = (held.is_vector, held.register) {
            x64!(self.assembler; vmovdqa [r14 + at], Rx(register));
        } else {
            let register = self.widened_copy(held);
            x64!(self.assembler; mov [r14 + at], Rq(register));
        }
        self.placement.held[value].spill = Some(cell);
    }

    /// The register that is useful last, and how long until then.
    fn victim(&self, is_vector: bool, waits: &[u16]) -> (u8, u16) {
        let wait = |register| match self.placement.owner(is_vector, register) {
            Some(owner) if self.locked.contains(&owner) => None,
            Some(owner) => Some((register, waits[owner])),
            None => Some((register, u16::MAX)),
        };
        let candidates = registers(is_vector)
            .iter()
            .filter_map(|&register| wait(register));
        candidates
            .max_by_key(|&(_, wait)| wait)
            .expect("no instruction has that many operands")
    }

    /// For each held value, how long after this instruction having it in a register pays.
    fn waits(&self) -> Vec<u16> {
        let Block { insts, end } = self.block();
        let bindings = &self.placement.bindings;
        let mut waits = vec![u16::MAX; self.placement.held.len()];
        let mut note = |value: HeldId, wait: u16| {
            if let Some(known) = waits.get_mut(value) {
                *known = wait.min(*known);
            }
        };
        if let Some(present) = insts.get(self.position) {
            present.for_each_operand(|value| {
                let held = self.holder(value);
                if self.is_live(held) && self.placement.held[held].register.is_some() {
                    note(held, 0);
                }
            });
        }
        let mut settled = vec![false; bindings.len()];
        let mut steps = 0;
        for inst in insts.iter().skip(self.position + 1).take(LOOKAHEAD) {
            steps += usize::from(inst.is_work());
            inst.for_each_operand(|value| note(self.holder(value), steps as u16));
            let (slot, distance) = match *inst {
                Inst::Get(slot) => (self.prepared.slots.id(slot), Distance::READ),
                Inst::Set(slot, _) => (self.prepared.slots.id(slot), Distance::NEVER),
                _ if inst.effect() == Effect::Barrier => return waits,
                _ => continue,
            };
            if let (Some(value), false) = (
                bindings[slot].value,
                std::mem::replace(&mut settled[slot], true),
            ) {
                note(
                    value,
                    distance
                        .further(steps)
                        .until_useful(bindings[slot].is_dirty),
                );
            }
        }
        if self.position < insts.len() {
            end.for_each_operand(|value| note(self.holder(value), steps as u16));
        }
        for (slot, binding) in bindings.iter().enumerate() {
            if let (Some(value), false) = (binding.value, settled[slot]) {
                note(
                    value,
                    self.prepared
                        .distances
                        .after(*end, slot)
                        .further(steps)
                        .until_useful(binding.is_dirty),
                );
            }
        }
        waits
    }
}
