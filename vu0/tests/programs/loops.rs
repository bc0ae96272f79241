//! Loops over vertices, which the JIT runs eight turns at a time, against the interpreter.

use super::engines::{State, Twins, pair, seeds};
use super::{END, LOWER_NOP, NOP, XYZW, lower, upper};
use fastrand::Rng;
use twinstep_float::{MAX, ONE};
use twinstep_jit::{CodeCache, Vector};
use twinstep_vu0::*;

/// Integer registers.
const SCRATCH: u32 = 1;
const POINTERS: [u32; 3] = [2, 3, 4];
const COUNTER: u32 = 5;
/// The float registers below this one never change.
const FIRST_WRITTEN: u32 = 5;

fn with_offset(op: Lower, dest: u32, [s, t]: [u32; 2], offset: i32) -> u32 {
    lower(op, dest, [0, s, t]) | offset as u32 & 0x7ff
}

fn add(register: u32, amount: i32) -> u32 {
    lower(Lower::Iaddi, 0, [amount as u32 & 31, register, register])
}

/// Chooses registers so that most results do not depend on the turn before.
struct Body<'a> {
    random: &'a mut Rng,
    fresh: Vec<u32>,
}

impl Body<'_> {
    fn source(&mut self) -> u32 {
        match self.random.u32(..12) {
            0 => self.random.u32(..16),
            1..4 => self.random.u32(..FIRST_WRITTEN),
            _ => *self.random.choice(&self.fresh).unwrap(),
        }
    }

    fn target(&mut self) -> u32 {
        self.fresh.push(self.random.u32(FIRST_WRITTEN..16));
        self.fresh[self.fresh.len() - 1]
    }

    fn dest(&mut self) -> u32 {
        [XYZW, XYZW, 0b1110, self.random.u32(..16)][self.random.usize(..4)]
    }

    fn upper(&mut self, op: Upper) -> u32 {
        let (s, t, syntax) = (self.source(), self.source(), op.syntax());
        let registers = match syntax.split(' ').nth(1) {
            Some("{fd},") => [self.target(), s, t],
            Some("{ft},") => [0, s, self.target()],
            _ => [0, s, t],
        };
        upper(op, self.dest(), registers) | self.random.u32(..4) & !op.encoding().mask
    }

    fn lower(&mut self) -> u32 {
        use Lower::*;
        let (dest, s, t) = (self.dest(), self.source(), self.source());
        let (pointer, offset) = (POINTERS[self.random.usize(..3)], self.random.i32(-2..3));
        match self.random.u32(..24) {
            0..4 => with_offset(Lq, dest, [POINTERS[0], self.target()], offset),
            4..7 => with_offset(Sq, dest, [s, POINTERS[1]], offset),
            7 => lower(Lqi, dest, [0, pointer, self.target()]),
            8 => lower(Sqi, dest, [0, s, pointer]),
            9 => with_offset(
                [Ilw, Isw][self.random.usize(..2)],
                1,
                [pointer, SCRATCH],
                offset,
            ),
            10 => with_offset(Lq, dest, [SCRATCH, self.target()], offset),
            11 => lower(Mtir, dest & 3, [0, s, SCRATCH]),
            12 => lower(
                [Div, Div, Sqrt, Rsqrt][self.random.usize(..4)],
                dest,
                [0, s, t],
            ),
            13 => lower(Mr32, dest, [0, s, self.target()]),
            14 => Fcand.bits() | 1 << self.random.u32(..24),
            15 => Waitq.bits(),
            16 => with_offset(
                [Ibltz, Ibne][self.random.usize(..2)],
                0,
                [SCRATCH, 0],
                self.random.i32(2..4),
            ),
            17 => {
                let rare = [
                    Fmand, Fsand, Fcget, Fcor, Esadd, Erleng, Esin, Eatan, Mfp, Mfir, Rnext, Isub,
                ];
                let op = *self.random.choice(&rare).unwrap();
                let registers = match op {
                    Fmand => [0, COUNTER, SCRATCH],
                    Fsand | Fcget | Fcor => [0, 0, SCRATCH],
                    Isub => [SCRATCH, pointer, COUNTER],
                    Mfir => [0, SCRATCH, self.target()],
                    Mfp | Rnext => [0, 0, self.target()],
                    _ => [0, s, 0],
                };
                op.bits() | lower(op, dest, registers) & !op.encoding().mask
            }
            18 if self.random.u32(..4) == 0 => {
                lower(Iaddi, 0, [0, POINTERS[self.random.usize(..3)], pointer])
            }
            19 => with_offset(Lq, dest, [pointer, self.target()], offset),
            20 => with_offset(Sq, dest, [s, pointer], offset),
            _ => LOWER_NOP,
        }
    }
}

/// Closes a loop around `pairs`, and ends.
fn looped(mut pairs: Vec<u64>, strides: [i32; 2]) -> Vec<u64> {
    let back = -5 - pairs.len() as i32;
    let closing = [
        add(COUNTER, -1),
        add(POINTERS[0], strides[0]),
        add(POINTERS[1], strides[1]),
        LOWER_NOP,
        with_offset(Lower::Ibne, 0, [COUNTER, 0], back),
        LOWER_NOP,
    ];
    pairs.extend(closing.map(|lower| pair(NOP, lower)));
    pairs.extend([pair(NOP | END, LOWER_NOP), pair(NOP, LOWER_NOP)]);
    pairs
}

fn program(random: &mut Rng) -> Vec<u64> {
    let (length, strides) = (
        random.usize(2..30),
        [(); 2].map(|()| [-5, -1, 0, 1, 3, 5, 5, 7][random.usize(..8)]),
    );
    let mut body = Body {
        random,
        fresh: vec![FIRST_WRITTEN],
    };
    let first = with_offset(Lower::Lq, XYZW, [POINTERS[0], FIRST_WRITTEN], 0);
    let mut pairs = vec![pair(upper(Upper::Mula, XYZW, [0, 1, 2]), first)];
    for _ in 0..length {
        let op = *body.random.choice(Upper::ALL).unwrap();
        pairs.push(pair(body.upper(op), body.lower()));
    }
    looped(pairs, strides)
}

/// `oddities` in 4096 numbers are any bits at all.
fn fill(twins: &mut Twins<Vu1>, random: &mut Rng, oddities: u32, turns: u64) {
    let (registers, data, _) = twins.states[0].parts();
    for lane in (registers.vf[1..].iter_mut().chain(data)).flat_map(|cell| &mut cell.0) {
        *lane = match random.u32(..4096) {
            odd if odd < oddities => random.u32(..),
            ..256 => random.u32(..2) << 31,
            256..1024 => random.u32(..) & 0x81e0_0000 | 0x3f00_0000,
            _ => random.u32(..) & 0x80ff_ffff | 0x3f00_0000,
        };
    }
    let spread = [8, 1 << 16, 1 << 16][random.usize(..3)];
    registers.vi[1..5].fill_with(|| random.u64(..spread));
    registers.vi[COUNTER as usize] = turns;
    registers.flags = Vector::default();
    Vu1::UNIT.set_status(
        &mut twins.states[0],
        [0, 0xc0, 0xc0, 0xfc0][random.usize(..4)],
    );
    twins.states[1] = twins.states[0];
}

/// The share of compiled pairs that have run eight turns at once.
fn wide_share(twins: &Twins<Vu1>) -> f64 {
    let statistics = twins.sequencers[1].jit_statistics();
    match CodeCache::is_supported() {
        true => statistics.wide_pairs_run as f64 / statistics.pairs_run as f64,
        false => 1.0,
    }
}

fn run_to_end(twins: &mut Twins<Vu1>, prepare: impl Fn(&mut Vu1)) {
    let outcome = twins.both(|sequencer, state| {
        Vu1::UNIT.set_status(state, 0xc0);
        prepare(state);
        sequencer.start(state, Some(0), 0);
        sequencer.run(state, Limit::Jump(u64::MAX))
    });
    assert_eq!(outcome, Ok(None));
}

/// Runs a program in slices without settling it, while data memory is read and written. Now and then a copy is settled.
fn run_lagging(twins: &mut Twins<Vu1>, random: &mut Rng) {
    twins.both(|sequencer, state| sequencer.start(state, Some(0), 0));
    for _ in 0..12 {
        let limit = Limit::Jump(twins.sequencers[0].cycle() + random.u64(..200));
        let (first, is_write, value) = (
            random.usize(..1000),
            random.bool(),
            ONE + random.u32(..1 << 24),
        );
        let quadwords = first..first + random.usize(1..24);
        let [interpreted, compiled] = [0, 1].map(|engine| {
            let (sequencer, state) = (&mut twins.sequencers[engine], &mut twins.states[engine]);
            let outcome = sequencer.run_ahead(state, limit);
            sequencer.settle_for(state, quadwords.clone(), is_write);
            let cells = &mut state.parts().1[quadwords.clone()];
            if is_write {
                cells.fill(Vector::splat(value));
            }
            (outcome, sequencer.cycle(), cells.to_vec())
        });
        assert_eq!(interpreted, compiled);
        if random.u32(..4) == 0 {
            let mut copy = Twins {
                states: twins.states.clone(),
                sequencers: twins.sequencers.clone(),
            };
            copy.both(|sequencer, state| sequencer.settle(state));
        }
    }
    twins.both(|sequencer, state| sequencer.settle(state));
}

#[test]
fn both_engines_agree_on_loops() {
    let mut twins = Twins::<Vu1>::new();
    for seed in 0..seeds() {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        twins.load(&program(&mut random));
        for oddities in [0, 0, 0, 0, 0, 8, 64] {
            let turns = random.u64(1..70);
            fill(&mut twins, &mut random, oddities, turns);
            match random.bool() {
                true => _ = twins.run(&mut random),
                false => run_lagging(&mut twins, &mut random),
            }
        }
    }
    assert!(wide_share(&twins) > 0.15, "{}", wide_share(&twins));
}

/// Runs a loop over many lists of numbers, with vi2 and vi3 far apart, and returns its wide share. The list at vi2
/// has `number`s, as have the first four registers at first.
fn compare_on_lists(body: &[u64], lists: u64, number: impl Fn(&mut Rng) -> u32) -> f64 {
    let (mut twins, mut random) = (Twins::<Vu1>::new(), Rng::with_seed(1));
    twins.load(&looped(body.to_vec(), [2, 3]));
    let mut vector = || Vector([(); 4].map(|()| number(&mut random)));
    let constants = [(); 4].map(|()| vector());
    for _ in 0..lists {
        let list = [(); 256].map(|()| vector());
        run_to_end(&mut twins, |state| {
            let (registers, data, _) = state.parts();
            registers.vf[1..5].copy_from_slice(&constants);
            registers.vi[2..6].copy_from_slice(&[0, 500, 0, 100]);
            data[..list.len()].copy_from_slice(&list);
        });
    }
    wide_share(&twins)
}

/// Loads vf5 and vf6, and stores vf7 after `middle`.
fn between_load_and_store(middle: &[[u32; 2]]) -> Vec<u64> {
    let loads = [0, 1].map(|index| {
        [
            NOP,
            with_offset(Lower::Lq, XYZW, [2, 5 + index], index as i32),
        ]
    });
    let store = [NOP, with_offset(Lower::Sq, XYZW, [7, 3], 0)];
    let pairs = loads.iter().chain(middle).chain([&store]);
    pairs.map(|&[upper, lower]| pair(upper, lower)).collect()
}

/// With exponents up to 32 apart, and often few bits, or none.
fn awkward_number(random: &mut Rng) -> u32 {
    let some = !0 << random.u32(..20);
    let kept = [!0, !0, some, some, !0xffff, !0x7f_ffff, !MAX][random.usize(..7)];
    ((random.u32(..) & 0x8fff_ffff) + 0x3800_0000) & kept
}

#[test]
fn wide_sums_and_products_have_the_last_bits_of_the_model() {
    for op in [Upper::Add, Upper::Sub, Upper::Mul] {
        for [a, b] in [[5, 6], [1, 6], [5, 2], [5, 5]] {
            let body = between_load_and_store(&[[upper(op, XYZW, [7, a, b]), LOWER_NOP]]);
            assert!(compare_on_lists(&body, 120, awkward_number) > 0.9);
        }
    }
}

#[test]
fn wide_quotients_and_roots_have_the_last_bits_of_the_model() {
    let positive = |random: &mut Rng| (awkward_number(random) & MAX).max(0x3800_0000);
    for (op, dividend) in [
        (Lower::Div, 0),
        (Lower::Div, 5),
        (Lower::Sqrt, 0),
        (Lower::Rsqrt, 0),
        (Lower::Rsqrt, 5),
    ] {
        let body = between_load_and_store(&[
            [
                NOP,
                lower(op, 0b1111, [0, dividend, 6]) & !op.encoding().mask | op.bits(),
            ],
            [upper(Upper::AddQ, XYZW, [7, 0, 0]), Lower::Waitq.bits()],
        ]);
        assert!(compare_on_lists(&body, 100, positive) > 0.9, "{op:?}");
        compare_on_lists(&body, 4, awkward_number);
    }
}

#[test]
fn results_that_leave_the_range_are_noticed_whether_rare_or_common() {
    // The fourth power of vf5, the same where nothing uses it, or the difference of two cubes that are nearly alike.
    let product = |registers| [upper(Upper::Mul, XYZW, registers), LOWER_NOP];
    let bodies = [
        vec![product([8, 5, 5]), product([7, 8, 8])],
        vec![product([8, 5, 5]), product([7, 8, 8]), product([7, 5, 6])],
        vec![
            product([8, 5, 5]),
            [upper(Upper::Mul, XYZW, [9, 8, 6]), LOWER_NOP],
            product([8, 8, 5]),
            [upper(Upper::Sub, XYZW, [7, 8, 9]), LOWER_NOP],
        ],
    ];
    for (body, exponent) in bodies
        .iter()
        .flat_map(|body| [-42, -32, -25, 31, 42].map(|at| (body, at)))
    {
        for (rarity, least_share) in [(20_000, 0.9), (200, 0.5)] {
            let number = |random: &mut Rng| match random.u32(..rarity) {
                0 => ONE.wrapping_add_signed(exponent << 23) + random.u32(..1 << 24),
                _ => ONE + random.u32(..1 << 12),
            };
            let share = compare_on_lists(&between_load_and_store(body), 100, number);
            assert!(share > least_share, "{exponent}, {rarity}: {share}");
        }
    }
}

#[test]
fn an_exact_difference_that_underflows_is_noticed() {
    let tiny = |random: &mut Rng| ONE - (40 << 23) + (random.u32(..4) << 16);
    let body = between_load_and_store(&[
        [upper(Upper::Mul, XYZW, [8, 1, 1]), LOWER_NOP],
        [upper(Upper::Mul, XYZW, [9, 8, 5]), LOWER_NOP],
        [upper(Upper::Mul, XYZW, [8, 8, 6]), LOWER_NOP],
        [upper(Upper::Sub, XYZW, [7, 8, 9]), LOWER_NOP],
    ]);
    compare_on_lists(&body, 4, tiny);
}

#[test]
fn loops_that_branch_gather_accumulate_or_read_flags_run_wide() {
    use Lower::*;
    let [sum, idle] = [upper(Upper::Add, XYZW, [7, 5, 6]), NOP].map(|upper| [upper, LOWER_NOP]);
    let only = |lower| [NOP, lower];
    let bodies = [
        // Skips a store, or not, by the sum's sign.
        vec![
            sum,
            only(lower(Iaddiu, 0, [0, 0, 4]) | 0x80),
            idle,
            idle,
            only(lower(Fmand, 0, [0, 4, SCRATCH])),
            only(with_offset(Ibeq, 0, [SCRATCH, 0], 3)),
            idle,
            [
                upper(Upper::Mul, XYZW, [7, 5, 6]),
                with_offset(Sq, 0b0011, [5, 3], 1),
            ],
            idle,
            idle,
            idle,
            idle,
        ],
        // Loads from where the data says.
        vec![
            only(lower(Mtir, 0, [0, 5, SCRATCH])),
            only(lower(Iaddiu, 0, [0, 0, 4]) | 0xff),
            only(lower(Iand, 0, [SCRATCH, SCRATCH, 4])),
            only(with_offset(Lq, XYZW, [SCRATCH, 6], 0)),
            sum,
        ],
        vec![[upper(Upper::Add, XYZW, [7, 7, 5]), LOWER_NOP]],
        vec![
            [
                upper(Upper::Clip, 0b1110, [0, 5, 6]) | Upper::Clip.bits(),
                Fcand.bits() | 0x3_ffff,
            ],
            only(with_offset(Isw, 1, [3, SCRATCH], 1)),
        ],
        vec![
            only(lower(Esadd, 0, [0, 5, 0])),
            only(Waitp.bits()),
            only(lower(Mfp, XYZW, [0, 0, 7])),
        ],
    ];
    for (index, body) in bodies.iter().enumerate() {
        let share = compare_on_lists(&between_load_and_store(body), 8, awkward_number);
        assert!(share > 0.8, "{index}: {share}");
    }
}

#[test]
fn a_loop_is_compiled_again_when_its_constants_change_their_kind() {
    let mut twins = Twins::<Vu1>::new();
    let body = between_load_and_store(&[
        [upper(Upper::Mula, XYZW, [0, 1, 5]), LOWER_NOP],
        [upper(Upper::Madd, XYZW, [7, 2, 6]), LOWER_NOP],
    ]);
    twins.load(&looped(body, [2, 3]));
    let mut random = Rng::with_seed(1);
    for constant in [
        0,
        ONE,
        0x4040_0000,
        0xbf80_0000,
        0x3f81_2345,
        0x5123_4567,
        0x2e76_5432,
    ] {
        for _ in 0..300 {
            fill(&mut twins, &mut random, 0, 20);
            run_to_end(&mut twins, |state| {
                state.registers.vf[1..3].fill(Vector::splat(constant));
                state.registers.vi[2..4].copy_from_slice(&[0, 500]);
            });
        }
    }
    assert!(wide_share(&twins) > 0.8, "{}", wide_share(&twins));
}

#[test]
fn a_loop_that_keeps_overflowing_is_left_to_plain_code() {
    let mut twins = Twins::<Vu1>::new();
    let double = [upper(Upper::Add, XYZW, [7, 5, 5]), LOWER_NOP];
    twins.load(&looped(between_load_and_store(&[double]), [0; 2]));
    let mut exits_of_a_run = |operand| {
        let before = twins.sequencers[1].jit_statistics().exits;
        run_to_end(&mut twins, |state| {
            state.parts().1[0] = Vector::splat(operand);
            state.registers.vi[2..6].copy_from_slice(&[0, 500, 0, 6000]);
        });
        twins.sequencers[1].jit_statistics().exits - before
    };
    let exits = [ONE, MAX, MAX].map(&mut exits_of_a_run);
    if CodeCache::is_supported() {
        assert!(matches!(exits, [1..100, 1000..6000, 1]), "{exits:?}");
    }
}

/// Runs four turns of a loop that starts with these values in integer registers.
fn compare_four_turns(mut body: Vec<u64>, integers: &[(usize, u64)]) {
    let mut twins = Twins::<Vu1>::new();
    body.push(pair(upper(Upper::Add, XYZW, [9, 8, 1]), LOWER_NOP));
    twins.load(&looped(body, [0; 2]));
    fill(&mut twins, &mut Rng::with_seed(1), 0, 4);
    run_to_end(&mut twins, |state| {
        for &(register, value) in integers {
            state.registers.vi[register] = value;
        }
    });
}

#[test]
fn two_pointers_that_meet_only_in_the_second_turn_keep_the_order_of_their_stores() {
    let body = [
        with_offset(Lower::Sq, XYZW, [1, 6], 0),
        with_offset(Lower::Sq, XYZW, [2, 7], 0),
        with_offset(Lower::Lq, XYZW, [6, 8], 0),
        lower(Lower::Iaddi, 0, [0, 6, 7]),
        lower(Lower::Sqi, XYZW, [0, 8, 4]),
    ];
    compare_four_turns(
        body.map(|lower| pair(NOP, lower)).into(),
        &[(4, 500), (6, 10), (7, 20)],
    );
}

#[test]
fn a_loop_with_a_new_pointer_for_each_access_still_compiles() {
    let step = pair(NOP, lower(Lower::Iadd, 0, [6, 6, 7]));
    let store = pair(NOP, with_offset(Lower::Sq, XYZW, [1, 6], 0));
    let load = pair(
        upper(Upper::Add, XYZW, [9, 8, 1]),
        with_offset(Lower::Lq, XYZW, [6, 8], 0),
    );
    let body = [[store, step].repeat(24), [load, step].repeat(24)].concat();
    compare_four_turns(body, &[(6, 10), (7, 1)]);
}
