//! `sweep`, `merge`, `replay` and `ab --capture`, on the stand-in disc.

use twinstep::Image;
use twinstep::machine::Machine;
use twinstep_testdata::STANDIN_DISC;

use crate::{Sandbox, assert_has};

/// Where on the disc `SimGenerateCode` is, and its code.
fn sim_generate_code() -> (usize, Vec<u8>) {
    let image = Image::from_bytes("standin.iso", STANDIN_DISC).unwrap();
    let machine = Machine::load(&image).unwrap();
    let function = image
        .symbols
        .find("WORLD_MAN::SimGenerateCode")
        .next()
        .unwrap();
    let code = (machine
        .ee()
        .memory
        .peek(function.address, function.size as usize))
    .unwrap();
    let start = STANDIN_DISC
        .windows(code.len())
        .position(|window| window == code);
    (start.unwrap(), code.to_vec())
}

/// The stand-in as `disc.iso`, and as `broken.iso` without the first store of `SimGenerateCode` that is not to its stack.
fn discs() -> Sandbox {
    let (start, code) = sim_generate_code();
    let is_store =
        |word: &[u8; 4]| word[3] >> 2 == 0x2b && u32::from_le_bytes(*word) >> 21 & 31 != 29;
    let store = 4 * code.as_chunks().0.iter().position(is_store).unwrap();
    let mut broken = STANDIN_DISC.to_vec();
    broken[start + store..][..4].fill(0);
    Sandbox::with(&[("disc.iso", STANDIN_DISC), ("broken.iso", &broken)])
}

#[test]
fn shards_merge_and_a_missing_one_is_no_pass() {
    let sandbox = discs();
    for shard in 0..2 {
        sandbox.expect(
            0,
            &format!("sweep disc.iso SetRoom --cases 101 --shard {shard}/2 --json {shard}.json"),
        );
    }
    assert_has(
        &sandbox
            .expect(0, "merge 0.json 1.json --json sum.json")
            .stdout,
        &["STANDIN.ELF", "Agreed on 101 "],
    );
    sandbox.expect(0, "sweep disc.iso SetRoom --cases 101 --json whole.json");
    assert_eq!(
        sandbox.json("sum.json")["hooks"],
        sandbox.json("whole.json")["hooks"]
    );
    assert_has(&sandbox.expect(4, "merge 1.json").stdout, &["INCOMPLETE"]);
    assert_has(
        &sandbox.expect(2, "merge 1.json whole.json").stderr,
        &["another file has too"],
    );
    sandbox.expect(
        0,
        "sweep disc.iso SetRoom --cases 101 --shard 0/2 --seed 2 --json other.json",
    );
    assert_has(
        &sandbox.expect(2, "merge 1.json other.json").stderr,
        &["another sweep"],
    );
    sandbox.expect(
        0,
        "sweep broken.iso SetRoom --cases 101 --shard 0/2 --json other.json",
    );
    assert_has(
        &sandbox.expect(2, "merge 1.json other.json").stderr,
        &["another executable"],
    );
    // Another build of this program may hold another hook.
    let mut other = sandbox.json("0.json");
    let own = twinstep_image::map_file(env!("CARGO_BIN_EXE_twinstep").as_ref()).unwrap();
    assert_eq!(
        other["build"],
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&own))
    );
    for build in ["0".into(), serde_json::Value::Null] {
        other["build"] = build;
        std::fs::write(sandbox.path("other.json"), other.to_string()).unwrap();
        assert_has(
            &sandbox.expect(2, "merge 1.json other.json").stderr,
            &["another build", "--any-build"],
        );
        sandbox.expect(0, "merge 1.json other.json --any-build --json sum.json");
        assert!(sandbox.json("sum.json")["build"].is_null());
    }
    sandbox.expect(2, "merge disc.iso");
    assert!(!sandbox.path("captures").exists());
}

#[test]
fn a_failing_sweep_says_how_to_repeat_a_case_and_saves_it() {
    let sandbox = discs();
    let stdout = sandbox
        .expect(1, "sweep broken.iso SimGenerateCode --all")
        .stdout;
    assert_has(
        &stdout,
        &[
            "in case 0:",
            "not stored",
            "always agreed",
            "did not run",
            "--all --seed 1 --case 0",
        ],
    );
    assert_has(
        &sandbox
            .expect(
                1,
                "sweep broken.iso SimGenerateCode --all --seed 1 --case 0",
            )
            .stdout,
        &["1 of 1 "],
    );
    assert_has(
        &sandbox.expect(1, "replay captures").stdout,
        &["DIVERGED in 8 of 8 captures"],
    );
}

#[test]
fn calls_captured_in_a_run_replay_without_the_disc() {
    let sandbox = discs();
    sandbox.expect(0, "ab disc.iso --hook SetRoom --frames 132 --capture calls");
    std::fs::remove_file(sandbox.path("disc.iso")).unwrap();
    assert_has(
        &sandbox.expect(0, "replay calls").stdout,
        &["SetRoom", "Agreed on"],
    );
    std::fs::write(sandbox.path("calls/bad.capture"), "text").unwrap();
    assert_has(&sandbox.expect(2, "replay calls").stderr, &["bad.capture"]);
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.expect(4, "replay empty");
    sandbox.expect(2, "replay missing");
}

#[test]
fn a_sweep_that_checks_nothing_is_no_pass() {
    let sandbox = discs();
    sandbox.expect(4, "sweep disc.iso SetRoom --cases 0");
    sandbox.expect(4, "sweep disc.iso memcpy --cases 0");
    for bad in [
        "Generate --all",
        "Nothing",
        "SetRoom --shard 3/2",
        "SetRoom --shard 0/0",
        "SimGenerateCode --all --case 99,000,000",
    ] {
        sandbox.expect(2, &format!("sweep disc.iso {bad}"));
    }
}

#[test]
fn an_address_that_overlays_share_needs_one_named() {
    let sandbox = discs();
    assert_has(
        &sandbox
            .expect(2, "ab disc.iso --hook strlen@0x400804")
            .stderr,
        &["name one, as in @"],
    );
    sandbox.expect(4, "ab disc.iso --hook strlen@gcmn::400804 --frames 1");
    sandbox.expect(2, "ab disc.iso --hook strlen@town::400804");
}

#[test]
fn fields_have_not_always_agreed_where_a_call_was_not_finished() {
    let sandbox = discs();
    let stdout = sandbox
        .expect(
            1,
            "sweep disc.iso strlen --cases 40 --max-cycles 100 --report page.html",
        )
        .stdout;
    assert_has(&stdout, &["that both sides finished"]);
    assert!(!stdout.contains("always agreed"), "{stdout}");
    assert_has(&sandbox.text("page.html"), &["was not compared in"]);
}
