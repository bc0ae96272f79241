//! What is done to a region, and found out about it, before a back end sees it.

mod dead_code;
mod distance;
mod facts;
mod fetches;
mod flags;
mod layout;
mod rewrite;
mod shortcuts;
mod simplify;
mod slots;
mod sums;
pub(crate) mod waits;

pub(crate) use dead_code::Needs;
pub(crate) use distance::{Distance, Distances};
pub(crate) use facts::{Fact, Range};
pub(crate) use layout::{Layout, Usage};
pub(crate) use simplify::Knowledge;
pub(crate) use slots::{SlotId, Slots};

use crate::TimingModel;
use crate::ir::{PerBlock, Region};

/// An optimised region with its analyses.
pub(crate) struct Prepared {
    pub region: Region,
    pub slots: Slots,
    pub knowledge: PerBlock<Knowledge>,
    pub needs: PerBlock<Needs>,
    /// For each instruction, whether the current flags that it raises are overwritten before anything can see them.
    pub unseen_flags: PerBlock<Vec<bool>>,
    pub layout: Layout,
    pub distances: Distances,
}

pub(crate) fn prepare(recorded: &Region, model: &TimingModel) -> Prepared {
    let verify = |region: &Region| {
        if cfg!(debug_assertions) {
            region.verify();
        }
    };
    verify(recorded);
    let slots = Slots::of(recorded);
    let (mut region, knowledge) = simplify::run(recorded, &slots);
    verify(&region);
    let needs = dead_code::run(&mut region, &slots);
    let mut uses = Vec::new();
    (region.blocks.0.iter_mut()).for_each(|block| sums::run(block, &mut uses));
    let layout = Layout::of(&region, &slots);
    fetches::run(&mut region, &layout, model.sets[0]);
    let distances = Distances::of(&region, &slots, &layout);
    Prepared {
        unseen_flags: flags::unseen(&region, &layout),
        region,
        slots,
        knowledge,
        needs,
        layout,
        distances,
    }
}
