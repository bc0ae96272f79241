//! The timing rules of `docs/timing.md`, as the guest measures them.

use twinstep_ee_core::{Engine, Timing};
use twinstep_image::Image;
use twinstep_machine::{Limits, Machine, Outcome};
use twinstep_testdata::workloads::timing_probe;

use crate::guest::{EXIT, Guest, program};

const MISS: f64 = 40.0;
const WRITE_BACK: f64 = 8.0;
const MISPREDICTION: f64 = 3.0;

/// Each probe, with its cycles in the pipelines and those that caches and prediction add.
const PROBES: &[(&str, f64, f64)] = &[
    ("two independent additions", 1.0, 0.0),
    ("dependent addition", 1.0, 0.0),
    ("load and addition", 1.0, 0.0),
    ("two loads", 2.0, 0.0),
    ("dependent load", 2.0 + 1.0, 0.0),
    ("dependent MMI", 1.0, 0.0),
    ("MMI and addition", 2.0, 0.0),
    ("MMI and load", 1.0, 0.0),
    ("dependent multiply", 4.0, 0.0),
    ("independent multiply", 2.0, 0.0),
    ("both multipliers", 2.0, 0.0),
    ("dependent MMI multiply", 4.0, 0.0),
    ("divide", 37.0, 0.0),
    ("both dividers", 37.0, 0.0),
    ("divide under 20 additions", 37.0, 0.0),
    ("divide, its result, 20 additions", 37.0 + 20.0, 0.0),
    ("MMI divide", 37.0, 0.0),
    ("dependent float multiply", 4.0, 0.0),
    ("four independent float additions", 4.0, 0.0),
    ("dependent float divide", 8.0, 0.0),
    ("two independent float divides", 2.0 * 7.0, 0.0),
    ("dependent square root", 8.0, 0.0),
    ("dependent reciprocal root", 14.0, 0.0),
    ("square root under 5 additions", 8.0, 0.0),
    ("to the FPU and back", 2.0 + 2.0, 0.0),
    ("dependent VU0 addition", 4.0, 0.0),
    ("VU0 divide", 7.0, 0.0),
    ("VU0 reciprocal root", 13.0, 0.0),
    ("branch always taken", 2.0, 0.0),
    ("branch never taken", 2.0, 0.0),
    ("branch taken every other time", 3.0, MISPREDICTION / 2.0),
    ("likely branch never taken", 1.0, MISPREDICTION),
    ("call and return", 6.0, MISPREDICTION),
    ("cached load", 1.0, 0.0),
    ("load from a new line", 1.0, MISS),
    ("store to a new line", 1.0, MISS + WRITE_BACK),
    ("two lines of one set", 2.0, 0.0),
    ("three lines of one set", 3.0, 3.0 * MISS),
    ("lines A, B, A, C of one set", 4.0, 3.0 * MISS),
    ("load after PREF", 2.0, 0.0),
    ("load after CACHE", 2.0, MISS),
    ("scratchpad load", 1.0, 0.0),
    ("uncached load", 1.0, MISS),
    ("uncached store", 1.0, 8.0),
    ("accelerated load of a new line", 1.0, MISS / 2.0),
    ("512 bytes of cached code", 64.0, 0.0),
    ("4096 bytes of code that is not", 512.0, 64.0 * MISS),
    ("GetThreadId", 2.0 + 100.0, 0.0),
];

#[test]
fn the_guest_measures_each_rule_on_both_engines() {
    let image = Image::open(timing_probe()).unwrap();
    for (timing, share) in [(Timing::Cycle, 1.0), (Timing::Fast, 0.0)] {
        let expected = PROBES
            .iter()
            .map(|(name, pipelines, rest)| format!("{name}: {:.1}", pipelines + share * rest));
        let ends = [Engine::Interpreter, Engine::Jit].map(|engine| {
            let mut machine = Machine::load(&image).unwrap();
            (machine.ee_mut().engine, machine.ee_mut().timing) = (engine, timing);
            let (outcome, text) = machine.run_with(Limits::default());
            assert_eq!(outcome, Outcome::Exited(0));
            let measured = text.lines().filter(|line| line.contains(':'));
            assert_eq!(
                Vec::from_iter(measured),
                Vec::from_iter(expected.clone()),
                "{engine:?}, {timing:?}"
            );
            (machine.cycles(), machine.state_hash())
        });
        assert_eq!(ends[0], ends[1]);
    }
}

#[test]
fn performance_counters_count_the_models_events() {
    let code = "la t1, 0x200000; addiu t2, zero, 10
        again: lw t3, 0(t1); lw t3, 4(t1); sw t3, 8(t1); addiu t2, t2, -1; bne t2, zero, again; addiu t1, t1, 64";
    // The first two rounds train the predictor, and the last falls through.
    for (name, counter, event, expected) in [
        ("branches", 0, 3, 10),
        ("mispredictions", 1, 3, 3),
        ("data cache misses", 1, 6, 10),
        ("loads", 0, 15, 20),
        ("stores", 1, 15, 10),
    ] {
        let control = 1u32 << 31 | (event << 5 | 0x10) << (10 * counter);
        let write_control = format!("la t0, {control}; .word 0x4088c800");
        let read_counter = format!(".word {}", 0x4004_c801 + 2 * counter);
        let status = program(&[&write_control, code, &read_counter, EXIT]).status();
        assert_eq!(status, expected, "{name}");
    }
}

#[test]
fn overlays_that_keep_taking_turns_keep_running_as_compiled_code() {
    let path = twinstep_testdata::workloads::folder().join("elf/overlays.elf");
    let mut machine = Machine::load(&Image::open(path).unwrap()).unwrap();
    let (outcome, _) = machine.run_with(Limits {
        cycles: None,
        frames: Some(10),
    });
    assert_eq!(outcome, Outcome::FrameLimit);
    let statistics = machine.ee().jit_statistics();
    // No region at all is compiled on a host without the JIT.
    let is_compiled = statistics.instructions_run > machine.instructions() / 10 * 9;
    assert!(is_compiled || statistics.regions == 0, "{statistics:?}");
}

#[test]
fn code_that_has_been_replaced_gives_up_its_room() {
    let path = twinstep_testdata::workloads::folder().join("elf/overlays.elf");
    let mut machine = Machine::load(&Image::open(path).unwrap()).unwrap();
    assert_eq!(machine.run_with(Limits::default()).0, Outcome::Exited(0));
    let statistics = machine.ee().jit_statistics();
    let (held, compiled) = (
        statistics.instructions_held,
        statistics.instructions_compiled,
    );
    assert!(held <= compiled / 2, "{statistics:?}");
}
