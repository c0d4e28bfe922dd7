use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cuda_minmax_inspect::{Deny, Error, Gate, Inspector, Kernel};

pub const ARCHS: [&str; 6] = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"];

/// The C++ patterns as PTX for sm_75, with line information.
pub static PATTERNS_PTX: LazyLock<PathBuf> =
    LazyLock::new(|| nvcc("patterns.cu", "patterns.ptx", &["-ptx", "-lineinfo", "-arch=sm_75"]));
pub static PATTERNS_CUBIN: LazyLock<PathBuf> =
    LazyLock::new(|| ptxas(&PATTERNS_PTX, "sm_90", "patterns.cubin"));
pub static CUOBJDUMP_TEXT: LazyLock<String> = LazyLock::new(|| cuobjdump_listing(&PATTERNS_CUBIN));
pub static NVDISASM_TEXT: LazyLock<String> =
    LazyLock::new(|| run(Command::new("nvdisasm").arg(&*PATTERNS_CUBIN)));
pub static RUST_KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    Inspector::new().arch("sm_90").feature("half-loop").read(fixture("rust-kernels")).unwrap()
});

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("inspect");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

pub fn write(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    fs::write(scratch(name), content).unwrap();
    scratch(name)
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn nvcc(source: &str, output: &str, options: &[&str]) -> PathBuf {
    run(Command::new("nvcc").args(options).arg(fixture(source)).arg("-o").arg(scratch(output)));
    scratch(output)
}

pub fn ptxas(ptx: &Path, arch: &str, output: &str) -> PathBuf {
    run(Command::new("ptxas").args(["-arch", arch]).arg(ptx).arg("-o").arg(scratch(output)));
    scratch(output)
}

pub fn cuobjdump_listing(binary: &Path) -> String {
    run(Command::new("cuobjdump").args(["-sass", "-res-usage"]).arg(binary))
}

pub fn named<'a>(kernels: &'a [Kernel], name: &str) -> &'a Kernel {
    kernels.iter().find(|kernel| kernel.name == name).unwrap_or_else(|| panic!("no {name}"))
}

/// Instructions, separated by `;`, as cuobjdump would list them.
pub fn sass_listing(code: &str) -> String {
    let lines = code
        .split(';')
        .enumerate()
        .map(|(index, text)| format!("/*{:04x}*/ {text} ;\n", index * 16));
    format!("code for sm_90\nFunction : test\n{}..........\n", String::from_iter(lines))
}

pub fn sass(code: &str) -> Kernel {
    Inspector::new().read_text(&sass_listing(code)).unwrap().remove(0)
}

pub fn ptx(body: &str) -> Kernel {
    let module = format!(".version 8.0\n.target sm_80\n.entry test() {{\n{body}\n}}");
    Inspector::new().read_text(&module).unwrap().remove(0)
}

/// Compiles a fixture to an object file with one `-gencode` for each of `targets`, such as
/// `compute_80,code=sm_80`.
pub fn compile_object(source: &str, output: &str, targets: &[&str]) -> PathBuf {
    let options: Vec<_> = targets.iter().map(|target| format!("-gencode=arch={target}")).collect();
    let options = options.iter().map(String::as_str).chain(["-c", "-Xcompiler=-fPIC"]);
    nvcc(source, output, &Vec::from_iter(options))
}

pub fn create_archive(name: &str, members: &[&Path]) -> PathBuf {
    let archive = write(name, "!<arch>\n");
    run(Command::new("ar").arg("qs").arg(&archive).args(members));
    archive
}

/// Whether all kernels that were read pass `--deny branches`.
pub fn check_branch_gate(kernels: Result<Vec<Kernel>, Error>) -> Result<bool, Error> {
    let gate = Gate::new().deny(Deny::Branches);
    kernels?.iter().try_fold(true, |passes, kernel| Ok(gate.check(kernel)?.is_empty() && passes))
}
