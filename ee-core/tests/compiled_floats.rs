//! Compiled float instructions against evaluated ones, on operands chosen to sit at the edges of every fast path.

use fastrand::Rng;
use twinstep_ee_core::{
    Ee, Engine, Exception, Instruction, NoDevices, Origin, Stop, Vector, Word, disassemble,
};
use twinstep_float::SIGN;
use twinstep_mips::base;

const START: u32 = 0x10_0000;
/// Few registers, so that operands and results often share one.
const REGISTERS: usize = 4;
const REGISTER_FIELDS: u32 = 31 << 16 | 31 << 11 | 31 << 6;
const LOW_REGISTERS: u32 = 3 << 16 | 3 << 11 | 3 << 6;

/// A float that is likely to cancel with `other`, to lie at a critical distance from it, or to take their product
/// to the end of the range.
fn hard_float(random: &mut Rng, other: u32) -> u32 {
    let bits = random.u32(..);
    let fraction = match random.u32(..8) {
        0 => bits << random.u32(..24),
        1 => bits >> random.u32(9..32),
        2 => !(bits >> random.u32(9..32)),
        3 => other.wrapping_add_signed(random.i32(-2..=2)),
        4 => 0,
        _ => bits,
    };
    let near = (other >> 23 & 0xff) as i32;
    let exponent = match random.u32(..8) {
        0 => random.i32(0..256),
        1 => [0, 0, 1, 2, 24, 253, 254, 255][random.usize(..8)],
        2 => near,
        3 => [127, 381][random.usize(..2)] - near + random.i32(-2..=2),
        4 | 5 => near + random.i32(-34..=34),
        _ => random.i32(110..160),
    };
    random.u32(..) & SIGN | (exponent.clamp(0, 255) as u32) << 23 | fraction & 0x7f_ffff
}

fn fill_registers(random: &mut Rng, ee: &mut Ee) {
    // One hard lane sends a whole vector to exact evaluation, so the others are often kept ordinary.
    let hard_lanes = [1 << random.u32(..4), 0b1111][random.usize(..2)];
    let mut previous = [random.u32(..); 4];
    let mut next = || {
        previous = std::array::from_fn(|lane| match hard_lanes >> lane & 1 {
            0 => random.u32(..) & 0x83ff_ffff | 0x3c00_0000,
            _ => hard_float(random, previous[lane]),
        });
        Vector(previous)
    };
    let registers = &mut ee.cpu.registers;
    for number in 0..REGISTERS {
        let value = next();
        registers.fpu.set(number, value.0[0]);
        if number != 0 {
            registers.vu0.registers.vf[number] = value;
        }
    }
    registers.vu0.registers.i = Vector::splat(next().0[0]);
    registers.vu0.registers.q = Vector::splat(next().0[0]);
}

/// A word for each float calculation of the FPU and of VU0.
fn calculations(random: &mut Rng) -> Vec<u32> {
    let rows = Instruction::all()
        .into_iter()
        .filter_map(Instruction::encoding);
    let calculates = |bits: u32| matches!(bits >> 25, 0x23 | 0x25);
    rows.filter(|row| calculates(row.bits))
        .map(|row| row.bits | random.u32(..) & !row.mask & (LOW_REGISTERS | !REGISTER_FIELDS))
        .filter(|&word| !matches!(Instruction::decode(Word(word)), Instruction::Cop2(_)))
        .collect()
}

/// Runs `program` on both engines from many sets of operands.
fn compare(random: &mut Rng, engines: &mut [Ee; 2], program: &[u32], trials: u64) {
    let words = [program, &[base::Op::Syscall.bits()]].concat();
    for ee in &mut *engines {
        ee.memory
            .write(START, bytemuck::cast_slice(&words), Origin::Kernel)
            .unwrap();
    }
    let [evaluated, compiled] = engines;
    let compiled_before = compiled.jit_statistics().instructions_run;
    for _ in 0..trials {
        fill_registers(random, evaluated);
        let registers = &mut evaluated.cpu.registers;
        if random.bool() {
            registers.set_fcr31(random.u32(..) & random.u32(..));
            twinstep_ee_core::cop2::VU0.set_status(registers, 0);
        }
        let before = *registers;
        compiled.cpu.registers = before;
        for ee in [&mut *evaluated, &mut *compiled] {
            ee.cpu.jump_to(START);
            assert_eq!(
                ee.run(&mut NoDevices, u64::MAX),
                Stop::Exception(Exception::Syscall)
            );
        }
        assert!(
            bytemuck::bytes_of(&evaluated.cpu.registers)
                == bytemuck::bytes_of(&compiled.cpu.registers),
            "{:#?} differ from {:x?} and {:x?}",
            program
                .iter()
                .map(|&word| disassemble(word, 0))
                .collect::<Vec<_>>(),
            &before.vu0.registers.vf[..REGISTERS],
            (0..REGISTERS)
                .map(|number| before.fpu.get(number))
                .collect::<Vec<_>>(),
        );
    }
    if twinstep_jit::CodeCache::is_supported() {
        let instructions = compiled.jit_statistics().instructions_run - compiled_before;
        assert!(
            instructions >= trials / 2 * program.len() as u64,
            "only {instructions} ran compiled"
        );
    }
}

fn engines() -> [Ee; 2] {
    [Engine::Interpreter, Engine::Jit].map(|engine| {
        let mut ee = Ee::new();
        ee.engine = engine;
        ee.set_compile_threshold(1);
        ee
    })
}

#[test]
fn each_instruction_gives_the_same_result_and_flags() {
    let mut random = Rng::with_seed(1);
    for _ in 0..6 {
        for word in calculations(&mut random) {
            compare(&mut random, &mut engines(), &[word], 1000);
        }
    }
}

#[test]
fn so_do_sequences_that_pass_on_accumulators_and_flags() {
    let mut random = Rng::with_seed(2);
    for _ in 0..30 {
        let mut words = calculations(&mut random);
        random.shuffle(&mut words);
        for program in words.chunks(10) {
            compare(&mut random, &mut engines(), program, 300);
        }
    }
}

/// An operand that keeps coming gets a table, and in time another takes that over.
#[test]
fn so_do_a_million_quotients_of_one_dividend_or_divisor() {
    use twinstep_ee_core::fpu::Op::{Div, Mfc1, Mtc1};
    let encode = |bits: u32, s: u32, t: u32, rest: u32| bits | s << 21 | t << 16 | rest;
    let mut random = Rng::with_seed(3);
    let mut engines = engines();
    for (fs, ft) in [(1, 2), (2, 1)] {
        // Steps f2 through 2^16 fractions at all exponents, and sums the quotients' bits in $v0.
        let words = [
            encode(base::Op::Addu.bits(), 4, 5, 4 << 11),
            encode(base::Op::And.bits(), 4, 7, 3 << 11),
            encode(Mtc1.bits(), 0, 3, 2 << 11),
            encode(Div.bits(), 0, ft, fs << 11 | 3 << 6),
            encode(Mfc1.bits(), 0, 3, 3 << 11),
            encode(base::Op::Addiu.bits(), 6, 6, 0xffff),
            encode(base::Op::Bne.bits(), 6, 0, 0xfff9),
            encode(base::Op::Addu.bits(), 2, 3, 2 << 11),
            base::Op::Syscall.bits(),
        ];
        // These two share a slot.
        for (fraction, divisions) in [(0x03_126f, 300_000), (0x03_127c, 600_000)] {
            let step = random.u32(..) | 1;
            for ee in &mut engines {
                ee.memory
                    .write(START, bytemuck::cast_slice(&words), Origin::Kernel)
                    .unwrap();
                ee.cpu.registers.fpu.set(1, 0x3f80_0000 | fraction);
                for (register, value) in [(5, step), (6, divisions), (7, 0xfff0_1fff)] {
                    ee.cpu.registers.mips.gpr[register] = Vector([value, 0, 0, 0]);
                }
                ee.cpu.jump_to(START);
                ee.run(&mut NoDevices, u64::MAX);
            }
            assert_eq!(engines[0].cpu.registers.mips.gpr[6], Vector::default());
            assert!(engines[0].cpu == engines[1].cpu);
        }
    }
}

/// The last bit depends on the fraction and on whether the exponent is odd. The exponents sweep their range meanwhile.
#[test]
fn every_root_is_the_models() {
    use twinstep_ee_core::fpu::Op::{Mfc1, Mtc1, Sqrt};
    const STEP: u32 = (1 << 24) + 1;
    let encode = |bits: u32, s: u32, t: u32, rest: u32| bits | s << 21 | t << 16 | rest;
    let words = [
        encode(base::Op::Addu.bits(), 4, 5, 4 << 11),
        encode(base::Op::And.bits(), 4, 7, 3 << 11),
        encode(Mtc1.bits(), 0, 3, 2 << 11),
        encode(Sqrt.bits(), 0, 2, 3 << 6),
        encode(Mfc1.bits(), 0, 3, 3 << 11),
        encode(base::Op::Xor.bits(), 2, 4, 2 << 11),
        encode(base::Op::Addiu.bits(), 6, 6, 0xffff),
        encode(base::Op::Bne.bits(), 6, 0, 0xfff8),
        encode(base::Op::Addu.bits(), 2, 3, 2 << 11),
        base::Op::Syscall.bits(),
    ];
    let [_, mut ee] = engines();
    (ee.memory)
        .write(START, bytemuck::cast_slice(&words), Origin::Kernel)
        .unwrap();
    for (register, value) in [(5, STEP), (6, 1 << 24), (7, !SIGN)] {
        ee.cpu.registers.mips.gpr[register] = Vector([value, 0, 0, 0]);
    }
    ee.cpu.jump_to(START);
    ee.run(&mut NoDevices, u64::MAX);
    let expected = (1..=1 << 24).fold(0u32, |sum, count| {
        let bits = STEP.wrapping_mul(count);
        (sum ^ bits).wrapping_add(twinstep_float::square_root(bits & !SIGN).value)
    });
    assert_eq!(ee.cpu.registers.mips.gpr[2].0[0], expected);
}
