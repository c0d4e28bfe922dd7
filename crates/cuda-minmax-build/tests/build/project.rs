//! A small kernel crate with a path dependency, under a path with spaces.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cuda_minmax_build::PtxBuilder;

pub const KERNELS: &str = r#"#![no_std]
#![feature(abi_ptx)]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[inline(never)]
fn scramble(x: u32) -> u32 {
    x.wrapping_mul(x) ^ helper::NUMBER
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn first(out: *mut u32) {
    unsafe { *out = scramble(*out) ^ 1111 };
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn second(out: *mut u32) {
    unsafe { *out = scramble(*out) * include!("../a number.txt") };
}

#[cfg(feature = "third")]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn third() {}
"#;

pub struct Project(pub PathBuf);

/// Shared by the tests, so that `core` is compiled once.
pub fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("builder tests/target")
}

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n{rest}\n")
}

/// Runs `check` in a new process of `test`, with these environment variables.
pub fn with_tools(test: &str, tools: &[(&str, PathBuf)], check: impl FnOnce()) {
    if tools.iter().all(|(name, path)| env::var_os(name).is_some_and(|current| current == *path)) {
        return check();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args(["--exact", test]).envs(tools.iter().cloned()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
}

impl Project {
    /// Each test needs a `name` of its own: cargo tells workspaces' crates apart only by that.
    pub fn new(name: &str) -> Self {
        let project = Self(target_dir().with_file_name(name));
        let helper = format!("{name}-helper");
        let rest = format!(
            "[features]\nthird = []\n[workspace]\n\
             [dependencies]\nhelper = {{ path = \"helper\", package = \"{helper}\" }}"
        );
        project.write("kernels/Cargo.toml", &manifest(name, &rest));
        project.write("kernels/src/lib.rs", KERNELS);
        project.write("kernels/a number.txt", "2221");
        project.write("kernels/helper/Cargo.toml", &manifest(&helper, ""));
        project.write("kernels/helper/src/lib.rs", "#![no_std]\npub const NUMBER: u32 = 3333;");
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Writes an executable shell script, and returns its path.
    #[cfg(unix)]
    pub fn write_script(&self, name: &str, body: &str) -> PathBuf {
        // Another process writes it: a file that this one holds open for writing cannot be run.
        let command =
            r#"printf '#!/bin/sh\n%s\n' "$1" >"$0.new"; chmod +x "$0.new"; mv "$0.new" "$0""#;
        let path = self.0.join(name);
        assert!(
            Command::new("sh")
                .args(["-c", command])
                .arg(&path)
                .arg(body)
                .status()
                .unwrap()
                .success()
        );
        path
    }

    pub fn builder(&self) -> PtxBuilder {
        PtxBuilder::new(self.0.join("kernels")).target_dir(target_dir())
    }
}
