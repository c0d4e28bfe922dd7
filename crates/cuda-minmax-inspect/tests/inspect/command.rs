//! The command and the gate, as a user meets them.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use cuda_minmax_inspect::{Deny, Gate, Inspector};
use serde_json::{Value, json};

use crate::support::*;

fn inspect(input: &Path, options: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuda-minmax"));
    command
        .env_remove("CLICOLOR_FORCE")
        .arg("inspect")
        .args(options.split_whitespace())
        .arg("--")
        .arg(input);
    command
}

fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn assert_error(command: &mut Command, cause: &str) {
    let (status, message) = outcome(command);
    assert!(
        status == 2 && message.lines().count() == 1 && message.contains(cause),
        "{status}: {message}"
    );
}

fn listing_file(name: &str, code: &[&str]) -> std::path::PathBuf {
    write(name, sass_listing(&code.join(";")))
}

#[test]
fn the_gate_sets_the_exit_status() {
    let saved = write("gate.txt", &*CUOBJDUMP_TEXT);
    for (options, status) in [
        ("-k plain_native --deny branches,all-branches,calls,traps,spills,local-memory,advice", 0),
        ("-k plain_native -k plain_math --deny branches", 1),
        ("-k swap_max --deny branches", 0),
        ("-k swap_max --deny all-branches", 1),
        ("-k swap_max --deny advice", 1),
        ("-k plain_divide --deny calls", 1),
        ("-k plain_switch --deny traps", 1),
        ("-k plain_spill --deny local-memory", 1),
        ("-k plain_spill --max-registers 64", 0),
        ("-k plain_spill --max-registers 63", 1),
        ("-k plain_native --max-instructions 5", 1),
        ("-k plain_native --max-instructions 50", 0),
    ] {
        assert_eq!(outcome(&mut inspect(&saved, options)).0, status, "{options}");
    }
    assert_eq!(outcome(&mut inspect(&PATTERNS_PTX, "-a sm_90 -k plain_spill --deny spills")).0, 1);
}

#[test]
fn the_gate_passes_nothing_that_it_could_not_read() {
    let calls_out = listing_file("calls-out.txt", &["CALL.ABS.NOINC 0x0", "STL [R1], R0", "EXIT"]);
    assert_eq!(outcome(&mut inspect(&calls_out, "--deny branches")).0, 1);
    assert_eq!(outcome(&mut inspect(&calls_out, "--deny traps")).0, 1);
    for (stack_bytes, status) in [(0, 0), (8, 1)] {
        let usage = format!("Resource usage:\nFunction test:\nREG:8 STACK:{stack_bytes} LOCAL:0\n");
        let input = write("generic.txt", usage + &sass_listing("ST.E [R2.64], R0; EXIT"));
        assert_eq!(outcome(&mut inspect(&input, "--deny local-memory")).0, status);
    }
    assert_error(&mut inspect(&calls_out, "--max-registers 255"), "does not record");
    assert_error(&mut inspect(&calls_out, "--deny spills"), "does not record");
    assert_error(&mut inspect(&PATTERNS_PTX, "--deny branches"), "only SASS");
}

#[test]
fn the_gate_is_one_call_in_a_test() {
    let gate = Gate::new().deny(Deny::Branches);
    let assert = |pattern| {
        std::panic::catch_unwind(|| {
            Inspector::new().kernel(pattern).assert(&*PATTERNS_CUBIN, &gate)
        })
    };
    let message = |pattern| *assert(pattern).unwrap_err().downcast::<String>().unwrap();
    assert!(assert("plain_native").is_ok());
    assert!(message("plain_math_f32").contains(" BRA "));
    assert!(message("absent").contains("no kernel matches"));
}

#[test]
fn a_failure_prints_only_the_offending_branches_with_their_source() {
    let inspector = Inspector::new().arch("sm_90").kernel("^plain_switch$");
    let branch_count = inspector.read(&*PATTERNS_PTX).unwrap()[0].counts.branches.divergent;
    let gate = Gate::new().deny(Deny::Branches);
    let panic = std::panic::catch_unwind(|| inspector.assert(&*PATTERNS_PTX, &gate)).unwrap_err();
    let options = "-a sm_90 -k ^plain_switch$ --deny branches";
    let (_, stderr) = outcome(&mut inspect(&PATTERNS_PTX, options));
    for report in [*panic.downcast::<String>().unwrap(), stderr] {
        let instructions: Vec<_> = report.lines().filter(|line| line.contains("/*")).collect();
        assert_eq!(instructions.len(), branch_count, "{report}");
        assert!(instructions.iter().all(|line| line.contains(" BR")), "{report}");
        assert!(report.contains("patterns.cu:") && report.contains("switch (A)"), "{report}");
    }

    let traps = listing_file("traps.txt", &["BPT.TRAP 0x1"; 1000]);
    let (_, stderr) = outcome(&mut inspect(&traps, "--deny traps"));
    assert!(stderr.lines().count() < 30 && stderr.contains("and 980 more"), "{stderr}");
}

#[test]
fn every_view_escapes_control_and_bidirectional_characters() {
    const SPECIAL: &str = "\x1b\x7f\u{9b}\u{61c}\u{200f}\u{2028}\u{202e}\u{2066}";
    let text = format!("a{SPECIAL}b");
    let listing = sass_listing(&format!(
        "FSETP.GT.AND P0, PT, R0, R1, PT; FSEL R0, R0, R1, P0; @P1 BRA 0x30; BPT.TRAP {text}"
    ));
    let line = format!("{text}\n//## File \"{text}\", line 1");
    let input = write("special.txt", listing.replace("test", &line));
    listing_file("special-old.txt", &["EXIT"]);
    let truncated = write("special-cut.txt", format!("code for sm_90\nFunction : {text}\n"));

    let mut outputs = Vec::new();
    for view in ["", "--json", "--listing", "--diff special-old.txt"] {
        let diff_views = ["--json", "--listing"].into_iter().filter(|_| view.contains("diff"));
        for options in diff_views.chain([""]).map(|own| format!("{view} {own} --deny traps")) {
            let output = inspect(&input, &options).current_dir(scratch("")).output().unwrap();
            assert_eq!(output.status.code(), Some(1), "{options}");
            outputs
                .extend([output.stdout, output.stderr].map(|own| String::from_utf8(own).unwrap()));
        }
    }
    let gate = Gate::new().deny(Deny::Traps);
    let panic = std::panic::catch_unwind(|| Inspector::new().assert(&input, &gate)).unwrap_err();
    outputs.push(*panic.downcast::<String>().unwrap());
    outputs.push(cuda_minmax_inspect::read(&input).unwrap()[0].to_string());
    outputs.push(cuda_minmax_inspect::read(&truncated).unwrap_err().to_string());
    for output in outputs {
        assert!(
            output.contains("202e") && !output.contains(|own| SPECIAL.contains(own)),
            "{output:?}"
        );
    }
    let document: Value = serde_json::from_str(&run(&mut inspect(&input, "--json"))).unwrap();
    assert_eq!(document["kernels"][0]["name"], text);
}

#[test]
fn each_bad_input_gets_one_line() {
    let bad_ptx = write(
        "bad.ptx",
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry error() { nonsense; }",
    );
    let cut = write("cut.txt", &CUOBJDUMP_TEXT[..CUOBJDUMP_TEXT.find(" EXIT").unwrap()]);
    for (input, options, cause) in [
        (write("empty", ""), "", "is empty"),
        (write("picture.png", b"\x89PNG\r\n\x1a\n\0\0"), "", "not PTX"),
        (fixture("patterns.cu"), "", "not PTX"),
        (fixture(""), "", "no Cargo.toml"),
        (scratch("absent"), "", "absent"),
        (cut, "", "cut off"),
        (env!("CARGO_BIN_EXE_cuda-minmax").into(), "", "no GPU code"),
        (write("bare.ptx", ".version 8.0\n.target sm_80\n"), "", "no GPU code"),
        (bad_ptx, "-a sm_90", "line 4"),
        (PATTERNS_PTX.clone(), "-a hopper", "architecture `hopper`"),
        (PATTERNS_PTX.clone(), "-a sm_99", "sm_99"),
        (PATTERNS_CUBIN.clone(), "-a sm_80", "no code for sm_80: the input has sm_90"),
        (PATTERNS_PTX.clone(), "-k select -k absent", "no kernel matches `absent`"),
        (PATTERNS_PTX.clone(), "-k *max", "not a regular expression"),
        (PATTERNS_PTX.clone(), "-k ladder --listing", "ladder_max; ladder_min"),
    ] {
        assert_error(&mut inspect(&input, options), cause);
    }
}

#[test]
fn only_ptx_is_read_without_the_tools() {
    assert!(run(inspect(&PATTERNS_PTX, "").env("PATH", "")).contains("select_max"));
    assert_error(inspect(&PATTERNS_PTX, "-a sm_90").env("PATH", ""), "cannot run ptxas");
    assert_error(inspect(&PATTERNS_CUBIN, "").env("PATH", ""), "cannot run cuobjdump");
}

#[test]
fn odd_paths_change_nothing() {
    let fatbin = nvcc("patterns.cu", "odd.fatbin", &["-fatbin", "-arch=sm_90"]);
    for original in [&*PATTERNS_CUBIN, &fatbin] {
        let expected = run(&mut inspect(original, "-k select_max"));
        for name in ["-a b.sm_75.ptx", "é, $(x) 'y\": z", "two\nlines"] {
            fs::copy(original, scratch(name)).unwrap();
            assert_eq!(
                run(inspect(Path::new(name), "-k select_max").current_dir(scratch(""))),
                expected
            );
        }
    }
}

#[test]
fn the_listing_joins_source_ptx_and_sass() {
    let listing = run(&mut inspect(&PATTERNS_PTX, "-a sm_90 -k plain_math --listing"));
    assert!(listing.starts_with("plain_math (sm_90)") && listing.contains("<- divergent"));
    let listing = run(&mut inspect(&PATTERNS_PTX, "-a sm_90 -k select_max --listing"));
    let lines: Vec<_> = listing.lines().collect();
    assert!(listing.contains("OUT = a > b ? a : b"), "{listing}");
    assert!(
        lines.windows(2).any(|pair| pair[0].contains("selp.f32") && pair[1].contains("FSEL")),
        "{listing}"
    );
}

#[test]
fn json_has_a_version_and_the_violations() {
    let input = listing_file("json.txt", &["FMNMX R0, R0, R1, PT", "EXIT"]);
    let output = inspect(&input, "--json --max-instructions 1").output().unwrap();
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(document["version"], 1);
    let kernel = &document["kernels"][0];
    assert_eq!((&kernel["arch"], &kernel["counts"]["min_max"]), (&json!("sm_90"), &json!(1)));
    assert_eq!(
        kernel["violations"],
        json!([{ "measure": "instructions", "found": 2, "limit": 1 }])
    );
}

#[test]
fn json_keeps_the_fields_of_version_1() {
    let code = ["FSETP.GT.AND P0, PT, R0, R1, PT", "FSEL R0, R0, R1, P0", "EXIT"];
    let output = run(&mut inspect(&listing_file("fields.txt", &code), "--json"));
    let document: Value = serde_json::from_str(&output).unwrap();
    for (pointer, fields) in [
        ("", "name demangled_name arch isa counts advice violations"),
        ("/counts", "instructions min_max fused_min_max wide_min_max compare_selects branches"),
        ("/counts", "calls traps local_accesses registers spill_bytes local_bytes"),
        ("/counts/branches", "divergent uniform loops early_exits"),
        ("/advice/0", "pattern replacement change place occurrences source near"),
    ] {
        for field in fields.split(' ') {
            let pointer = format!("/kernels/0{pointer}/{field}");
            assert!(document.pointer(&pointer).is_some(), "{pointer} is missing");
        }
    }
}

#[test]
fn the_diff_shows_what_changed() {
    listing_file("old.txt", &["FSETP.GT.AND P0, PT, R0, R1, PT", "FSEL R0, R0, R1, P0", "EXIT"]);
    let new = listing_file("new.txt", &["FMNMX R0, R0, R1, !PT", "EXIT"]);
    let diff = |options| run(inspect(&new, options).current_dir(scratch("")));
    assert!(
        diff("--diff old.txt")
            .starts_with("test (sm_90): instrs 3 -> 2, minmax 0 -> 1, cmpsel 1 -> 0\n")
    );
    assert_eq!(diff("--diff new.txt"), "0 changed, 1 with the same counts\n");
    assert!(
        diff("--diff old.txt --listing")
            .ends_with("- FSEL R0, R0, R1, P0\n+ FMNMX R0, R0, R1, !PT\n  EXIT\n")
    );
    let document: Value = serde_json::from_str(&diff("--diff old.txt --json")).unwrap();
    assert_eq!(document["changes"][0]["old"]["instructions"], 3);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let input = listing_file("pipe.txt", &["BPT.TRAP 0x1"]);
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    assert_eq!(outcome(inspect(&input, "").stdout(closed())), (0, String::new()));
    assert_eq!(outcome(inspect(&input, "--deny traps").stdout(closed())).0, 1);
}

#[test]
fn colour_is_for_terminals_and_a_file_cannot_add_its_own() {
    let input = write("escape.txt", sass_listing("EXIT").replace("test", "a\x1b[2Jb"));
    assert!(!run(&mut inspect(&input, "")).contains('\x1b'));
    let coloured = run(inspect(&input, "").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"));
    assert!(coloured.contains("\x1b[1m") && !coloured.contains("\x1b[2J"), "{coloured}");
}
