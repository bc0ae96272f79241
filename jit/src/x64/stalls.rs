//! Code for the timing that depends on history: the twins of what [`crate::timing`] defines.

use super::assembler::{Assembler, x64};
use super::lower::Lowering;
use super::mapping::{ALLOWANCES, FETCHED, counter_displacement};
use super::runtime::{INSTRUCTION_BITS, STATE_BIAS, cycles_to_clock, frame};
use super::sites::Site;
use crate::Point;
use crate::caches::{CacheSet, DIRTY};
use crate::ir::Stall;
use crate::permits::line_permits;
use crate::{Allowance, BusyUnit, Cache, Counter, LINE_BYTES, Predictor, TimingModel};
use dynasmrt::DynamicLabel;
use std::mem::offset_of;

const STATES: usize = Predictor::STATES.len();

/// For a branch that is not taken and one that is, and each state of its predictor: the stall, and the next state.
#[repr(C)]
pub(super) struct PredictionTables {
    stalls: [[i64; STATES]; 2],
    next: [u32; 2],
}

impl PredictionTables {
    pub fn new(model: &TimingModel) -> Self {
        let mut states = Predictor::STATES;
        states.sort_by_key(|state| state.0);
        let stalls = [false, true].map(|taken| {
            states.map(|mut predictor| {
                cycles_to_clock(u32::from(predictor.observe(taken)) * model.mispredict_cycles)
            })
        });
        Self {
            stalls,
            next: Predictor::NEXT,
        }
    }
}

/// The distance from rbp of a place in the state.
fn in_state(offset: u32) -> i32 {
    offset as i32 - STATE_BIAS
}

/// Those of a [`BusyUnit`]'s two fields.
fn fields(unit: u32) -> [i32; 2] {
    [offset_of!(BusyUnit, ready), offset_of!(BusyUnit, pending)]
        .map(|field| in_state(unit) + field as i32)
}

impl Assembler {
    /// Adds the stall in rdx to a counter, if there is one.
    pub fn tally(&mut self, counter: Option<Counter>) {
        if let Some(counter) = counter {
            x64!(self; shr rdx, INSTRUCTION_BITS as i8; add [r14 + counter_displacement(counter)], rdx);
        }
    }

    fn observe_branch(&mut self, predictor: i32, taken: bool, counter: Option<Counter>) {
        // The first state is -1.
        let row = usize::from(taken) * STATES + 1;
        let stalls = frame!(prediction) + (offset_of!(PredictionTables, stalls) + 8 * row) as i32;
        let next = frame!(prediction)
            + (offset_of!(PredictionTables, next) + 4 * usize::from(taken)) as i32;
        x64!(self; movsx rax, BYTE [rbp + predictor]; add r15, [r14 + rax + stalls]);
        if counter.is_some() {
            x64!(self; mov rdx, [r14 + rax + stalls]);
            self.tally(counter);
        }
        x64!(self; shrx eax, [r14 + next], eax; mov [rbp + predictor], al);
    }

    /// Leaves in rax the guest's time, `ahead` cycles from now.
    fn read_time(&mut self, unclocked: i64, ahead: u32) {
        x64!(self
            ; mov rax, QWORD unclocked + cycles_to_clock(ahead)
            ; add rax, r15
            ; sar rax, INSTRUCTION_BITS as i8
            ; add rax, [r14 + frame!(time_at_zero)]
        );
    }

    fn jump_if_pending(&mut self, unit: u32, results: u32, target: DynamicLabel) {
        let [_, pending] = fields(unit);
        x64!(self; test DWORD [rbp + pending], results as i32; jnz =>target);
    }

    fn wait_for(&mut self, unit: u32, unclocked: i64, early: u32, counter: Option<Counter>) {
        let [ready, pending] = fields(unit);
        self.read_time(unclocked, early);
        x64!(self
            ; mov QWORD [rbp + pending], 0
            ; mov rdx, [rbp + ready]
            ; sub rdx, rax
            ; mov eax, 0
            ; cmovb edx, eax
            ; mov edx, edx
            ; shl rdx, INSTRUCTION_BITS as i8
            ; add r15, rdx
        );
        self.tally(counter);
    }

    /// Points rax at the set of the line numbered edx, but for the distance that it returns.
    fn find_set(&mut self, model: &TimingModel, cache: Cache) -> i32 {
        const SHIFT: u32 = size_of::<CacheSet>().ilog2();
        x64!(self
            ; rorx eax, edx, 32 - SHIFT as i8
            ; and eax, (model.sets[cache as usize] as i32 - 1) << SHIFT
            ; add rax, [r14 + frame!(cache_sets)]
        );
        (model.first_set(cache) << SHIFT) as i32
    }

    /// Puts the line numbered edx into its set, and leaves in edx the tag that it replaces.
    fn fill_set(&mut self, model: &TimingModel, cache: Cache, is_dirty: bool) {
        let set = self.find_set(model, cache);
        x64!(self
            ; lea edx, [rdx + rdx + i32::from(is_dirty) * DIRTY as i32]
            ; vmovd xmm0, DWORD [rax + set + 4]
            ; mov [rax + set + 4], edx
            ; mov edx, [rax + set]
            ; vmovd DWORD [rax + set], xmm0
            ; xor DWORD [rax + set + offset_of!(CacheSet, first_way) as i32], 1
        );
    }

    /// The routine for a miss of the instruction cache on the line numbered edx. It leaves its stall in rdx.
    pub fn fetch_routine(&mut self, model: &TimingModel) {
        x64!(self; mov BYTE [r14 + rdx + FETCHED], 1);
        self.fill_set(model, Cache::Instruction, false);
        x64!(self; shr edx, 1; mov BYTE [r14 + rdx + FETCHED], 0);
        x64!(self; mov edx, cycles_to_clock(model.miss_cycles) as i32; add r15, rdx; ret);
    }

    /// The routine for an access at eax that has no permit at the index in edx. It leaves its stall in rdx, and takes
    /// its site off the stack, which is for the host to serve if need be.
    pub fn admit_routine(&mut self, model: &TimingModel, is_store: bool) {
        let [cached, surcharged] =
            [Allowance::Cached, Allowance::Surcharged].map(|way| way.bit(is_store) as i8);
        let permits = bytemuck::pod_read_unaligned(&line_permits([true, is_store])[..16]);
        let permits = self.constant(permits);
        x64!(self
            ; test BYTE [r14 + rdx + ALLOWANCES], cached
            ; jz >uncached
            ; vbroadcastf128 ymm1, [=>permits]
            ; and eax, -(LINE_BYTES as i32)
        );
        if is_store {
            x64!(self; gs cmp BYTE [rax], r14b);
        }
        x64!(self; gs vmovdqa [rax], ymm1; gs vmovdqa [rax + 32], ymm1);
        if is_store {
            x64!(self; je >miss);
            // It is in the cache, but clean.
            let set = self.find_set(model, Cache::Data);
            x64!(self
                ; add edx, edx
                ; cmp edx, [rax + set]
                ; setne dl
                ; movzx edx, dl
                ; or DWORD [rax + rdx * 4 + set], DIRTY as i32
                ; xor edx, edx
                ; ret 8
                ; miss:
            );
        }
        self.fill_set(model, Cache::Data, is_store);
        x64!(self
            ; rorx eax, edx, 33 - LINE_BYTES.ilog2() as i8
            ; and eax, -(LINE_BYTES as i32)
            ; vpxor xmm1, xmm1, xmm1
            ; gs vmovdqa [rax], ymm1
            ; gs vmovdqa [rax + 32], ymm1
            ; and edx, DIRTY as i32
            ; imul edx, edx, cycles_to_clock(model.write_back_cycles) as i32
            ; add edx, cycles_to_clock(model.miss_cycles) as i32
            ; add r15, rdx
            ; ret 8
            ; uncached:
            ; test BYTE [r14 + rdx + ALLOWANCES], surcharged
            ; jz >ask
            ; mov edx, cycles_to_clock([model.miss_cycles, model.surcharge_cycles][usize::from(is_store)]) as i32
            ; add r15, rdx
            ; ret 8
            ; ask:
            ; mov edx, [rsp + 8]
            ; call ->service
            ; jz ->leave
            ; ret 8
        );
    }
}

impl Lowering<'_> {
    pub fn stall(&mut self, stall: Stall, counter: Option<Counter>) {
        let unclocked = self.allocator.placement.unclocked;
        let assembler = &mut self.allocator.assembler;
        match stall {
            Stall::Fetch { line } => {
                let (miss, resume) = assembler.detour(move |assembler| {
                    x64!(assembler; mov edx, line as i32; call QWORD [r14 + frame!(routines.fetch)]);
                    assembler.tally(counter);
                });
                x64!(assembler; cmp BYTE [r14 + FETCHED + line as i32], r14b; je =>miss; =>resume);
            }
            Stall::Branch {
                predictor,
                taken,
                is_usual: false,
            } => assembler.observe_branch(in_state(predictor), taken, counter),
            Stall::Branch {
                predictor,
                taken,
                is_usual: true,
            } => {
                let predictor = in_state(predictor);
                let (unsure, resume) = assembler
                    .detour(move |assembler| assembler.observe_branch(predictor, taken, counter));
                x64!(assembler; cmp BYTE [rbp + predictor], r14b);
                match taken {
                    true => x64!(assembler; jge =>unsure; =>resume),
                    false => x64!(assembler; jne =>unsure; =>resume),
                }
            }
            Stall::Occupy {
                unit,
                results,
                cycles,
            } => {
                let [ready, pending] = fields(unit);
                assembler.read_time(unclocked, cycles);
                x64!(assembler; mov [rbp + ready], rax; mov eax, results as i32; mov [rbp + pending], rax);
            }
            Stall::Wait {
                unit,
                results,
                early,
            } => {
                let (busy, resume) = assembler
                    .detour(move |assembler| assembler.wait_for(unit, unclocked, early, counter));
                assembler.jump_if_pending(unit, results, busy);
                x64!(assembler; =>resume);
            }
            Stall::FinishAfter { unit, cycles } => {
                let [_, pending] = fields(unit);
                x64!(assembler; mov QWORD [rbp + pending], 0);
                if let Some(counter) = counter {
                    x64!(assembler; add QWORD [r14 + counter_displacement(counter)], cycles as i32);
                }
                self.allocator.placement.unclocked += cycles_to_clock(cycles);
            }
            Stall::Finish { unit, early } => assembler.wait_for(unit, unclocked, early, counter),
        }
    }

    pub fn exit_if_pending(&mut self, unit: u32, results: u32, point: Point) {
        let site = Site::Exit(self.snapshot(point));
        let (exit, resume) = self.detour(site);
        let assembler = &mut self.allocator.assembler;
        assembler.jump_if_pending(unit, results, exit);
        x64!(assembler; =>resume);
    }
}
