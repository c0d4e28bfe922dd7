//! Architecture names, and what a build for each one declares.

use cuda_minmax_build::{Arch, ArchSuffix};

use crate::project::{Project, manifest};

#[test]
fn names_parse_and_print_back() {
    for (name, number, suffix) in [
        ("sm_75", 75, ArchSuffix::None),
        ("sm_90a", 90, ArchSuffix::Specific),
        ("sm_120f", 120, ArchSuffix::Family),
    ] {
        assert_eq!(name.parse(), Ok(Arch { number, suffix }));
        assert_eq!(Arch { number, suffix }.to_string(), name);
    }
    for name in ["", "sm_", "90", "sm_a", "sm_90b", "sm_90af", "sm_+90", "sm_090", "sm_90 "] {
        let error = name.parse::<Arch>().unwrap_err().to_string();
        assert!(error.contains(&format!("{name:?}")), "{error}");
    }
}

/// `satfinite` for f16 needs PTX 8.1, and `griddepcontrol` sm_90.
const DEVICE_KERNEL: &str = r#"#![no_std]
#![feature(abi_ptx)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn convert(input: *const f32, output: *mut cuda_minmax::f16) {
    cuda_minmax::grid::wait_for_previous_kernel();
    unsafe { *output = cuda_minmax::narrow(*input) };
}
"#;

fn create_device_project(name: &str) -> Project {
    let project = Project::new(name);
    let device_crate = concat!(env!("CARGO_MANIFEST_DIR"), "/../cuda-minmax");
    let dependencies = format!(
        "[workspace]\n[dependencies]\n\
         cuda-minmax = {{ path = {device_crate:?}, features = [\"panic-handler\"] }}"
    );
    project.write("kernels/Cargo.toml", &manifest(name, &dependencies));
    project.write("kernels/src/lib.rs", DEVICE_KERNEL);
    project
}

/// Each architecture compiles `core` again, so this takes one of each kind that rustc sets no
/// feature for: one below sm_90, and one above with a suffix.
#[test]
fn cpus_without_rustc_features_get_native_instructions() {
    let project = create_device_project("native");
    for (arch, has_wait) in [("sm_88", false), ("sm_121f", true)] {
        let ptx = project.builder().arch(arch).build().unwrap();
        let text = ptx.text();
        assert_eq!(ptx.warnings(), [""; 0]);
        assert!(text.contains(&format!(".target {arch}")) && text.contains("satfinite"), "{text}");
        assert_eq!(text.contains("griddepcontrol.wait"), has_wait, "{text}");
        cuda_minmax_inspect::assemble(text, arch).unwrap();
    }
}

#[test]
fn the_device_crate_rejects_a_cpu_without_features() {
    // The last `-Ctarget-cpu` wins, and the builder adds no feature for its own sm_75.
    let builder = create_device_project("rejected").builder().rustflag("-Ctarget-cpu=sm_121");
    let error = builder.build().unwrap_err().to_string();
    assert!(error.contains("no `sm_*` target feature"), "{error}");
}
