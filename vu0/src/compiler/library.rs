//! All of a unit's compiled code, found by position and by content.

use super::formation::{self, Exit, Formed};
use super::loops::Loop;
use super::{host, turn};
use crate::position::Position;
use crate::{Breaks, Unit};
use std::collections::BTreeSet;
use std::ops::Range;
use twinstep_jit::{CodeCache, GuestMemory};

/// The most ways into compiled code at one address. The one that was used longest ago makes room.
const MOST_ENTRIES: usize = 32;
/// All code is dropped once it has this many exits or loops, which bounds their memory and that of the programs.
const MOST_EXITS: usize = 50_000;
const MOST_LOOPS: usize = 1024;

/// A way into compiled code.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub program: u32,
    /// Among the program's entries.
    pub index: u16,
    /// The loop whose turns start here, among the library's.
    pub wide_loop: Option<u32>,
}

/// What one region was compiled from.
pub(super) struct Program {
    /// Runs of pairs, each after its address.
    sources: Vec<(usize, Vec<u64>)>,
    /// An epoch, and whether micro memory then held the sources.
    verdict: Option<(u64, bool)>,
    pub start: Position,
    /// Its loops among the library's, and where each starts. The region stops on its way into one.
    loops: Range<usize>,
    heads: Vec<u16>,
}

impl Program {
    #[inline]
    fn is_resident(&mut self, code: &[u64], epoch: u64) -> bool {
        if self.verdict.is_none_or(|verdict| verdict.0 != epoch) {
            let mut runs = self.sources.iter();
            self.verdict = Some((
                epoch,
                runs.all(|(start, pairs)| code[*start..].starts_with(pairs)),
            ));
        }
        self.verdict == Some((epoch, true))
    }

    pub fn pair(&self, pc: u16) -> Option<u64> {
        let mut runs = self.sources.iter();
        runs.find_map(|(start, pairs)| pairs.get(usize::from(pc).checked_sub(*start)?).copied())
    }
}

pub(super) struct Library {
    pub memory: GuestMemory,
    /// Knows each program by four times its index.
    pub cache: CodeCache,
    pub programs: Vec<Program>,
    pub loops: Vec<Loop>,
    /// For each address, the last used first.
    entries: Vec<Vec<(Position, Breaks, Entry)>>,
    pub exits: Vec<Exit>,
}

impl Library {
    pub fn new(pairs: usize) -> Option<Self> {
        let memory = host::empty_memory();
        Some(Self {
            cache: CodeCache::new(&memory)?,
            memory,
            programs: Vec::new(),
            loops: Vec::new(),
            entries: vec![Vec::new(); pairs],
            exits: Vec::new(),
        })
    }

    pub fn is_full(&self) -> bool {
        self.cache.is_full() || self.exits.len() > MOST_EXITS || self.loops.len() > MOST_LOOPS
    }

    /// How many ways in there are at an address.
    pub fn versions(&self, pc: u16) -> usize {
        self.entries[usize::from(pc)].len()
    }

    #[inline(always)]
    pub fn find(
        &mut self,
        position: &Position,
        breaks: Breaks,
        code: &[u64],
        epoch: u64,
    ) -> Option<Entry> {
        let entries = &mut self.entries[usize::from(position.cursor.pc)];
        let found = entries
            .iter()
            .position(|(its_position, its_breaks, entry)| {
                its_position == position
                    && *its_breaks == breaks
                    && self.programs[entry.program as usize].is_resident(code, epoch)
            })?;
        if found != 0 {
            entries[..=found].rotate_right(1);
        }
        Some(entries[0].2)
    }

    /// Where a program's loops start, but for those that have been abandoned.
    pub fn gainful_loops(&self, program: u32) -> BTreeSet<u16> {
        let Program { loops, heads, .. } = &self.programs[program as usize];
        let loops = heads.iter().zip(&self.loops[loops.clone()]);
        loops
            .filter(|(_, own)| !own.is_abandoned())
            .map(|(&head, _)| head)
            .collect()
    }

    /// Closes every way into a program.
    pub fn retire(&mut self, program: u32) {
        for entries in &mut self.entries {
            entries.retain(|(.., entry)| entry.program != program);
        }
        self.loops[self.programs[program as usize].loops.clone()].fill_with(Loop::default);
    }

    /// The loops at `heads` may run wide. By default those are all that could.
    pub fn compile(
        &mut self,
        setting: (Unit, Breaks),
        code: &[u64],
        start: Position,
        heads: Option<BTreeSet<u16>>,
    ) {
        let heads = heads.unwrap_or_else(|| turn::simple_loops(setting.0, code));
        let Formed {
            region,
            entries,
            sources,
        } = formation::form(setting, (code, &heads), start, &mut self.exits);
        let program = self.programs.len() as u32;
        self.cache.install(program * 4, &region);
        let heads = Vec::from_iter(heads.intersection(&sources).copied());
        let loops = self.loops.len()..self.loops.len() + heads.len();
        self.loops.resize_with(loops.end, Loop::default);
        // The first entry is wanted at once, so nothing may push it out.
        for (index, position) in entries.into_iter().enumerate().rev() {
            let own = heads.iter().position(|&head| position.is_at_start_of(head));
            let entries = &mut self.entries[usize::from(position.cursor.pc)];
            entries.truncate(MOST_ENTRIES - 1);
            let entry = Entry {
                program,
                index: index as u16,
                wide_loop: own.map(|own| (loops.start + own) as u32),
            };
            entries.insert(0, (position, setting.1, entry));
        }
        let addresses: Vec<_> = sources.into_iter().map(usize::from).collect();
        let runs = addresses.chunk_by(|first, second| first + 1 == *second);
        self.programs.push(Program {
            sources: Vec::from_iter(runs.map(|run| (run[0], code[run[0]..][..run.len()].to_vec()))),
            verdict: None,
            start,
            loops,
            heads,
        });
    }
}
