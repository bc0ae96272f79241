//! Register allocation across blocks.
//!
//! A block with one way in starts with the registers as they were. For a block with more, the first and likeliest
//! way in chooses a placement, and the others move, load and store to match it.

use super::allocator::{Allocator, registers};
use super::assembler::{RAX, x64};
use super::placement::{Binding, Constant, Held, Placement};
use crate::ir::BlockId;
use crate::passes::{Fact, Range, SlotId, Usage};

/// A slot that is next useful further ahead than this is left in memory.
const HORIZON: u16 = 600;
/// xmm0, like rax, breaks a cycle of moves.
const SCRATCH: u8 = RAX;

struct Candidate {
    slot: SlotId,
    is_dirty: bool,
    /// Slots that a loop does not touch come after all that it does.
    rank: (bool, u16),
}

#[derive(Clone, Copy)]
struct Move {
    from: u8,
    to: u8,
    is_vector: bool,
    widens: bool,
}

impl Allocator<'_> {
    /// The placement in which `target` will start, however it is reached.
    pub fn choose_placement(&self, target: BlockId) -> Placement {
        let slots = &self.prepared.slots;
        let facts = self.prepared.knowledge[target]
            .at_start
            .as_ref()
            .expect("the block is reached");
        let usage = self.prepared.layout.loops[target].as_ref();
        let mut chosen = Placement::empty(slots.len());
        chosen.unclocked = if usage.is_some() {
            0
        } else {
            self.placement.unclocked
        };
        let mut wanted = Vec::new();
        for is_vector in [false, true] {
            let mut room = registers(is_vector).len();
            for Candidate { slot, is_dirty, .. } in self.candidates(target, is_vector, room) {
                if slots
                    .overlapping(slot)
                    .any(|other| chosen.bindings[other].value.is_some())
                {
                    continue;
                }
                let held = match facts[slot] {
                    Fact::Constant(value) => Held {
                        constant: Some(Constant::Int(value)),
                        ..Held::default()
                    },
                    Fact::Within(_) if room == 0 => continue,
                    Fact::Within(range) => {
                        room -= 1;
                        wanted.push(slot);
                        Held {
                            is_vector,
                            is_narrow: range == Range::Signed32,
                            ..Held::default()
                        }
                    }
                };
                chosen.bindings[slot] = Binding {
                    value: Some(chosen.add(held)),
                    is_dirty,
                };
            }
        }
        // Whatever can stay where it is does, before the others take what is left.
        for may_move in [false, true] {
            for &slot in &wanted {
                let value = chosen.bindings[slot].value.expect("it was just bound");
                let Held {
                    is_vector,
                    register: None,
                    ..
                } = chosen.held[value]
                else {
                    continue;
                };
                let present = self.placement.contents(slot).and_then(|held| held.register);
                let elsewhere = self.hints[slot]
                    .iter()
                    .chain(registers(is_vector))
                    .copied()
                    .filter(|_| may_move);
                if let Some(register) = present
                    .into_iter()
                    .chain(elsewhere)
                    .find(|&register| chosen.owner(is_vector, register).is_none())
                {
                    chosen.assign(value, register);
                }
            }
        }
        chosen
    }

    /// The slots that `target` could keep out of memory, best first.
    fn candidates(&self, target: BlockId, is_vector: bool, room: usize) -> Vec<Candidate> {
        let prepared = self.prepared;
        let facts = prepared.knowledge[target]
            .at_start
            .as_ref()
            .expect("the block is reached");
        let usage = prepared.layout.loops[target].as_ref();
        let of_this_kind = (0..prepared.slots.len())
            .filter(|&slot| prepared.slots.list[slot].is_vector() == is_vector);
        let is_touched = |slot: SlotId| usage.is_some_and(|usage| usage[slot] != Usage::Untouched);
        let pressure = of_this_kind
            .clone()
            .filter(|&slot| is_touched(slot) && facts[slot].constant().is_none())
            .count();
        let mut unused_room = room.saturating_sub(pressure);
        let mut candidates = Vec::new();
        for slot in
            of_this_kind.filter(|&slot| prepared.needs[target].includes(prepared.slots.list[slot]))
        {
            let was_dirty = self.placement.bindings[slot].is_dirty;
            // A loop that may push the slot out would store it again in every round.
            let is_dirty = usage.map_or(was_dirty, |usage| {
                usage[slot] == Usage::Written || was_dirty && pressure <= room
            });
            let is_at_hand = was_dirty
                || self
                    .placement
                    .contents(slot)
                    .is_some_and(|held| held.register.is_some());
            let wait = prepared
                .distances
                .at_start(target, slot)
                .until_useful(is_dirty);
            let is_bystander = usage.is_some() && !is_touched(slot);
            let is_candidate = match facts[slot] {
                Fact::Constant(_) => is_dirty && !is_bystander,
                Fact::Within(_) => is_at_hand || is_touched(slot),
            };
            if is_candidate && wait < HORIZON {
                candidates.push(Candidate {
                    slot,
                    is_dirty,
                    rank: (is_bystander, wait),
                });
            }
        }
        candidates.sort_by_key(|candidate| candidate.rank);
        candidates.retain(|candidate| {
            !candidate.rank.0
                || unused_room
                    .checked_sub(1)
                    .map(|left| unused_room = left)
                    .is_some()
        });
        candidates
    }

    /// Moves, loads and stores until the state is as `target` has it, but for the clock.
    pub fn conform(&mut self, target: &Placement, is_needed: impl Fn(SlotId) -> bool) {
        for slot in (0..target.bindings.len())
            .filter(|&slot| is_needed(slot) && !target.bindings[slot].is_dirty)
        {
            self.write_back(slot);
        }
        let (mut moves, mut loads) = (Vec::new(), Vec::new());
        for slot in 0..target.bindings.len() {
            let Some(&Held {
                register: Some(to),
                is_vector,
                is_narrow,
                ..
            }) = target.contents(slot)
            else {
                continue;
            };
            match self.placement.contents(slot) {
                Some(
                    held @ &Held {
                        register: Some(from),
                        ..
                    },
                ) => {
                    moves.push(Move {
                        from,
                        to,
                        is_vector,
                        widens: held.is_narrow && !is_narrow,
                    });
                }
                held => loads.push((slot, to, held.and_then(|held| held.constant))),
            }
        }
        self.move_all(moves);
        for (slot, register, constant) in loads {
            match constant {
                Some(constant) => self.load_constant(register, constant),
                None => self.load_slot(register, slot),
            }
        }
        self.placement = Placement {
            unclocked: self.placement.unclocked,
            ..target.clone()
        };
    }

    /// Makes the moves as if all at once.
    fn move_all(&mut self, mut moves: Vec<Move>) {
        while !moves.is_empty() {
            let reads = |other: &Move, is_vector, register| {
                other.is_vector == is_vector && other.from == register
            };
            // Widening in place leaves the low half, which is all that another move can want of a narrow value.
            let is_safe = |step: &Move| {
                step.from == step.to
                    || !moves
                        .iter()
                        .any(|other| reads(other, step.is_vector, step.to))
            };
            if let Some(index) = moves.iter().position(is_safe) {
                self.make(moves.swap_remove(index));
                continue;
            }
            let Move {
                to: blocked,
                is_vector,
                ..
            } = moves[0];
            self.make(Move {
                from: blocked,
                to: SCRATCH,
                is_vector,
                widens: false,
            });
            moves
                .iter_mut()
                .filter(|other| reads(other, is_vector, blocked))
                .for_each(|other| other.from = SCRATCH);
        }
    }

    fn make(
        &mut self,
        Move {
            from,
            to,
            is_vector,
            widens,
        }: Move,
    ) {
        match (is_vector, widens) {
            (_, true) => self.assembler.widen(to, from),
            _ if from == to => {}
            (true, _) => x64!(self.assembler; vmovdqa Rx(to), Rx(from)),
            (false, _) => x64!(self.assembler; mov Rq(to), Rq(from)),
        }
    }

    /// Steers results toward the registers that `target` wants them in.
    pub fn aim_at(&mut self, target: &Placement) {
        for (slot, hint) in self.hints.iter_mut().enumerate() {
            *hint = target.contents(slot).and_then(|held| held.register);
        }
    }
}
