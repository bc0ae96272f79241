//! The JIT computes a VU1 loop in one go, while the machine passes through it in slices. Nothing may be able to tell.

use fastrand::Rng;
use twinstep_ee_core::Engine;
use twinstep_image::Image;
use twinstep_machine::{Limits, Machine};

use crate::guest::*;
use crate::packets::*;

/// The loop copies so many quadwords from address 0 into a packet, which it has kicked already.
const COUNT: u32 = 120;
const PACKET: u32 = 600;

fn on_both_engines(make: impl Fn() -> Machine) -> [Machine; 2] {
    [Engine::Jit, Engine::Interpreter].map(|engine| {
        let mut machine = make();
        machine.ee_mut().engine = engine;
        machine
    })
}

fn run_for(machines: &mut [Machine; 2], cycles: u64) {
    for machine in machines {
        machine.run_with(Limits {
            cycles: Some(machine.cycles() + cycles),
            frames: None,
        });
    }
}

fn copying_program() -> Vec<u32> {
    // LQI vf1, (vi2++) and SQI vf1, (vi3++).
    let (load, store) = (0x81e1_137c, 0x81e3_0b7d);
    let set = |register: u32, value| SET + ((register - 1) << 16) + value;
    let [count_down, _, branch_back, _] = COUNT_DOWN;
    let start = [
        set(1, PACKET),
        XGKICK,
        set(1, COUNT),
        set(2, 0),
        set(3, PACKET + 1),
    ];
    microprogram(
        &[
            &start[..],
            &[load, count_down, store, branch_back - 1, IDLE, STOP],
        ]
        .concat(),
    )
}

#[test]
fn unpacks_kicks_and_the_ee_meet_a_loop_at_the_same_turn_on_both_engines() {
    const COLOURS: u32 = 1;
    let mut random = Rng::with_seed(1);
    let mut stream = copying_program();
    stream.push(STCYCL | 0x101);
    stream.extend([
        V4_32 | 1 << 16 | PACKET,
        COUNT | 1 << 15,
        1 << 28,
        COLOURS,
        0,
    ]);
    for _ in 0..200 {
        stream.extend([FLUSHE, MSCAL]);
        for _ in 0..6 {
            let (count, base) = (
                random.u32(1..40),
                [0, 200, 200, PACKET + 1, 1000][random.usize(..5)],
            );
            let cycle = [0x101, 0x103, 0x204][random.usize(..3)];
            stream.extend([
                STCYCL | cycle,
                V4_32 | count << 16 | (base + random.u32(..24)),
            ]);
            stream.extend((0..4 * count).map(|_| random.u32(..)));
        }
    }
    let mut machines = on_both_engines(|| {
        let mut machine = program(&[SPIN]);
        start_block(&mut machine, VIF1, &stream);
        machine
    });
    for _ in 0..40 {
        run_for(&mut machines, random.u64(..6000));
        let [compiled, interpreted] = machines.each_ref().map(Machine::state_hash);
        assert_eq!(compiled, interpreted, "at cycle {}", machines[0].cycles());
        let index = PACKET + random.u32(..COUNT);
        let [compiled, interpreted] = machines.each_mut().map(|machine| vector(machine, 1, index));
        assert_eq!(compiled, interpreted);
    }
    run_for(&mut machines, 200_000);
    assert!(!is_started(&mut machines[0], VIF1));
}

#[test]
fn the_geometry_workloads_agree_on_both_engines_in_the_middle_of_their_loops() {
    for name in ["mesh", "skinning"] {
        let path = twinstep_testdata::workloads::folder().join(format!("elf/{name}.elf"));
        let image = Image::open(path).unwrap();
        let mut machines = on_both_engines(|| Machine::load(&image).unwrap());
        let has_begun = (0..100).any(|_| {
            run_for(&mut machines, 500_000);
            machines.each_mut().map(|machine| is_started(machine, VIF1)) == [true; 2]
        });
        assert!(has_begun, "{name}");
        for _ in 0..6 {
            run_for(&mut machines, 300_000);
            // A copy has no compiled code, and must come to the same.
            let hashes =
                [&machines[0], &machines[0].clone(), &machines[1]].map(Machine::state_hash);
            assert_eq!(
                hashes,
                [hashes[2]; 3],
                "{name} at cycle {}",
                machines[0].cycles()
            );
        }
    }
}
