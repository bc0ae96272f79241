//! Branches, jumps and their delay slots.

use crate::guest::{CODE, Guest};

/// The steps that a program takes, as hexadecimal digits. `step N` stands for an instruction that notes N.
///
/// A step is a single instruction, so that it fits a delay slot, and it counts how often it ran but not when.
#[track_caller]
fn steps(source: &str, a0: i64) -> u64 {
    let source = (0..4).fold(source.to_owned(), |source, step| {
        source.replace(
            &format!("step {step}"),
            &format!("addiu v0, v0, {}", 0x1000 >> (4 * step)),
        )
    });
    Guest::new(&source)
        .with("a0", (a0 as u64).into())
        .run()
        .get("v0")
}

#[test]
fn conditions_look_at_all_64_bits() {
    let values = [i64::MIN, -1, 0, 0xffff_ffff, 1 << 32];
    for (branch, operands, taken) in [
        ("beq", "a0, zero", [false, false, true, false, false]),
        ("bne", "a0, zero", [true, true, false, true, true]),
        ("bltz", "a0", [true, true, false, false, false]),
        ("bgez", "a0", [false, false, true, true, true]),
        ("blez", "a0", [true, true, true, false, false]),
        ("bgtz", "a0", [false, false, false, true, true]),
        ("bltzal", "a0", [true, true, false, false, false]),
        ("bgezal", "a0", [false, false, true, true, true]),
    ] {
        for (value, taken) in values.into_iter().zip(taken) {
            let run = |suffix| {
                steps(
                    &format!("{branch}{suffix} {operands}, end; step 0; step 1"),
                    value,
                )
            };
            assert_eq!(
                run(""),
                if taken { 0x1000 } else { 0x1100 },
                "{branch} on {value:#x}"
            );
            // A likely branch runs its slot only when taken.
            assert_eq!(
                run("l"),
                if taken { 0x1000 } else { 0x0100 },
                "{branch}l on {value:#x}"
            );
        }
    }
}

#[test]
fn the_slot_cannot_change_the_decision_or_the_target() {
    assert_eq!(steps("bne a0, zero, end; addiu a0, zero, 0; step 0", 1), 0);
    assert_eq!(
        steps(
            "la t0, there; jr t0; addiu t0, t0, 4; step 0; there: step 1; step 2",
            0
        ),
        0x0110
    );
}

#[test]
fn the_link_is_written_before_the_slot_and_even_if_not_taken() {
    for call in [
        "jal end",
        "bgezal zero, end",
        "bltzal zero, end",
        "jalr ra, a0",
    ] {
        let stopped = Guest::new(&format!("{call}; or v0, ra, zero"))
            .with("a0", (CODE + 8).into())
            .run();
        assert_eq!(stopped.get("v0"), u64::from(CODE + 8), "{call}");
    }
    assert_eq!(
        Guest::new("bltzall zero, end; nop").run().get("ra"),
        u64::from(CODE + 8)
    );
    assert_eq!(Guest::new("jal end; addiu ra, zero, 7").run().get("ra"), 7);
}

#[test]
fn jalr_reads_its_target_before_it_links() {
    assert_eq!(
        steps(
            "la t0, there; jalr t0, t0; step 0; step 1; there: step 2",
            0
        ),
        0x1010
    );
}

#[test]
fn a_slot_entered_from_elsewhere_is_an_ordinary_instruction() {
    assert_eq!(
        steps("j slot; step 0; j end; slot: step 1; step 2", 0),
        0x1110
    );
    assert_eq!(steps("bgtz a0, slot; slot: step 0; step 1", 1), 0x2100);
}

#[test]
fn a_loop_runs_its_slot_on_the_way_out_too() {
    assert_eq!(
        steps(
            "again: step 0; bgtz a0, again; addiu a0, a0, -1; addu v0, v0, a0",
            4
        ),
        0x4fff
    );
    assert_eq!(
        steps("again: addiu a0, a0, -1; bgtzl a0, again; step 0", 4),
        0x3000
    );
}

#[test]
fn a_store_changes_the_very_next_instruction() {
    let patch = |mirror| {
        format!("la t0, next+{mirror}; sh a0, 0(t0); next: addiu v0, zero, 1; sh zero, 0(t0)")
    };
    assert_eq!(steps(&patch("0"), 9), 9);
    assert_eq!(steps(&patch("0x2000_0000"), 9), 9);
}

#[test]
fn a_region_may_reach_its_size_limit_at_an_entry() {
    // Compiled code leaves EI to the interpreter, and can be entered again after it.
    let body = "ei; ".repeat(2000);
    let source = format!("again: {body} addiu a0, a0, -1; bgtz a0, again; addiu v0, v0, 1");
    assert_eq!(Guest::new(&source).with("a0", 3).run().get("v0"), 3);
}

#[test]
fn a_loop_longer_than_a_region_gets_to_its_end() {
    // A call that is not inlined and a system instruction each give a region another entry, wherever it is cut off.
    let too_large_to_inline = "nop;".repeat(120);
    for statement in ["jal count; nop;", "addiu v0, v0, 1; mfc0 t0, 15;"] {
        for padding in ["", "nop;"] {
            let source = format!(
                "again: {padding} {} bgtz a0, again; addiu a0, a0, -1; j end; nop;
                 count: {too_large_to_inline} jr ra; addiu v0, v0, 1",
                statement.repeat(1000)
            );
            assert_eq!(steps(&source, 2), 3000, "{statement}");
        }
    }
}

#[test]
fn a_loop_may_be_entered_while_a_divider_is_at_work() {
    // Only the later rounds of the outer loop leave a division for the inner one to wait for.
    let source = "outer: slti t0, a0, 500; beq t0, zero, inner; addiu t1, zero, 3; divu a0, t1;
        inner: addiu t1, t1, -1; mflo t2; bgtz t1, inner; addu v0, v0, t2;
        addiu a0, a0, -1; bgtz a0, outer; nop";
    let expected: u64 = (1..500).map(|number| number / 3 * 3).sum();
    assert_eq!(
        Guest::new(source).with("a0", 1000).run().get("v0"),
        expected
    );
}
