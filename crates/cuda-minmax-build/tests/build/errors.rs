//! Each error, and that it names its cause.

use cuda_minmax_build::{Error, Ptx, PtxBuilder};

use crate::project::{Project, with_tools};

macro_rules! assert_error {
    ($result:expr, $pattern:pat, $text:expr) => {{
        let error = $result.unwrap_err();
        assert!(matches!(error, $pattern) && format!("{error:?}").contains($text), "{error}");
    }};
}

#[test]
fn bad_arguments_and_bad_source() {
    let project = Project::new("errors");
    let builder = || project.builder();
    assert_error!(PtxBuilder::new(project.0.join("nowhere")).build(), Error::NoCrate(_), "nowhere");
    assert_error!(builder().arch("sm_9").build(), Error::UnknownArch { .. }, "sm_75, sm_80");
    assert_error!(builder().feature("fourth").build(), Error::Compile(_), "fourth");
    let under_a_file = project.0.join("kernels/Cargo.toml/target");
    assert_error!(builder().target_dir(under_a_file).build(), Error::Io { .. }, "Cargo.toml");
    assert_error!(Ptx::read(project.0.join("lost.ptx")), Error::Io { .. }, "lost.ptx");
    assert_error!(builder().build().unwrap().export("x"), Error::NotInBuildScript, "OUT_DIR");
    project.write("kernels/a number.txt", "misspelt");
    assert_error!(builder().build(), Error::Compile(_), "cannot find value `misspelt`");
}

#[test]
fn no_compiler() {
    let project = Project::new("no-compiler");
    with_tools("errors::no_compiler", &[("RUSTC", project.0.join("lost-rustc"))], || {
        assert_error!(project.builder().build(), Error::NoTool { .. }, "lost-rustc");
    });
}

#[test]
#[cfg(unix)]
fn no_rust_source() {
    let project = Project::new("no-source");
    let rustc = project.write_script("rustc", r#"exec rustc --sysroot=/nowhere "$@""#);
    with_tools("errors::no_rust_source", &[("RUSTC", rustc)], || {
        assert_error!(project.builder().build(), Error::NoRustSource, "rust-src");
    });
}
