//! Output files, pipes and terminals.

use std::process::Stdio;

use crate::programs::*;
use crate::{Sandbox, assert_has};

#[test]
fn an_output_never_overwrites_an_input_or_another_output() {
    let (elf, list) = (stripped_memset_caller(), b"00100020 memset");
    let sandbox = Sandbox::with(&[("a.elf", &elf), ("a.sym", list), ("a.expected", b"x")]);
    std::fs::hard_link(sandbox.path("a.elf"), sandbox.path("link")).unwrap();
    for arguments in [
        "run a.elf --stats ./a.elf",
        "profile a.elf --json link",
        "ab a.elf --symbols a.sym --json a.sym",
        "demo --symbols a.sym --stats a.sym",
        "suite . --stats a.expected",
        "profile a.elf --json new.json --stats new.json",
    ] {
        assert_has(&sandbox.expect(2, arguments).stderr, &["would overwrite"]);
    }
    assert_eq!(
        (sandbox.read("a.elf"), sandbox.read("a.sym")),
        (elf, list.into())
    );
    assert!(!sandbox.path("new.json").exists());
}

#[test]
fn no_commands_output_overwrites_a_memory_card() {
    let sandbox = Sandbox::with(&[("a.elf", &program(&[&EXIT])), ("a.expected", b"")]);
    sandbox.expect(0, "run a.elf --card saves.ps2");
    let card = sandbox.read("saves.ps2");
    for command in ["run a.elf", "demo --frames 1", "suite ."] {
        let refused = sandbox.expect(2, &format!("{command} --card saves.ps2 --stats saves.ps2"));
        assert_has(&refused.stderr, &["would overwrite"]);
    }
    assert!(sandbox.read("saves.ps2") == card);
}

#[test]
fn an_unwritable_output_is_refused_before_the_run_and_the_other_is_kept() {
    let sandbox = Sandbox::with(&[("a.elf", &forever(&print("x"))), ("old.json", b"old")]);
    let refused = sandbox.expect(2, "profile a.elf --stats old.json --json nowhere/p.json");
    assert_has(&refused.stderr, &["nowhere/p.json: cannot be written"]);
    assert_eq!(sandbox.read("old.json"), b"old");
}

#[test]
fn an_output_replaces_a_longer_file() {
    let sandbox = Sandbox::with(&[("a.elf", &program(&[&EXIT])), ("s.json", &[b'x'; 4096])]);
    sandbox.expect(0, "run a.elf --stats s.json");
    assert_eq!(sandbox.json("s.json")["version"], 1);
}

#[test]
fn a_closed_pipe_ends_a_run_quietly_and_keeps_a_verdict() {
    let sandbox = Sandbox::with(&[
        ("chatty.elf", &forever(&print("again\n"))),
        ("a.elf", &stripped_memset_caller()),
    ]);
    for (arguments, status) in [("run chatty.elf", 0), ("ab a.elf --hook strlen@100020", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(arguments);
        let output = command
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(status), vec![])
        );
    }
}

#[test]
fn guest_text_and_symbols_stay_text() {
    let elf = named_program(
        "evil\x1b[2J\nname",
        &[&print("\x1b]0;title\x07\n"), &MISALIGNED_LOAD],
    );
    let sandbox = Sandbox::with(&[("a.elf", &elf), ("a.expected", b"\x1b[31m\n")]);
    for (status, arguments, shown) in [
        (3, "run a.elf", "\\u{1b}]0;title\\u{7}"),
        (3, "profile a.elf", "evil\\u{1b}[2J\\nname"),
        (1, "suite .", "\\u{1b}[31m"),
    ] {
        let finished = sandbox.expect(status, arguments);
        assert_has(&finished.stdout, &[shown]);
        assert!(!(finished.stdout + &finished.stderr).contains(['\x1b', '\x07']));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_file_that_is_no_disc_is_refused_by_its_size_under_a_memory_cap() {
    let sandbox = Sandbox::with(&[
        ("disc.iso", twinstep_testdata::STANDIN_DISC),
        ("huge.elf", b"\x7fELF"),
    ]);
    let file = std::fs::File::options()
        .write(true)
        .open(sandbox.path("huge.elf"));
    file.unwrap().set_len(20 << 30).unwrap();
    for command in [
        "run",
        "run disc.iso --state",
        "run disc.iso --input",
        "run disc.iso --symbols",
        "merge",
    ] {
        let output = std::process::Command::new("sh")
            .args([
                "-c",
                &format!("ulimit -v 2000000; exec \"$0\" {command} huge.elf"),
            ])
            .arg(env!("CARGO_BIN_EXE_twinstep"))
            .current_dir(sandbox.path(""))
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2), "{command}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["too large"]);
    }
}
