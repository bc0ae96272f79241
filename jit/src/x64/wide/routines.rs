//! What a wide loop's code calls: the correction of products, and the model of the console's floats.

use super::emitter::{Emitter, Sink, Sinks, Sources};
use super::encoding::*;
use super::facts::FRACTION;
use super::frame::{ARGUMENTS, CORRECTION, Cell, Frame, WIDTH};
use super::graph::{Binary, Graph, Model, Node, Op};
use super::products::TO_TOP;
use crate::backend::assembler::{Assembler, x64};
use dynasmrt::DynamicLabel;
use twinstep_float::{loses_carry, quotients_rounding_up};

/// How many vector registers the correction borrows.
const BORROWED: u8 = 4;
const VECTOR_REGISTERS: u8 = 16;

/// Neither changes a register but rax and rdx.
#[derive(Clone, Copy)]
pub(super) struct Routines {
    /// For [`Op::Corrected`].
    pub correct: DynamicLabel,
    /// Calls the model in rdx.
    pub call: DynamicLabel,
}

impl Routines {
    pub fn assemble(assembler: &mut Assembler, frame: &mut Frame) -> Self {
        let routines = Self {
            correct: assembler.label(),
            call: assembler.label(),
        };
        routines.assemble_call(assembler, frame);
        routines.assemble_correction(assembler, frame);
        routines
    }

    /// The model is integer arithmetic throughout, so the loop's rounding mode can stay in force.
    fn assemble_call(self, assembler: &mut Assembler, frame: &mut Frame) {
        let saved = frame.add(VECTOR_REGISTERS.into());
        x64!(assembler; =>self.call);
        move_registers(assembler, STORE, VECTOR_REGISTERS, saved);
        x64!(assembler
            ; mov rax, rsp
            ; and rsp, -16
            ; push rax; push rcx; push rsi; push rdi; push r8; push r9; push r10; push r11
            ; lea rdi, [rbx + Memory::cell(FRAME, ARGUMENTS).offset]
            ; call rdx
            ; pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rcx; pop rsp
        );
        move_registers(assembler, LOAD, VECTOR_REGISTERS, saved);
        x64!(assembler; ret);
    }

    /// Only a product in doubt that is not short needs the model.
    fn assemble_correction(self, assembler: &mut Assembler, frame: &mut Frame) {
        let [a, b, is_doubtful, result] =
            [0, 1, 2, 3].map(|index| Memory::cell(FRAME, CORRECTION + index));
        let (saved, zero, general) = (
            frame.add(BORROWED.into()),
            frame.add_constant(0),
            assembler.label(),
        );
        x64!(assembler; =>self.correct);
        move_registers(assembler, STORE, BORROWED, saved);
        assembler.avx(LOAD, [0, 0], a);
        assembler.avx(Binary::Mul.opcode(), [0, 0], b);
        assembler.unary(TO_TOP, 0, 0);
        assembler.avx(Binary::Equal.opcode(), [0, 0], Memory::cell(FRAME, zero));
        assembler.avx(TEST_SIGNS, [0, 0], is_doubtful);
        x64!(assembler; jnc =>general);
        for is_short in [true, false] {
            if !is_short {
                x64!(assembler; =>general);
            }
            let (graph, product) = correction(is_short);
            let nodes = Vec::from_iter(graph.nodes_in(&graph.needed_by([product])));
            let sinks = Sinks::from_iter([(product, vec![Sink::Store(result)])]);
            Emitter::new(
                (assembler, frame),
                (&graph, &Sources::default()),
                self,
                BORROWED,
            )
            .emit(&nodes, &sinks);
            move_registers(assembler, LOAD, BORROWED, saved);
            x64!(assembler; ret);
        }
    }
}

fn correction(is_short: bool) -> (Graph, Node) {
    let mut graph = Graph::default();
    let factors = [0, 1].map(|index| graph.node(Op::Cell(CORRECTION + index)));
    let product = match is_short {
        true => graph.short_product(factors),
        false => graph.modelled_product(factors),
    };
    (graph, product)
}

/// Loads or stores the first `count` vector registers.
fn move_registers(assembler: &mut Assembler, opcode: Opcode, count: u8, first_cell: usize) {
    for register in 0..count {
        assembler.avx(
            opcode,
            [register, 0],
            Memory::cell(FRAME, first_cell + usize::from(register)),
        );
    }
}

pub(super) fn address_of(model: Model) -> i64 {
    let function = match model {
        Model::LosesCarry => find_lost_carries as *const (),
        Model::QuotientRoundsUp => find_rounded_quotients as *const (),
    };
    function.expose_provenance() as i64
}

#[target_feature(enable = "avx2")]
extern "sysv64" fn find_lost_carries([a, b]: &mut [Cell; 2]) {
    for lane in 0..WIDTH {
        a.0[lane] = u32::from(loses_carry(a.0[lane], b.0[lane])).wrapping_neg();
    }
}

#[target_feature(enable = "avx2")]
extern "sysv64" fn find_rounded_quotients(operands: &mut [Cell; 2]) {
    let mut significands = [[0; WIDTH]; 2];
    for (significands, operand) in significands.iter_mut().zip(&*operands) {
        for (significand, bits) in significands.iter_mut().zip(&operand.0) {
            *significand = bits & FRACTION | (FRACTION + 1);
        }
    }
    let bits = quotients_rounding_up(&significands[0], &significands[1]);
    for lane in 0..WIDTH {
        operands[0].0[lane] = bits >> lane & 1;
    }
}
