//! The kernels in the README and in the manual compile, and do what the text says of them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use cuda_minmax_build::PtxBuilder;
use cuda_minmax_inspect::{Deny, Gate};
use cuda_minmax_testkit::artifacts::workspace;

/// Makes a crate in `target/{name}` of the first `rust,ignore` block of `page`, and returns its
/// directory. `dependencies` are TOML lines.
fn extract_crate(page: &str, name: &str, dependencies: &str) -> PathBuf {
    let text = fs::read_to_string(workspace().join(page)).unwrap();
    let source = text.split("```").find_map(|block| block.strip_prefix("rust,ignore")).unwrap();
    let directory = workspace().join("target").join(name);
    fs::create_dir_all(directory.join("src")).unwrap();
    fs::write(directory.join("src/lib.rs"), source).unwrap();
    let manifest = format!(
        "package = {{ name = {name:?}, edition = \"2024\" }}\n[workspace]\n[dependencies]\n\
         cuda-minmax.path = \"../../crates/cuda-minmax\"\n{dependencies}"
    );
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::copy(workspace().join("Cargo.lock"), directory.join("Cargo.lock")).unwrap();
    directory
}

#[test]
fn the_readme_kernel_clamps_in_two_instructions_and_passes_the_gate() {
    let directory =
        extract_crate("README.md", "readme", "cuda-minmax.features = [\"panic-handler\"]");
    let ptx = PtxBuilder::new(directory).arch("sm_90").build().unwrap();
    assert_eq!(ptx.warnings(), [""; 0]);
    let [kernel] = &cuda_minmax_inspect::assemble(ptx.text(), "sm_90").unwrap()[..] else {
        panic!("expected one kernel")
    };
    let propagating =
        kernel.instructions.iter().filter(|it| it.mnemonic() == "HMNMX2" && it.has_modifier("NAN"));
    assert_eq!(propagating.count(), 2, "{kernel}");
    let gate = Gate::new().deny(Deny::Branches).deny(Deny::LocalMemory).deny(Deny::Traps);
    assert!(gate.check(kernel).unwrap().is_empty(), "{kernel}");
}

#[test]
fn the_cuda_std_kernel_compiles_for_the_host() {
    let directory = extract_crate("docs/rust-cuda.md", "cuda-std-kernel", "cuda_std = \"0.2\"");
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["check", "--target-dir=target"]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
