//! Which regions have been compiled, and from which words of memory.

use super::variant::Start;
use rustc_hash::FxHashMap;
use twinstep_jit::{CodeCache, Entry, LINE_BYTES, Point};

/// Running this many instructions as compiled code saves about the time that compiling one takes.
const RUNS_TO_REPAY: u64 = 1000;

/// This many dropped instructions are never worth emptying the cache for.
const SLACK: usize = 16_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RegionId(u32);

#[derive(Default)]
struct Compiled {
    start: Start,
    entries: Vec<Entry>,
    /// The offsets in memory of its instructions, in order.
    words: Vec<u32>,
    /// How many it has, counting each copy.
    instructions: usize,
    /// How many more times it may stop for something that compiling it again would cure.
    patience: usize,
    /// How many instructions compiled code will have run when it may have repaid its compilation.
    repaid_at: u64,
}

#[derive(Default)]
pub(super) struct Catalogue {
    regions: Vec<Compiled>,
    /// The first point of each.
    first_points: Vec<u32>,
    by_line: FxHashMap<u32, Vec<RegionId>>,
    /// How many instructions the regions have, and how many of them are in those that have been removed.
    instructions: usize,
    dropped_instructions: usize,
}

fn lines(words: &[u32]) -> impl Iterator<Item = u32> {
    words
        .chunk_by(|a, b| a / LINE_BYTES == b / LINE_BYTES)
        .map(|chunk| chunk[0] / LINE_BYTES)
}

impl Catalogue {
    pub fn add(
        &mut self,
        start: Start,
        entries: Vec<Entry>,
        mut words: Vec<u32>,
        first_point: Point,
        instructions_run: u64,
    ) {
        let instructions = words.len();
        // Stopping costs a small part of what compiling one instruction does.
        let patience = 8 + 4 * instructions;
        let repaid_at = instructions_run + RUNS_TO_REPAY * instructions as u64;
        self.instructions += instructions;
        words.sort_unstable();
        words.dedup();
        let id = RegionId(self.regions.len() as u32);
        lines(&words).for_each(|line| self.by_line.entry(line).or_default().push(id));
        self.regions.push(Compiled {
            start,
            entries,
            words,
            instructions,
            patience,
            repaid_at,
        });
        self.first_points.push(first_point.0);
    }

    /// How many instructions take up room in the cache, whether or not they are still used.
    pub fn instructions(&self) -> usize {
        self.instructions
    }

    /// Whether so much has been removed that compiling the rest again costs little beside it.
    pub fn is_mostly_dropped(&self) -> bool {
        self.dropped_instructions > SLACK + 2 * (self.instructions - self.dropped_instructions)
    }

    /// The regions that were compiled from the word at `offset`.
    pub fn regions_at(&self, offset: u32) -> Vec<RegionId> {
        let nearby = self
            .by_line
            .get(&(offset / LINE_BYTES))
            .into_iter()
            .flatten()
            .copied();
        nearby
            .filter(|id| {
                self.regions[id.0 as usize]
                    .words
                    .binary_search(&offset)
                    .is_ok()
            })
            .collect()
    }

    pub fn is_repaid(&self, id: RegionId, instructions_run: u64) -> bool {
        instructions_run >= self.regions[id.0 as usize].repaid_at
    }

    /// Closes every way into a region, and returns where it started.
    pub fn remove(&mut self, id: RegionId, cache: &mut CodeCache) -> Start {
        let region = std::mem::take(&mut self.regions[id.0 as usize]);
        self.dropped_instructions += region.instructions;
        region
            .entries
            .into_iter()
            .for_each(|entry| cache.remove(entry));
        for line in lines(&region.words) {
            self.by_line
                .entry(line)
                .or_default()
                .retain(|&other| other != id);
        }
        region.start
    }

    /// Counts a stop at `point` that the profile now foresees. After enough of them, the region makes way for a better one.
    pub fn complain(&mut self, point: Point, cache: &mut CodeCache) {
        let id = RegionId(self.first_points.partition_point(|&first| first <= point.0) as u32 - 1);
        let patience = &mut self.regions[id.0 as usize].patience;
        *patience = patience.saturating_sub(1);
        if *patience == 0 {
            self.remove(id, cache);
        }
    }
}
