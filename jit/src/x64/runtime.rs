//! What compiled code stands on: its frame, its clock, and the routines that enter and leave it.

use super::assembler::{Assembler, x64};
use super::mapping::FRAME_BELOW;
use super::stalls::PredictionTables;
use crate::automaton::Edge;
use crate::ir::Slot;
use crate::{Elapsed, TimingModel, Vector};
use std::mem::offset_of;

/// rbp points this far into the state, so that short displacements reach more of it.
pub(super) const STATE_BIAS: i32 = 128;

/// The clock register counts instructions in this many low bits. Above them it counts cycles up to zero.
pub(super) const INSTRUCTION_BITS: u32 = 20;
/// The most cycles that the clock register is wound for, so that the instructions cannot overflow.
const LONGEST_RUN: u64 = 1 << (INSTRUCTION_BITS - 2);

/// Guest calls nest this deep on the host's stack before it is emptied.
const STACK_BYTES: i32 = 512 * 8;
/// Rounds toward zero and reads denormals as zero, with every exception masked and already flagged.
pub(super) const GUEST_MXCSR: u32 = 0x7fff;

/// The places in [`Frame::integers`] of some registers.
pub(super) const RAX: usize = 0;
pub(super) const RDX: usize = 2;
const RSP: usize = 4;
pub(super) const RBP: usize = 5;
pub(super) const R15: usize = 15;

pub(super) const HINTS: usize = 2048;

/// A live value is in a slot or is one of an instruction's few temporaries.
const SPILL_CELLS: usize = 2 * Slot::WORDS;

#[inline]
pub(super) fn cycles_to_clock(cycles: u32) -> i64 {
    i64::from(cycles) << INSTRUCTION_BITS
}

pub(super) fn to_clock(elapsed: Elapsed) -> i64 {
    cycles_to_clock(elapsed.cycles) + i64::from(elapsed.instructions)
}

#[inline]
pub(super) fn from_clock(difference: i64) -> Elapsed {
    Elapsed {
        cycles: (difference >> INSTRUCTION_BITS) as u32,
        instructions: difference as u32 % (1 << INSTRUCTION_BITS),
    }
}

/// The clock register's value with this many cycles left.
#[inline]
pub(super) fn wound_clock(cycles_left: u64) -> i64 {
    -((cycles_left.min(LONGEST_RUN) << INSTRUCTION_BITS) as i64)
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Note {
    pub clock: i64,
    pub point: u32,
    pub values: [u32; 2],
}

/// Lies at a fixed distance below guest memory.
#[repr(C)]
pub(super) struct Frame {
    /// The registers, while the runtime is called.
    pub vectors: [Vector; 16],
    pub integers: [u64; 16],
    pub routines: Routines,
    /// One offset from the first routine for each four bytes of guest addresses.
    pub entries: usize,
    /// The function that the service routine calls, and its first argument.
    pub handler: usize,
    pub session: usize,
    pub cache_sets: usize,
    /// The guest's time at which the clock register reaches zero.
    pub time_at_zero: u64,
    pub prediction: PredictionTables,
    pub next_note: usize,
    pub notes_end: usize,
    pub next_logged: usize,
    pub log_end: usize,
    /// The host's marks, or else the address of `no_marks` with a mask of zero.
    pub marks: usize,
    pub mark_mask: u32,
    pub no_marks: u8,
    /// The table of the host's automaton, or else the address of `no_edge` with a mask of zero.
    pub edges: usize,
    pub column_mask: u32,
    pub no_edge: Edge,
    /// The automaton's state. It moves to `row_left` at the first note that has no edge.
    pub row: u32,
    pub row_left: u32,
    pub stack: usize,
    pub stack_limit: usize,
    pub is_leaving: u8,
    pub carried: u32,
    pub host_mxcsr: u32,
    pub guest_mxcsr: u32,
    /// A mask too wide for an instruction to hold.
    pub absorbing_columns: u64,
    pub spills: [Vector; SPILL_CELLS],
    /// For a note, the address of the edge that it took last, or else of `no_edge`.
    pub hints: [usize; HINTS],
    pub quotients: super::float::QuotientTables,
}

/// The distance from r14 of a field of the [`Frame`].
macro_rules! frame {
    ($($field:ident).+) => {
        std::mem::offset_of!($crate::backend::runtime::Frame, $($field).+) as i32
            - $crate::backend::mapping::FRAME_BELOW as i32
    };
}
pub(super) use frame;

pub(super) fn spill_displacement(cell: u16) -> i32 {
    assert!(usize::from(cell) < SPILL_CELLS);
    (offset_of!(Frame, spills) + size_of::<Vector>() * usize::from(cell)) as i32
        - FRAME_BELOW as i32
}

impl Assembler {
    /// Leaves in rdx the code for the aligned guest address in eax.
    pub fn look_up_code(&mut self) {
        x64!(self
            ; mov rdx, [r14 + frame!(entries)]
            ; mov edx, [rdx + rax]
            ; add rdx, [r14 + frame!(routines.missing)]
        );
    }
}

/// The addresses of the routines at the start of a code cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Routines {
    /// Stops before the guest address in eax, with the state up to date and without the runtime. It comes first.
    pub missing: usize,
    /// Calls the runtime for the site in edx. It sets the zero flag if compiled code must now return.
    pub service: usize,
    pub admit_load: usize,
    pub admit_store: usize,
    pub fetch: usize,
    pub multiply: usize,
    pub divide: usize,
    pub log: usize,
    /// `extern "sysv64" fn(state, memory, clock, address, code)`.
    pub enter: usize,
}

impl Routines {
    /// The routines and their code, which is to be put at `start`.
    pub fn assemble(start: usize, model: &TimingModel) -> (Self, Vec<u8>) {
        let mut assembler = Assembler::new();
        x64!(assembler
            ; ->missing:
            ; cmp [r14 + frame!(is_leaving)], r14b
            ; jne >back
            ; mov [r14 + frame!(integers) + 8 * RAX as i32], rax
            ; mov [r14 + frame!(integers) + 8 * R15 as i32], r15
            ; vzeroupper
            ; ldmxcsr [r14 + frame!(host_mxcsr)]
            // Each guest call returns to no valid address in turn, which keeps the host's own returns predictable.
            ; ->stop:
            ; mov BYTE [r14 + frame!(is_leaving)], 1
            ; mov eax, 1
            ; back:
            ; ret
        );

        let service = start + assembler.position();
        x64!(assembler; ->service:);
        for register in 0..16 {
            x64!(assembler
                ; mov [r14 + frame!(integers) + 8 * i32::from(register)], Rq(register)
                ; vmovdqa [r14 + frame!(vectors) + 16 * i32::from(register)], Rx(register)
            );
        }
        x64!(assembler
            // No pair is wanted after this, and some hosts run other code slowly while there are any.
            ; vzeroupper
            ; ldmxcsr [r14 + frame!(host_mxcsr)]
            ; mov rbx, rsp
            ; and rsp, -16
            ; mov rdi, [r14 + frame!(session)]
            ; mov esi, edx
            ; call QWORD [r14 + frame!(handler)]
            ; mov rsp, rbx
            ; test al, al
            ; jz ->stop
            ; ldmxcsr [r14 + frame!(guest_mxcsr)]
        );
        for register in 0..16 {
            x64!(assembler; vmovdqa Rx(register), [r14 + frame!(vectors) + 16 * i32::from(register)]);
            if usize::from(register) != RSP {
                x64!(assembler; mov Rq(register), [r14 + frame!(integers) + 8 * i32::from(register)]);
            }
        }
        x64!(assembler
            ; ret
            ; ->leave:
            ; mov rsp, [r14 + frame!(stack)]
            ; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
            ; ret
        );

        let mut routine = |emit: &dyn Fn(&mut Assembler)| {
            x64!(assembler; .align 64);
            let address = start + assembler.position();
            emit(&mut assembler);
            address
        };
        let admit_load = routine(&|assembler| assembler.admit_routine(model, false));
        let admit_store = routine(&|assembler| assembler.admit_routine(model, true));
        let fetch = routine(&|assembler| assembler.fetch_routine(model));
        let multiply = routine(&Assembler::multiply_routine);
        let divide = routine(&Assembler::divide_routine);
        let log = routine(&Assembler::log_routine);

        let enter = start + assembler.position();
        x64!(assembler
            ; push rbx; push rbp; push r12; push r13; push r14; push r15
            ; lea rbp, [rdi + STATE_BIAS]
            ; mov r14, rsi
            ; mov r15, rdx
            ; mov eax, ecx
            ; mov [r14 + frame!(stack)], rsp
            ; lea rdx, [rsp - STACK_BYTES]
            ; mov [r14 + frame!(stack_limit)], rdx
            ; stmxcsr [r14 + frame!(host_mxcsr)]
            ; ldmxcsr [r14 + frame!(guest_mxcsr)]
            ; mov [r14 + frame!(is_leaving)], r14b
            ; call r8
            // A return with no call to match comes back here.
            ; dispatch:
            ; cmp [r14 + frame!(is_leaving)], r14b
            ; jne ->leave
            ; test al, 3
            ; jz >aligned
            ; call ->missing
            ; jmp ->leave
            ; aligned:
        );
        assembler.look_up_code();
        x64!(assembler; call rdx; jmp <dispatch);
        (
            Self {
                missing: start,
                service,
                admit_load,
                admit_store,
                fetch,
                multiply,
                divide,
                log,
                enter,
            },
            assembler.finish(),
        )
    }
}
