//! Coprocessor 1, the single-precision floating-point unit.

mod registers;

pub use registers::Fpu;

use crate::instruction::{EeCore, Instruction};
use registers::{ACCUMULATOR, CONDITION, FLAGS, REVISION};
use twinstep_float::{MAX, SIGN};
use twinstep_jit::ops::float::{Arithmetic, Division, Formula, Shape};
use twinstep_jit::{FloatOp, Ops, Vector, VectorOp, VectorSlot};
use twinstep_mips::{Flow, Word, opcodes};

opcodes! {
    /// An instruction of the FPU.
    pub enum Op {
        Lwc1  0xfc00_0000 0xc400_0000 "lwc1 {ft}, {signed}({rs})";
        Swc1  0xfc00_0000 0xe400_0000 "swc1 {ft}, {signed}({rs})";
        Mfc1  0xffe0_0000 0x4400_0000 "mfc1 {rt}, {fs}";
        Cfc1  0xffe0_0000 0x4440_0000 "cfc1 {rt}, {fcr}";
        Mtc1  0xffe0_0000 0x4480_0000 "mtc1 {rt}, {fs}";
        Ctc1  0xffe0_0000 0x44c0_0000 "ctc1 {rt}, {fcr}";
        Bc1f  0xffff_0000 0x4500_0000 "bc1f {branch}";
        Bc1t  0xffff_0000 0x4501_0000 "bc1t {branch}";
        Bc1fl 0xffff_0000 0x4502_0000 "bc1fl {branch}";
        Bc1tl 0xffff_0000 0x4503_0000 "bc1tl {branch}";
        Add   0xffe0_003f 0x4600_0000 "add.s {fd}, {fs}, {ft}";
        Sub   0xffe0_003f 0x4600_0001 "sub.s {fd}, {fs}, {ft}";
        Mul   0xffe0_003f 0x4600_0002 "mul.s {fd}, {fs}, {ft}";
        Div   0xffe0_003f 0x4600_0003 "div.s {fd}, {fs}, {ft}";
        Sqrt  0xffe0_003f 0x4600_0004 "sqrt.s {fd}, {ft}";
        Abs   0xffe0_003f 0x4600_0005 "abs.s {fd}, {fs}";
        Mov   0xffe0_003f 0x4600_0006 "mov.s {fd}, {fs}";
        Neg   0xffe0_003f 0x4600_0007 "neg.s {fd}, {fs}";
        Rsqrt 0xffe0_003f 0x4600_0016 "rsqrt.s {fd}, {fs}, {ft}";
        Adda  0xffe0_003f 0x4600_0018 "adda.s {fs}, {ft}";
        Suba  0xffe0_003f 0x4600_0019 "suba.s {fs}, {ft}";
        Mula  0xffe0_003f 0x4600_001a "mula.s {fs}, {ft}";
        Madd  0xffe0_003f 0x4600_001c "madd.s {fd}, {fs}, {ft}";
        Msub  0xffe0_003f 0x4600_001d "msub.s {fd}, {fs}, {ft}";
        Madda 0xffe0_003f 0x4600_001e "madda.s {fs}, {ft}";
        Msuba 0xffe0_003f 0x4600_001f "msuba.s {fs}, {ft}";
        CvtW  0xffe0_003f 0x4600_0024 "cvt.w.s {fd}, {fs}";
        Max   0xffe0_003f 0x4600_0028 "max.s {fd}, {fs}, {ft}";
        Min   0xffe0_003f 0x4600_0029 "min.s {fd}, {fs}, {ft}";
        CF    0xffe0_003f 0x4600_0030 "c.f.s {fs}, {ft}";
        CEq   0xffe0_003f 0x4600_0032 "c.eq.s {fs}, {ft}";
        CLt   0xffe0_003f 0x4600_0034 "c.lt.s {fs}, {ft}";
        CLe   0xffe0_003f 0x4600_0036 "c.le.s {fs}, {ft}";
        CvtS  0xffe0_003f 0x4680_0020 "cvt.s.w {fd}, {fs}";
    }
}

/// The numbers of the registers `fd`, `fs` and `ft`.
#[inline(always)]
fn register_numbers(word: Word) -> [usize; 3] {
    [word.shift() as usize, word.rd().index(), word.rt().index()]
}

/// The text of a field that only the FPU's instructions have.
pub fn field(name: &str, word: Word) -> Option<String> {
    let [fd, fs, ft] = register_numbers(word);
    Some(match name {
        "fd" => format!("f{fd}"),
        "fs" => format!("f{fs}"),
        "ft" => format!("f{ft}"),
        "fcr" => format!("fcr{fs}"),
        _ => return None,
    })
}

/// Whether `instruction`, standing in a delay slot, cancels the branch before it.
///
/// The architecture leaves a branch in a delay slot undefined. On consoles a run of taken BC1Ts ends at the last one's
/// target, where a run of BEQs or BC1TLs ends at the second one's.
#[inline(always)]
pub(crate) fn overrides_pending_branch(instruction: Instruction, flow: &Flow<u64>) -> bool {
    matches!(instruction, Instruction::Fpu(Op::Bc1f | Op::Bc1t))
        && matches!(flow, Flow::Branch { taken: 1.., .. })
}

#[inline(always)]
pub(crate) fn execute<C: EeCore>(
    core: &mut C,
    op: Op,
    word: Word,
) -> Result<Flow<C::Int>, C::Fault> {
    core.require_coprocessor(1)?;
    let [fd, fs, ft] = register_numbers(word).map(Fpu::slot);
    // The lower half of the control registers all read as the revision, and the upper half as FCR31.
    let names_fcr31 = word.rd().index() >= 16;
    match op {
        Op::Lwc1 => {
            let value = core.load_lane(core.address(word))?;
            core.set_vector(ft, value);
        }
        Op::Swc1 => core.store_lane(core.address(word), core.get_vector(ft))?,
        Op::Mfc1 => core.set_gpr(word.rt(), core.signed32(core.low_half(core.get_vector(fs)))),
        Op::Mtc1 => core.set_vector(
            fs,
            core.join(core.unsigned32(core.gpr(word.rt())), core.int(0)),
        ),
        Op::Cfc1 if names_fcr31 => core.set_gpr(word.rt(), registers::fcr31(core)),
        Op::Cfc1 => core.set_gpr(word.rt(), core.int(REVISION)),
        Op::Ctc1 if word.rd().index() == 31 => registers::set_fcr31(core, core.gpr(word.rt())),
        Op::Ctc1 => {}

        Op::Bc1f | Op::Bc1t | Op::Bc1fl | Op::Bc1tl => {
            let inverts = matches!(op, Op::Bc1f | Op::Bc1fl);
            let taken = core.xor(core.get(CONDITION), core.int(inverts.into()));
            return Ok(core.branch(word, taken, matches!(op, Op::Bc1fl | Op::Bc1tl)));
        }
        Op::CF => core.set(CONDITION, core.int(0)),
        Op::CEq => compare(core, FloatOp::Equal, [fs, ft], false),
        Op::CLt => compare(core, FloatOp::Less, [fs, ft], false),
        Op::CLe => compare(core, FloatOp::Less, [ft, fs], true),

        Op::Add => arithmetic(core, word, Formula::Add, false),
        Op::Sub => arithmetic(core, word, Formula::Subtract, false),
        Op::Mul => arithmetic(core, word, Formula::Multiply, false),
        Op::Madd => arithmetic(core, word, Formula::MultiplyAdd, false),
        Op::Msub => arithmetic(core, word, Formula::MultiplySubtract, false),
        Op::Adda => arithmetic(core, word, Formula::Add, true),
        Op::Suba => arithmetic(core, word, Formula::Subtract, true),
        Op::Mula => arithmetic(core, word, Formula::Multiply, true),
        Op::Madda => arithmetic(core, word, Formula::MultiplyAdd, true),
        Op::Msuba => arithmetic(core, word, Formula::MultiplySubtract, true),

        Op::Div => calculate(core, FloatOp::Divide(Division::Quotient), fd, [fs, ft]),
        Op::Sqrt => calculate(core, FloatOp::Divide(Division::Root), fd, [ft, ft]),
        Op::Rsqrt => calculate(
            core,
            FloatOp::Divide(Division::ReciprocalRoot),
            fd,
            [fs, ft],
        ),
        Op::CvtW => calculate(core, FloatOp::ToFixed(0), fd, [fs, fs]),
        Op::CvtS => calculate(core, FloatOp::FromFixed(0), fd, [fs, fs]),
        Op::Mov => core.set_vector(fd, core.get_vector(fs)),

        Op::Max | Op::Min => {
            calculate(
                core,
                if op == Op::Max {
                    FloatOp::Maximum
                } else {
                    FloatOp::Minimum
                },
                fd,
                [fs, ft],
            );
            registers::clear_range_flags(core);
        }
        Op::Abs | Op::Neg => {
            let (change, bits) = if op == Op::Abs {
                (VectorOp::And, MAX)
            } else {
                (VectorOp::Xor, SIGN)
            };
            core.set_vector(
                fd,
                core.vector_op(
                    change,
                    core.get_vector(fs),
                    core.vector(Vector([bits, 0, 0, 0])),
                ),
            );
            registers::clear_range_flags(core);
        }
    }
    Ok(Flow::Next)
}

#[inline(always)]
fn arithmetic<O: Ops>(ops: &mut O, word: Word, formula: Formula, to_accumulator: bool) {
    let [fd, fs, ft] = register_numbers(word).map(Fpu::slot);
    let third = if formula.accumulates() {
        ACCUMULATOR
    } else {
        ft
    };
    let op = FloatOp::Arithmetic(Arithmetic {
        formula,
        shape: Shape::Scalar,
        to_accumulator,
    });
    let result = ops.float_op(
        op,
        [
            ops.get_vector(fs),
            ops.get_vector(ft),
            ops.get_vector(third),
        ],
        FLAGS,
    );
    ops.set_vector(if to_accumulator { ACCUMULATOR } else { fd }, result);
}

#[inline(always)]
fn apply<O: Ops>(ops: &mut O, op: FloatOp, [a, b]: [VectorSlot; 2]) -> O::Vector {
    let (a, b) = (ops.get_vector(a), ops.get_vector(b));
    ops.float_op(op, [a, b, b], FLAGS)
}

#[inline(always)]
fn calculate<O: Ops>(ops: &mut O, op: FloatOp, target: VectorSlot, sources: [VectorSlot; 2]) {
    let result = apply(ops, op, sources);
    ops.set_vector(target, result);
}

#[inline(always)]
fn compare<O: Ops>(ops: &mut O, relation: FloatOp, sources: [VectorSlot; 2], inverts: bool) {
    let lanes = apply(ops, relation, sources);
    let holds = ops.and(ops.sign_bits(lanes), ops.int(1));
    ops.set(CONDITION, ops.xor(holds, ops.int(inverts.into())));
}
