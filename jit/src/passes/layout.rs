//! The order in which blocks are emitted, and the loops among them.

use super::Slots;
use crate::ir::{BlockId, Inst, PerBlock, Region};
use std::collections::BinaryHeap;

/// How a loop treats a slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Usage {
    Untouched,
    Read,
    Written,
}

pub(crate) struct Layout {
    /// Each block comes after one of its predecessors, and straight after if it is that one's likeliest successor.
    pub order: Vec<BlockId>,
    pub predecessors: PerBlock<Vec<BlockId>>,
    /// For a block at which a loop starts, what the loop does with each slot.
    pub loops: PerBlock<Option<Vec<Usage>>>,
}

impl Layout {
    pub fn of(region: &Region, slots: &Slots) -> Self {
        let order = likeliest_first(region);
        let mut predecessors = region.blocks.filled(Vec::new());
        let mut rank = region.blocks.filled(0);
        for (index, &id) in order.iter().enumerate() {
            rank[id] = index;
            region.blocks[id]
                .end
                .successors()
                .for_each(|target| predecessors[target].push(id));
        }
        let mut loops = region.blocks.filled(None);
        let back_edges = region.blocks.ids().zip(back_edges(region).0);
        for (header, latches) in back_edges.filter(|(_, latches)| !latches.is_empty()) {
            // The loop is whatever leads to a latch without passing the header, or anything emitted before it.
            let mut inside = region.blocks.filled(false);
            let mut usage = vec![Usage::Untouched; slots.len()];
            let mut waiting = latches;
            while let Some(id) = waiting.pop() {
                if rank[id] < rank[header] || std::mem::replace(&mut inside[id], true) {
                    continue;
                }
                for inst in &region.blocks[id].insts {
                    let (slot, how) = match *inst {
                        Inst::Get(slot) => (slots.id(slot), Usage::Read),
                        Inst::Set(slot, _) => (slots.id(slot), Usage::Written),
                        _ => continue,
                    };
                    usage[slot] = usage[slot].max(how);
                }
                if id != header {
                    waiting.extend(&predecessors[id]);
                }
            }
            loops[header] = Some(usage);
        }
        Self {
            order,
            predecessors,
            loops,
        }
    }
}

fn likeliest_first(region: &Region) -> Vec<BlockId> {
    let mut order = Vec::new();
    let mut placed = region.blocks.filled(false);
    // Positive floats order as their bits do.
    let mut waiting = BinaryHeap::from([(1f32.to_bits(), BlockId::ENTRY)]);
    while let Some((weight, start)) = waiting.pop() {
        let mut next = Some(start);
        while let Some(id) = next.filter(|&id| !placed[id]) {
            placed[id] = true;
            order.push(id);
            let end = region.blocks[id].end;
            next = end
                .edges()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(target, _)| target);
            let others = end.edges().filter(|&(target, _)| Some(target) != next);
            waiting.extend(
                others.map(|(target, odds)| ((f32::from_bits(weight) * odds).to_bits(), target)),
            );
        }
    }
    order
}

/// For each block, those that jump back to it. Any make it the header of a loop.
pub(super) fn back_edges(region: &Region) -> PerBlock<Vec<BlockId>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        Open,
        Closed,
    }
    let likeliest_last = |id: BlockId| {
        let mut edges: Vec<_> = region.blocks[id].end.edges().collect();
        edges.sort_by(|a, b| a.1.total_cmp(&b.1));
        (id, edges)
    };
    let mut visits = region.blocks.filled(Visit::NotYet);
    let mut latches = region.blocks.filled(Vec::new());
    let mut path = vec![likeliest_last(BlockId::ENTRY)];
    while let Some((id, edges)) = path.last_mut() {
        visits[*id] = Visit::Open;
        match edges.pop() {
            Some((target, _)) if visits[target] == Visit::Open => latches[target].push(*id),
            Some((target, _)) if visits[target] == Visit::NotYet => {
                path.push(likeliest_last(target))
            }
            Some(_) => {}
            None => {
                visits[*id] = Visit::Closed;
                path.pop();
            }
        }
    }
    latches
}
