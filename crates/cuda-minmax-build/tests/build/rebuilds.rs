//! The builder in a build script, under a real cargo.

use std::process::{Command, Output};

use crate::project::{KERNELS, Project, manifest, target_dir};

const BUILD_SCRIPT: &str = r#"fn main() -> Result<(), cuda_minmax_build::Error> {
    cuda_minmax_build::PtxBuilder::new("kernels").build()?.export("kernels.ptx")
}"#;

const PROGRAM: &str =
    r#"fn main() { print!("{}", include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))) }"#;

#[test]
fn cargo_rebuilds_only_when_a_source_changes_and_shows_warnings() {
    let project = Project::new("rebuilds");
    let builder = env!("CARGO_MANIFEST_DIR");
    let rest = format!(
        "[workspace]\nexclude = [\"kernels\"]\n[build-dependencies]\ncuda-minmax-build.path = {builder:?}"
    );
    project.write("Cargo.toml", &manifest("program", &rest));
    project.write("build.rs", BUILD_SCRIPT);
    project.write("src/main.rs", PROGRAM);
    let run = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--color=never", "--target-dir=target"]).current_dir(&project.0);
        // The flag is for the host, and would spoil the kernel build.
        cargo.env("CUDA_MINMAX_TARGET_DIR", target_dir()).env("RUSTFLAGS", "-Ctarget-cpu=native");
        let Output { status, stdout, stderr } = cargo.output().unwrap();
        let [ptx, log] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{log}");
        (ptx, log)
    };

    let (_, log) = run();
    assert!(!log.contains("warning"), "{log}");
    for (path, text, number) in [
        ("kernels/src/lib.rs", &*KERNELS.replace("1111", "4441"), "4441"),
        ("kernels/a number.txt", "5551", "5551"),
        ("kernels/helper/src/lib.rs", "#![no_std]\npub const NUMBER: u32 = 6661;", "6661"),
    ] {
        let operand = format!(", {number};");
        assert!(!run().0.contains(&operand));
        project.write(path, text);
        assert!(run().0.contains(&operand), "a change to {path} was missed");
    }
    project.write("kernels/notes.txt", "no source");
    assert!(!run().1.contains("Compiling"), "it was built again for nothing");

    project.write("kernels/src/lib.rs", &format!("{KERNELS}fn never_called() {{}}"));
    for _cached in [false, true] {
        let (_, log) = run();
        assert!(log.contains("function `never_called` is never used"), "{log}");
    }
}

#[test]
#[cfg(unix)]
fn the_cached_ptx_name_depends_on_the_compiler_version() {
    let project = Project::new("versions");
    let rustc = r#"[ "$1" = -vV ] && exec cat "$0.version"; exec rustc "$@""#;
    let tools = [
        ("RUSTC", project.write_script("rustc", rustc)),
        // Its arguments, with the file's name, come back as the error.
        ("CARGO", project.write_script("cargo", r#"echo "$@" >&2; exit 1"#)),
    ];
    let test = "rebuilds::the_cached_ptx_name_depends_on_the_compiler_version";
    crate::project::with_tools(test, &tools, || {
        let [first, second, first_again] = ["1.100.0", "1.100.1", "1.100.0"].map(|version| {
            project.write("rustc.version", version);
            project.builder().build().unwrap_err().to_string()
        });
        assert!(first.contains("--emit=asm="), "{first}");
        assert_ne!(first, second);
        assert_eq!(first, first_again);
    });
}
