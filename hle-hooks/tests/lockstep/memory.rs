//! Stores, results and the ABI, in functions that call no import.

use twinstep_hle_hooks::{
    Difference, Guest, Hook, Import, MAX_DIFFERENCES, MAX_DIVERGENCES, Ptr, Session, Symbol,
    guest_struct,
};

use crate::program::{DATA, ENTER, LEAVE, Program, RETURN, assert_lists, finish, hook};

guest_struct! {
    struct Door("DOOR", size 8) {
        0 => width: i16,
        4 => turn: f32,
    }
    struct Room("ROOM", size 0x20) {
        0 => next: Ptr<Room>,
        8 => doors: [Door; 3],
    }
}

fn two_stores() -> Program {
    Program::calling(&format!(
        "f: addiu t0, zero, 5; sw t0, 0(s7); addiu t0, zero, 6; _second: sw t0, 8(s7); {RETURN}"
    ))
}

fn storing(stores: &'static [(u32, u32)]) -> Hook {
    hook(move |guest: &Guest| {
        stores
            .iter()
            .for_each(|&(index, value)| guest.write(guest.global(&DATA).at(index), value))
    })
}

#[test]
fn stores_may_come_in_any_order_and_be_overwritten() {
    two_stores().assert_stands_in(storing(&[(2, 9), (2, 6), (0, 5), (1, 0)]));
}

#[test]
fn a_call_that_agrees_leaves_the_next_nothing_to_hide_behind() {
    // The first call is excused a store, makes a deep frame and has a result. The second has each of them wrong.
    let differences = |second: &str| {
        let program = Program::new(
            "addiu a0, zero, 1; jal f; nop; addiu a0, zero, 0; jal f; nop",
            &format!(
                "f: beq a0, zero, _second; addiu v0, zero, 7; addiu sp, sp, -64; sw ra, 0(sp); sw ra, 0(s7); jr ra; addiu sp, sp, 64
                 _second: {second}; {RETURN}"
            ),
        );
        let report = program.check(hook(|guest: &Guest, is_first: i32| {
            if is_first == 1 {
                guest.garbage(guest.global(&DATA).at(0), "stale");
            }
            7
        }));
        assert_eq!(report.garbage["stale"], 1);
        (report.agreed, report.diverged)
    };
    assert_eq!(differences("nop"), (2, 0));
    for fault in [
        "sw ra, 0(s7)",
        "sw ra, -64(sp)",
        "addiu v0, zero, 8",
        "addiu s0, s0, 1",
    ] {
        assert_eq!(differences(fault), (1, 1), "{fault}");
    }
}

#[test]
fn a_missing_store_names_the_instruction() {
    let program = two_stores();
    let [Difference::Memory(memory)] = &program.differences(storing(&[(0, 5)]))[..] else {
        panic!()
    };
    assert_eq!(
        (&*memory.field, &*memory.original, &*memory.hook),
        ("data[2]", "6", "0")
    );
    let place = memory.stored_by.as_ref().unwrap();
    assert_eq!(
        (place.pc, place.symbol.as_deref()),
        (program.address("_second"), Some("f+0xc"))
    );
    assert_eq!(memory.written_at, None);
}

#[test]
fn an_extra_store_names_the_line() {
    let program = Program::calling(&format!("f: {RETURN}"));
    let line = line!() + 1;
    let hook = hook(|guest: &Guest| guest.write(guest.global(&DATA).at(3), 1));
    let [Difference::Memory(memory)] = &program.differences(hook)[..] else {
        panic!()
    };
    assert_eq!((&*memory.field, &memory.stored_by), ("data[3]", &None));
    assert_eq!(
        memory
            .written_at
            .as_ref()
            .map(|source| (&*source.file, source.line)),
        Some((file!(), line))
    );
}

#[test]
fn one_wrong_bit_of_a_float_is_named_through_pointers_and_arrays() {
    let program = Program::new(
        "addiu t0, s7, 32; sw t0, 0(s7); jal f; addu a0, s7, zero",
        &format!("f: lw t1, 0(a0); lui t0, 0x3f80; sw t0, 28(t1); {RETURN}"),
    );
    let setting = |bits| {
        let set_turn = move |guest: &Guest, this: Ptr<Room>| {
            guest.write(
                guest.read(this.next()).doors().at(2).turn(),
                f32::from_bits(bits),
            )
        };
        Hook::new(Symbol::named("f"), set_turn).parameters(&["this"])
    };
    program.assert_stands_in(setting(0x3f80_0000));
    let [Difference::Memory(memory)] = &program.differences(setting(0x3f80_0001))[..] else {
        panic!()
    };
    assert_eq!(memory.field, "this->next->doors[2].turn");
    assert_eq!(
        (&*memory.original, &*memory.hook),
        ("1.0 (0x3f800000)", "1.0000001 (0x3f800001)")
    );
}

#[test]
fn bytes_in_a_gap_are_shown_apart_from_declared_fields() {
    let program = Program::new(
        "jal f; addu a0, s7, zero",
        &format!("f: la t0, 0x04030201; sw t0, 16(a0); {RETURN}"),
    );
    let hook = Hook::new(Symbol::named("f"), |_: &Guest, _: Ptr<Room>| ());
    let differences = program.differences(hook.parameters(&["this"]));
    assert_lists(
        &differences,
        &["this->doors[1].width at", "this->doors[1]+0x2 at"],
    );
    assert_lists(
        &differences,
        &["original 513 (0x201)", "original bytes [03, 04]"],
    );
}

#[test]
fn a_store_through_a_mirror_is_the_same_store() {
    let program = Program::calling(&format!(
        "f: lui t1, 0x2000; or t1, t1, s7; addiu t0, zero, 5; sw t0, 0(t1); {RETURN}"
    ));
    program.assert_agrees(storing(&[(0, 5)]));
    assert_lists(&program.differences(storing(&[])), &["data[0]"]);
}

#[test]
fn the_originals_frames_are_its_own_but_its_callers_are_not() {
    let with_store_at = |offset| {
        Program::calling(&format!(
            "f: {ENTER}; sw s7, 0(sp); jal helper; addiu a0, sp, {offset}; {LEAVE}; helper: {ENTER}; sw s7, 0(a0); {LEAVE}"
        ))
    };
    with_store_at(60).assert_agrees(storing(&[]));
    assert_lists(&with_store_at(64).differences(storing(&[])), &["stored by"]);
}

#[test]
fn a_global_just_below_the_stack_is_no_frame() {
    let program = Program::new(
        "addiu sp, s7, 64; jal f; nop",
        "f: addiu sp, sp, -16; sw s7, 0(sp); sw s7, 44(s7); jr ra; addiu sp, sp, 16",
    );
    assert_lists(&program.differences(storing(&[])), &["data[11]"]);
}

#[test]
fn frames_end_where_the_stack_does() {
    // The frame reaches from the top of memory to below the program.
    let program = Program::calling(&format!(
        "f: la t0, 0x1f80000; subu sp, sp, t0; sw s7, 8(s7); addu sp, sp, t0; {RETURN}"
    ));
    let differences = program.differences(storing(&[]));
    assert_lists(&differences, &["overflowed its stack", "data[2]"]);

    // A frame of 100,000 bytes fits the thread's stack, and a stack of the program's own ends at the data below it.
    let frame = |size: u32, store: &str| {
        format!(
            "f: la t0, {size}; subu sp, sp, t0; sw s7, {store}; addu sp, sp, t0; {RETURN}; end: nop"
        )
    };
    Program::calling(&frame(100_000, "0(sp)")).assert_agrees(storing(&[]));
    let on_own_stack =
        |size, store| Program::new("la sp, 0x200000; jal f; nop", &frame(size, store));
    on_own_stack(4096, "0(sp)").assert_agrees(storing(&[]));
    assert_lists(
        &on_own_stack(1 << 20, "8(s7)").differences(storing(&[])),
        &["overflowed its stack", "data[2]"],
    );
    let in_array = Program::new("addiu sp, s7, 64; jal f; nop", &frame(80, "12(sp)"));
    assert_lists(&in_array.differences(storing(&[])), &["by 16 bytes", "end"]);
}

#[test]
fn frames_on_a_stack_with_no_known_end_are_watched_until_they_are_overwritten() {
    // The function's frame holds 0x1ff000, which nothing says is not a variable.
    let verdicts = |afterwards: &str| {
        let report = Program::new(
            &format!("la sp, 0x200000; la s0, 0x1ff000; jal f; nop; jal f; nop; {afterwards}"),
            &format!("f: addiu sp, sp, -4096; sw ra, 0(sp); addiu sp, sp, 4096; {RETURN}"),
        )
        .check(hook(|_: &Guest| {}));
        assert_eq!(report.compared(), report.agreed);
        (report.agreed, report.first_disturbance)
    };
    for harmless in ["nop", "lw t0, 4(s0)", "sw zero, 0(s0); lw t0, 0(s0)"] {
        assert_eq!(verdicts(harmless), (2, None), "{harmless}");
    }
    let soon = "lw t0, 0(s0); lw t0, 0(s0)";
    let late = "addiu t1, zero, 9000; _wait: sb t1, 1(s0); lb t0, 1(s0); bne t1, zero, _wait; addiu t1, t1, -1; lb t0, 0(s0)";
    for reading in [soon, late] {
        let (agreed, cause) = verdicts(reading);
        assert_eq!(agreed, 1, "{reading}");
        assert!(cause.unwrap().contains("read 0x001ff000"));
    }
}

#[test]
fn a_call_gets_no_verdict_if_its_import_reads_a_dead_frame_on_such_a_stack() {
    const G: Import<fn()> = Import::new(Symbol::named("g"));
    let check = |import: &str| {
        let functions = format!(
            "f: {ENTER}; addiu sp, sp, -4032; sw ra, 0(sp); addiu sp, sp, 4032; jal g; nop; {LEAVE}
             g: {import}; sw zero, 0(s0); {RETURN}"
        );
        let report = Program::new("la sp, 0x200000; la s0, 0x1ff000; jal f; nop", &functions)
            .check(hook(|guest: &Guest| G.call(guest)).uses(&[&G]));
        (report.agreed, report.disturbed)
    };
    assert_eq!(check("nop"), (1, 0));
    assert_eq!(check("lw t4, 0(s0)"), (0, 1));
}

#[test]
fn arguments_come_from_both_register_files_and_the_stack() {
    // The words are `mtc1 s7, f12` and `mov.s f0, f12`. The original may overwrite its stack argument.
    let program = Program::new(
        "addiu sp, sp, -16; addiu t0, zero, 77; sd t0, 0(sp); addiu t3, zero, -8; .word 0x44976000; jal f; nop",
        &format!(
            "f: lw v0, 0(sp); sw v0, 0(s7); sw t3, 4(s7); sw zero, 0(sp); .word 0x46006006; addiu v0, zero, 0; {RETURN}"
        ),
    );
    program.assert_agrees(hook(
        |guest: &Guest,
         _: i32,
         float: f32,
         _: i32,
         _: i32,
         _: i32,
         _: i32,
         _: i32,
         _: i32,
         eighth: i32,
         ninth: u32| {
            guest.write(guest.global(&DATA).cast(), [ninth, eighth as u32]);
            assert_eq!(float.to_bits(), guest.global(&DATA).address());
            float
        },
    ));
}

#[test]
fn results_are_compared_at_their_full_width() {
    let program = Program::calling(&format!(
        "f: addiu v0, zero, 0x101; dsll32 t0, v0, 0; or v0, v0, t0; {RETURN}"
    ));
    program.assert_agrees(hook(|_: &Guest| 0x101_0000_0101_u64));
    assert_lists(
        &program.differences(hook(|_: &Guest| 0x101_u64)),
        &["result"],
    );
    assert_lists(
        &program.differences(hook(|_: &Guest| 1_u8)),
        &["result: original 257 (0x101); hook 1"],
    );
}

#[test]
fn a_broken_abi_is_a_difference() {
    for (instruction, register) in [
        ("addiu s3, s3, 1", "$s3"),
        ("addiu sp, sp, -16", "$sp"),
        ("addiu sp, sp, 16", "$sp"),
        (".word 0x4497a800", "$f21"),
    ] {
        assert_lists(
            &Program::calling(&format!("f: {instruction}; {RETURN}")).differences(storing(&[])),
            &[register],
        );
    }
}

#[test]
fn declared_garbage_is_listed_and_hides_nothing_else() {
    let with_garbage_at = |index: u32| {
        hook(move |guest: &Guest| {
            guest.write(guest.global(&DATA).at(0), 5);
            guest.garbage(guest.global(&DATA).at(index), "stale stack");
        })
    };
    let report = two_stores().check(with_garbage_at(2));
    assert_eq!((report.agreed, report.garbage["stale stack"]), (1, 1));
    assert_lists(&two_stores().differences(with_garbage_at(1)), &["data[2]"]);
}

#[test]
fn a_hook_that_fails_is_a_finding() {
    let program = two_stores();
    let panics =
        hook(|guest: &Guest| assert_eq!(guest.read(guest.global(&DATA).at(0)), 1, "not\x1b one"));
    assert_lists(&program.differences(panics), &["not\\u{1b} one"]);
    let strays = hook(|guest: &Guest| guest.write(Ptr::<u32>::new(0x6000_0000), 0));
    assert_lists(&program.differences(strays), &["accessed 0x60000000"]);
    let unlisted = Hook::new(Symbol::named("f"), |guest: &Guest| guest.global(&DATA));
    assert_lists(&program.differences(unlisted), &["it used data"]);

    let mut session = program.session(
        &[hook(
            |guest: &Guest| while guest.read(guest.global(&DATA).at(0)) == 0 {},
        )],
        Session::check,
    );
    session.set_access_budget(10_000);
    finish(&mut session);
    assert_lists(
        &session.reports()[0].divergences[0].differences,
        &["does not come to an end"],
    );
}

#[test]
fn a_call_without_a_verdict_is_not_checked() {
    let mut session = Program::calling("f: nop; _spin: beq zero, zero, _spin; nop")
        .session(&[storing(&[])], Session::check);
    let limits = twinstep_machine::Limits {
        cycles: Some(10_000),
        frames: None,
    };
    session.run(limits).unwrap();
    let report = &session.reports()[0];
    assert_eq!(
        (report.calls, report.unfinished, report.checked()),
        (1, 1, 0)
    );
    let report = two_stores().check(hook(|guest: &Guest| -> u32 { guest.decline("not yet") }));
    assert_eq!(
        (
            report.declined,
            report.declines["not yet"],
            report.checked()
        ),
        (1, 1, 0)
    );
}

#[test]
fn details_are_bounded_and_counts_are_not() {
    let program = Program::new(
        "addiu s0, zero, 20; _again: jal f; addiu s0, s0, -1; bne s0, zero, _again; nop",
        &format!("f: {RETURN}"),
    );
    let report = program.check(hook(|guest: &Guest| {
        guest.write_bytes(Ptr::new(0x20_0000), &[1; 4096])
    }));
    assert_eq!(
        (report.diverged, report.divergences.len()),
        (20, MAX_DIVERGENCES)
    );
    assert!(
        report
            .divergences
            .iter()
            .all(|divergence| divergence.truncated
                && divergence.differences.len() == MAX_DIFFERENCES)
    );
}

/// The verdict is "agreed" exactly when two lists of stores leave the same bytes.
#[test]
fn random_stores_agree_if_and_only_if_memory_does() {
    type Store = (usize, usize, u8);
    fn apply(stores: &[Store]) -> [u8; 16] {
        let mut bytes = [0; 16];
        stores.iter().for_each(|&(offset, size, value)| {
            bytes[offset..][..size].copy_from_slice(&u32::from(value).to_le_bytes()[..size])
        });
        bytes
    }
    let mut random = fastrand::Rng::with_seed(7);
    let mut random_store = || {
        let size = 1 << random.usize(..3);
        (random.usize(..16 / size) * size, size, random.u8(..2))
    };
    let (mut main, mut functions, mut hooks, mut expected) =
        (String::new(), String::new(), Vec::new(), Vec::new());
    for case in 0..300 {
        let original: Vec<Store> = (0..4).map(|_| random_store()).collect();
        let mut rewritten = original.clone();
        rewritten.swap(case % 4, case / 4 % 4);
        rewritten[case % 3] = if case % 2 == 0 {
            random_store()
        } else {
            rewritten[case % 3]
        };
        expected.push(apply(&original) == apply(&rewritten));
        // Each case has memory of its own, across the end of a line.
        main += &format!("la a0, {}; jal f{case}; nop;", 0x20_0038 + 0x40 * case);
        functions += &format!("f{case}:");
        for (offset, size, value) in original {
            functions += &format!(
                "addiu t0, zero, {value}; {} t0, {offset}(a0);",
                ["sb", "sh", "sw"][size / 2]
            );
        }
        functions += "jr ra; nop;";
        hooks.push(Hook::new(
            Symbol::named(format!("f{case}").leak()),
            move |guest: &Guest, base: Ptr<u8>| {
                for &(offset, size, value) in &rewritten {
                    guest.write_bytes(base.step(offset), &u32::from(value).to_le_bytes()[..size]);
                }
            },
        ));
    }
    let verdicts: Vec<_> = Program::new(&main, &functions)
        .check_all(&hooks)
        .iter()
        .map(|report| (report.agreed, report.diverged))
        .collect();
    assert!(expected.contains(&true) && expected.contains(&false));
    assert_eq!(
        verdicts,
        expected
            .iter()
            .map(|&agrees| (agrees.into(), (!agrees).into()))
            .collect::<Vec<_>>()
    );
}
