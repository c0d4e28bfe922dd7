//! What the portable path compiles to on x86-64, with no target feature beyond the baseline.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use cuda_minmax_cpu_probes::{PROBES, Probe};

static ASSEMBLY: LazyLock<String> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cpu-probes");
    let file = folder.join("probes.s");
    let status = Command::new(env!("CARGO"))
        .args(["rustc", "--quiet", "--release", "--lib", "--package", env!("CARGO_PKG_NAME")])
        .arg("--target-dir")
        .arg(&folder)
        .args(["--", "-Ccodegen-units=1", &format!("--emit=asm={}", file.display())])
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .status();
    assert!(status.unwrap().success());
    std::fs::read_to_string(file).unwrap()
});

fn body(symbol: &str) -> &'static str {
    // Functions with the same code become aliases of one.
    if let Some((_, rest)) = ASSEMBLY.split_once(&format!("\n{symbol} = ")) {
        return body(rest.lines().next().unwrap());
    }
    let (_, rest) = ASSEMBLY.split_once(&format!("\n{symbol}:\n")).expect(symbol);
    rest.split_once("\n.Lfunc_end").expect(symbol).0
}

fn code(kind: &str, Probe { job, form, ty, .. }: &Probe) -> &'static str {
    body(&format!("{kind}__{job}__{form}__{ty}"))
}

fn branches(code: &str) -> bool {
    code.lines().any(|line| line.starts_with("\tj") || line.starts_with("\tcall"))
}

/// Whether a loop of one basic block stores whole vectors.
fn is_vectorised(code: &str) -> bool {
    code.split("\n.L").skip(1).any(|block| {
        let (label, block) = block.split_once(':').unwrap();
        let Some((body, jump)) = block.split_once("\n\tj") else { return false };
        let stores_vector = |line: &str| {
            ["\tmovup", "\tmovdqu"].iter().any(|name| line.starts_with(name)) && line.ends_with(')')
        };
        jump.lines().next().unwrap().ends_with(&format!(".L{label}"))
            && body.lines().any(stores_vector)
    })
}

fn ours() -> impl Iterator<Item = &'static Probe> {
    PROBES.iter().filter(|probe| probe.form == "cuda_minmax")
}

#[test]
fn no_function_branches() {
    for probe in ours() {
        let code = code("scalar", probe);
        assert!(!branches(code), "{} of {}:\n{code}", probe.job, probe.ty);
    }
}

#[test]
fn every_loop_is_vectorised() {
    for probe in ours() {
        let code = code("slice", probe);
        assert!(is_vectorised(code), "{} of {}:\n{code}", probe.job, probe.ty);
    }
}

#[test]
fn the_clamp_of_half_fails_both_checks() {
    assert!(branches(body("scalar__clamp__method__f16")));
    assert!(!is_vectorised(body("slice__clamp__method__f16")));
}
