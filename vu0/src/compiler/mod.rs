//! The JIT for microprograms. Code is found by its position and its content, so sending a program again costs one
//! comparison, and programs that take turns at an address all stay compiled.

mod formation;
mod host;
mod library;
mod loops;
mod turn;

use crate::micro::Progress;
use crate::position::Position;
use crate::{Breaks, Unit};
use formation::Carried;
use host::Stay;
use library::{Entry, Library};
use loops::{Advice, Stretch};
use std::collections::BTreeSet;
use std::ops::Range;
use turn::Tracer;
use twinstep_jit::{Ops, Stopped, Vector};

/// Compiling a short program costs about as much as interpreting this many pairs.
const DEFAULT_THRESHOLD: u32 = 8000;

/// What a vector unit's JIT has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JitStatistics {
    /// Regions compiled.
    pub regions: u64,
    /// Instruction pairs executed as compiled code.
    pub pairs_run: u64,
    /// Those of them in loops that ran eight turns at once.
    pub wide_pairs_run: u64,
    /// Times that a region stopped.
    pub exits: u64,
}

/// The pairs that a program has got past, but that have yet to change its registers and memory.
#[derive(Clone, Copy)]
pub(crate) struct Debt {
    pub start: Position,
    pub pairs: u64,
}

/// A unit's compiler, which is made when a program first gets hot. A clone starts without compiled code.
pub(crate) struct Jit {
    pub is_on: bool,
    pub threshold: u32,
    pub statistics: JitStatistics,
    /// Counts the times that micro memory may have changed.
    epoch: u64,
    /// For each address, how many pairs have been interpreted for want of code there.
    heat: Vec<u32>,
    /// The last address without code, and the pairs interpreted since.
    cold_start: Option<u16>,
    interpreted: u32,
    library: Option<Box<Library>>,
    is_unavailable: bool,
    debt: Option<Debt>,
    /// The loop and the turns that can pay it. A clone has to interpret them instead.
    stretch: Option<(usize, Stretch)>,
}

impl Default for Jit {
    fn default() -> Self {
        Self {
            is_on: false,
            threshold: DEFAULT_THRESHOLD,
            statistics: JitStatistics::default(),
            epoch: 0,
            heat: Vec::new(),
            cold_start: None,
            interpreted: 0,
            library: None,
            is_unavailable: false,
            debt: None,
            stretch: None,
        }
    }
}

impl Clone for Jit {
    fn clone(&self) -> Self {
        Self {
            is_on: self.is_on,
            threshold: self.threshold,
            debt: self.debt,
            ..Self::default()
        }
    }
}

impl Jit {
    #[inline(always)]
    pub fn doubt_code(&mut self) {
        self.epoch += 1;
    }

    #[inline(always)]
    pub fn count_interpreted(&mut self) {
        self.interpreted = self.interpreted.saturating_add(1);
    }

    #[inline(always)]
    pub fn has_debt(&self) -> bool {
        self.debt.is_some()
    }

    /// Whether paying the debt, or going on with its loop, may store to some quadwords, or with `or_load` use them at all.
    #[inline]
    pub fn may_store(&self, quadwords: Range<usize>, or_load: bool) -> bool {
        match (&self.stretch, &self.library) {
            (Some((index, stretch)), Some(library)) => {
                stretch.may_reach(&quadwords) && library.loops[*index].may_store(quadwords, or_load)
            }
            _ => self.has_debt(),
        }
    }

    /// Pays the debt, or else gives it to be interpreted.
    pub fn pay(&mut self, state: &mut [Vector]) -> Option<Debt> {
        let debt = self.debt.take()?;
        let (Some((index, stretch)), Some(library)) = (self.stretch.take(), &mut self.library)
        else {
            return Some(debt);
        };
        library.loops[index].commit(state, stretch, debt.pairs);
        self.statistics.pairs_run += debt.pairs;
        self.statistics.wide_pairs_run += debt.pairs;
        None
    }

    /// A short cut for [`resume`](Self::resume) that only lets time pass, and gives the cycles.
    #[inline(always)]
    pub fn coast(&mut self, cycles_left: u64) -> Option<u64> {
        let ((_, stretch), debt) = self.stretch.as_mut().zip(self.debt.as_mut())?;
        let [cycles, pairs] = stretch.coast(cycles_left)?;
        debt.pairs += pairs;
        Some(cycles)
    }

    /// Goes on through the turns that have been computed, if there are any.
    #[inline(always)]
    pub fn resume(
        &mut self,
        state: &mut [Vector],
        position: &mut Position,
        cycles_left: u64,
    ) -> Option<Progress> {
        let ((index, stretch), debt) = self.stretch.as_mut().zip(self.debt.as_mut())?;
        let (progress, pairs) =
            self.library.as_ref()?.loops[*index].pass(stretch, position, cycles_left);
        debt.pairs += pairs;
        if stretch.is_over() {
            self.pay(state);
        }
        Some(progress)
    }

    /// Runs compiled code from `position`, compiling it if its time has come. Returns nothing if no pair was run.
    /// There must be no debt, and it may leave one.
    #[inline(always)]
    pub fn run(
        &mut self,
        state: &mut [Vector],
        setting: (Unit, Breaks),
        position: &mut Position,
        mut cycles_left: u64,
    ) -> Option<Progress> {
        if !self.is_on || self.is_unavailable {
            return None;
        }
        let (unit, breaks) = setting;
        let code = unit.code(state);
        let interpreted = std::mem::take(&mut self.interpreted);
        if let Some(pc) = self.cold_start.take() {
            let heat = &mut self.heat[usize::from(pc)];
            *heat = heat.saturating_add(interpreted);
        }
        let known = (self.library.as_mut())
            .and_then(|library| library.find(position, breaks, code, self.epoch));
        let mut entry = known.or_else(|| self.warm_up(setting, code, *position))?;

        if let Some(index) = entry.wide_loop.map(|index| index as usize) {
            let library = self.library.as_mut()?;
            let program = &library.programs[entry.program as usize];
            let tracer = Tracer {
                setting,
                code: &|pc| program.pair(pc),
            };
            match library.loops[index].begin(&tracer, state, position, self.threshold == 0) {
                Advice::Take(stretch) => {
                    self.stretch = Some((index, stretch));
                    self.debt = Some(Debt {
                        start: *position,
                        pairs: 0,
                    });
                    return self.resume(state, position, cycles_left);
                }
                Advice::OneTurn => cycles_left = 0,
                Advice::Leave if library.loops[index].is_abandoned() => {
                    entry = self.compile_again(setting, unit.code(state), position, entry)?
                }
                Advice::Leave => {}
            }
        }
        self.run_region(state, unit, entry, position, cycles_left)
    }

    #[inline(always)]
    fn run_region(
        &mut self,
        state: &mut [Vector],
        unit: Unit,
        entry: Entry,
        position: &mut Position,
        cycles_left: u64,
    ) -> Option<Progress> {
        let library = self.library.as_mut()?;
        let mut stay = Stay {
            state,
            memory: &mut library.memory,
            deadline: cycles_left,
            cycles: 0,
            pairs: 0,
        };
        stay.set(unit.pc(), entry.index.into());
        let Stopped::At { point, carried } = library.cache.run(&mut stay, entry.program * 4) else {
            unreachable!("a microprogram's code neither calls nor performs anything");
        };
        self.statistics.exits += 1;
        self.statistics.pairs_run += stay.pairs;
        let exit = &library.exits[point.0 as usize];
        *position = exit.position;
        if let Carried::Target = exit.carried {
            position.cursor.delayed_target = Some(unit.wrap_pc(carried.into()));
        }
        (stay.pairs != 0).then_some(Progress {
            cycles: stay.cycles,
            events: exit.events,
            kick: matches!(exit.carried, Carried::Kick).then_some(carried.into()),
        })
    }

    /// Compiles the program at `position` if enough time has gone into interpreting it.
    #[inline(never)]
    fn warm_up(
        &mut self,
        setting: (Unit, Breaks),
        code: &[u64],
        position: Position,
    ) -> Option<Entry> {
        let pc = position.cursor.pc;
        self.heat.resize(code.len(), 0);
        // An address that keeps needing new code, as when a program is patched for each use, has to earn it more.
        let versions = (self.library.as_ref()).map_or(0, |library| library.versions(pc));
        let heat = &mut self.heat[usize::from(pc)];
        if *heat < self.threshold.saturating_mul(1 + versions as u32) {
            self.cold_start = Some(pc);
            return None;
        }
        *heat = 0;
        self.compile(setting, code, position, None);
        (self.library.as_mut()?).find(&position, setting.1, code, self.epoch)
    }

    /// Replaces the program of an entry with one that does not stop for its abandoned loops.
    #[cold]
    fn compile_again(
        &mut self,
        setting: (Unit, Breaks),
        code: &[u64],
        position: &Position,
        entry: Entry,
    ) -> Option<Entry> {
        let library = self.library.as_mut()?;
        let (start, heads) = (
            library.programs[entry.program as usize].start,
            library.gainful_loops(entry.program),
        );
        library.retire(entry.program);
        self.compile(setting, code, start, Some(heads));
        (self.library.as_mut()?).find(position, setting.1, code, self.epoch)
    }

    #[cold]
    fn compile(
        &mut self,
        setting: (Unit, Breaks),
        code: &[u64],
        position: Position,
        heads: Option<BTreeSet<u16>>,
    ) {
        if (self.library.as_ref()).is_none_or(|library| library.is_full()) {
            self.library = Library::new(code.len()).map(Box::new);
            self.is_unavailable = self.library.is_none();
        }
        if let Some(library) = &mut self.library {
            library.compile(setting, code, position, heads);
            self.statistics.regions += 1;
        }
    }
}
