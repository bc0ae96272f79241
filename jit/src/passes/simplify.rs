//! Carries facts about the state through the region, and simplifies each block by them.
//!
//! A block is rewritten again whenever a new way into it weakens what is known at its start. Blocks that no
//! rewritten block leads to are dropped.

use super::rewrite::{Rewriter, Tested};
use super::{Fact, SlotId, Slots};
use crate::IntOp;
use crate::ir::{Block, BlockId, Effect, End, Inst, PerBlock, Region, Slot, Test, Value};
use std::collections::BTreeSet;

/// What is known in a block.
#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    /// About each slot, at the start. Empty if the block is not reached.
    pub at_start: Option<Vec<Fact>>,
    /// About each value.
    pub values: Vec<Fact>,
    /// Slots that hold the outcome of the branch that leads here. Setting them to constants here, after the branch,
    /// usually makes it needless to compute them before it.
    outcomes: Vec<(SlotId, u64)>,
}

pub(super) fn run(recorded: &Region, slots: &Slots) -> (Region, PerBlock<Knowledge>) {
    let mut blocks = recorded.blocks.filled(Block::default());
    let mut knowledge = blocks.filled(Knowledge::default());
    knowledge[BlockId::ENTRY].at_start = Some(vec![Fact::NONE; slots.len()]);
    let mut waiting = BTreeSet::from([BlockId::ENTRY]);
    while let Some(id) = waiting.pop_first() {
        let mut walk = Walk::new(slots, &knowledge[id]);
        let end = walk.block(&recorded.blocks[id]);
        for (index, target) in end.successors().enumerate() {
            let outcomes = match end {
                End::Branch(test, ..) => walk.outcomes(test, index == 0),
                _ => Vec::new(),
            };
            if knowledge[target].admit(&walk.slot_facts, outcomes) {
                waiting.insert(target);
            }
        }
        knowledge[id].values = walk.rewriter.facts;
        blocks[id] = Block {
            insts: walk.rewriter.insts,
            end,
        };
    }
    (Region { blocks }, knowledge)
}

impl Knowledge {
    /// Allows for one more way in. Returns whether that changes anything.
    fn admit(&mut self, incoming: &[Fact], outcomes: Vec<(SlotId, u64)>) -> bool {
        let mut changed = self.at_start.is_none() || self.outcomes != outcomes;
        self.outcomes = outcomes;
        for (fact, &other) in self
            .at_start
            .get_or_insert_with(|| incoming.to_vec())
            .iter_mut()
            .zip(incoming)
        {
            let weakened = fact.either(other);
            changed |= weakened != *fact;
            *fact = weakened;
        }
        changed
    }
}

struct Walk<'a> {
    slots: &'a Slots,
    rewriter: Rewriter,
    slot_facts: Vec<Fact>,
    /// The value in each slot, once the block has read or written it.
    contents: Vec<Option<Value>>,
}

impl<'a> Walk<'a> {
    fn new(slots: &'a Slots, knowledge: &Knowledge) -> Self {
        let mut walk = Self {
            slots,
            rewriter: Rewriter::default(),
            slot_facts: knowledge.at_start.clone().expect("the block was reached"),
            contents: vec![None; slots.len()],
        };
        for &(slot, outcome) in &knowledge.outcomes {
            let value = walk.rewriter.int(outcome);
            walk.set(slots.list[slot], value);
        }
        walk
    }

    fn block(&mut self, block: &Block) -> End {
        let mut renamed: Vec<Value> = Vec::with_capacity(block.insts.len());
        self.rewriter.insts.reserve(block.insts.len() + 4);
        self.rewriter.facts.reserve(block.insts.len() + 4);
        for mut inst in block.insts.iter().copied() {
            inst.visit_operands(|value| *value = renamed[value.index()]);
            renamed.push(self.inst(inst));
        }
        let mut end = block.end;
        end.visit_operands(|value| *value = renamed[value.index()]);
        match end {
            End::Branch(test, targets, odds) => match self.rewriter.test(test) {
                Tested::Always(holds) => End::Jump(targets[usize::from(!holds)]),
                Tested::By(test) => End::Branch(test, targets, odds),
            },
            _ => end,
        }
    }

    fn inst(&mut self, inst: Inst) -> Value {
        if inst.effect() == Effect::Barrier {
            self.contents.fill(None);
            self.slot_facts.fill(Fact::NONE);
        }
        if let Some(status) = inst.status_cell() {
            self.forget(self.slots.id(status));
        }
        match inst {
            // Nothing uses its value.
            Inst::Nop => Value(0),
            Inst::Get(slot) => self.get(slot),
            Inst::Set(slot, value) => {
                self.set(slot, value);
                value
            }
            _ => self.rewriter.simplified(inst),
        }
    }

    fn get(&mut self, slot: Slot) -> Value {
        let id = self.slots.id(slot);
        let whole_cell = self
            .slots
            .overlapping(id)
            .find_map(|other| self.contents[other])
            .filter(|_| !slot.is_vector());
        let value = match (self.contents[id], self.slot_facts[id], whole_cell) {
            (Some(value), ..) => value,
            (_, Fact::Constant(constant), _) => self.rewriter.int(constant),
            (.., Some(value)) => self.rewriter.simplified(Inst::Half {
                value,
                high: slot.words().start % 2 == 1,
            }),
            (_, fact, _) => self.rewriter.push_with(Inst::Get(slot), fact),
        };
        self.contents[id] = Some(value);
        value
    }

    fn set(&mut self, slot: Slot, value: Value) {
        let id = self.slots.id(slot);
        let fact = self.rewriter.fact(value);
        if self.contents[id] == Some(value)
            || fact.constant().is_some() && self.slot_facts[id] == fact
        {
            return;
        }
        self.forget(id);
        self.contents[id] = Some(value);
        self.slot_facts[id] = fact;
        self.rewriter.push(Inst::Set(slot, value));
    }

    fn forget(&mut self, id: SlotId) {
        for changed in self.slots.overlapping(id).chain([id]) {
            self.contents[changed] = None;
            self.slot_facts[changed] = Fact::NONE;
        }
    }

    /// The slots whose values follow from whether `test` holds.
    fn outcomes(&self, test: Test, holds: bool) -> Vec<(SlotId, u64)> {
        let outcome = |value| match self.rewriter.inst(value) {
            Inst::IntOp(IntOp::Compare(condition), a, b) if (a, b) == (test.a, test.b) => {
                (condition == test.condition)
                    .then_some(holds)
                    .or((condition == test.condition.negated()).then_some(!holds))
            }
            _ => None,
        };
        let slots = self.contents.iter().enumerate();
        slots
            .filter_map(|(slot, &value)| Some((slot, outcome(value?)?.into())))
            .collect()
    }
}
