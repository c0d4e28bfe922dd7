//! A binary is judged on everything that the driver would load.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cuda_minmax_inspect::{Error, Inspector, read};

use crate::support::*;

static SASS_90_OBJECT: LazyLock<PathBuf> =
    LazyLock::new(|| compile_object("branchless.cu", "sass-90.o", &["compute_90,code=sm_90"]));
static PTX_80_OBJECT: LazyLock<PathBuf> =
    LazyLock::new(|| compile_object("branch.cu", "ptx-80.o", &["compute_80,code=compute_80"]));

/// Each kernel that is read for the comma-separated `archs`, as `name arch`.
fn list_kernels(path: &Path, archs: &str) -> Vec<String> {
    let kernels = archs.split(',').fold(Inspector::new(), Inspector::arch).read(path).unwrap();
    kernels.iter().map(|kernel| format!("{} {}", kernel.name, kernel.arch)).collect()
}

fn link_library(name: &str, objects: &[&Path]) -> PathBuf {
    run(Command::new("cc").arg("-shared").args(objects).arg("-o").arg(scratch(name)));
    scratch(name)
}

#[test]
fn a_module_with_only_older_ptx_is_assembled() {
    let objects = [SASS_90_OBJECT.as_path(), &PTX_80_OBJECT];
    for binary in [create_archive("mixed.a", &objects), link_library("mixed.so", &objects)] {
        assert_eq!(list_kernels(&binary, "sm_90"), ["branchless sm_90", "with_branch sm_90"]);
        assert!(!check_branch_gate(Inspector::new().arch("sm_90").read(&binary)).unwrap());
        assert!(matches!(check_branch_gate(read(&binary)), Err(Error::GateOnPtx)));
        assert_eq!(Inspector::new().arch("sm_90").kernel("less").read(&binary).unwrap().len(), 1);
    }
}

#[test]
fn an_empty_cubin_hides_no_ptx_and_is_no_code() {
    let empty =
        compile_object("empty.cu", "empty.o", &["compute_90,code=sm_90", "compute_75,code=sm_75"]);
    let library = link_library("hidden.so", &[&empty, &PTX_80_OBJECT]);
    assert!(!check_branch_gate(Inspector::new().arch("sm_90").read(&library)).unwrap());
    let result = Inspector::new().arch("sm_75").arch("sm_90").read(&library);
    assert!(matches!(result, Err(Error::MissingArch { arch, .. }) if arch == "sm_75"));
}

#[test]
fn each_gpu_gets_the_image_that_the_driver_prefers() {
    let options = [
        "-fatbin",
        "-gencode=arch=compute_80,code=[sm_80,sm_89,compute_80]",
        "-gencode=arch=compute_86,code=compute_86",
        "-gencode=arch=compute_90a,code=compute_90a",
        "-gencode=arch=compute_100a,code=sm_100a",
        "-gencode=arch=compute_120f,code=compute_120f",
    ];
    let fatbin = nvcc("branch.cu", "preference.fatbin", &options);
    for (gpu, expected) in [
        ("sm_80,sm_86", "sm_80"),
        ("sm_89", "sm_89"),
        ("sm_90", "sm_90a"),
        ("sm_100", "sm_100a"),
        ("sm_103", "sm_103"),
        ("sm_121", "sm_121"),
    ] {
        assert_eq!(list_kernels(&fatbin, gpu), [format!("with_branch {expected}")], "{gpu}");
    }
    assert!(matches!(Inspector::new().arch("sm_75").read(fatbin), Err(Error::MissingArch { .. })));
}

#[test]
fn ptx_with_a_suffix_is_assembled_for_its_gpu() {
    for (target, gpu, other_gpu) in [("sm_90a", "sm_90", "sm_100"), ("sm_100f", "sm_103", "sm_120")]
    {
        let ptx =
            nvcc("branch.cu", &format!("{target}.ptx"), &["-ptx", &format!("-arch={target}")]);
        assert!(!check_branch_gate(Inspector::new().arch(gpu).read(&ptx)).unwrap(), "{target}");
        assert!(matches!(Inspector::new().arch(other_gpu).read(&ptx), Err(Error::Tool { .. })));
    }
}

#[test]
fn relocatable_code_is_read_where_the_driver_would_link_it() {
    let options =
        ["-c", "-rdc=true", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=[sm_80,compute_80]"];
    let object = nvcc("branch.cu", "relocatable.o", &options);
    let device_link = scratch("device-link.o");
    let options =
        ["-dlink", "-cudadevrt=none", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80"];
    run(Command::new("nvcc").args(options).arg(&object).arg("-o").arg(&device_link));
    let library = link_library("relocatable.so", &[&object, &device_link]);
    for binary in [object, library] {
        assert_eq!(
            list_kernels(&binary, "sm_80,sm_90"),
            ["with_branch sm_80", "with_branch sm_90"]
        );
    }
}

#[test]
fn an_archive_member_that_cannot_be_read_is_an_error() {
    let lto = nvcc("branch.cu", "lto.o", &["-dc", "-gencode=arch=compute_90,code=lto_90"]);
    let result = read(create_archive("lto.a", &[&SASS_90_OBJECT, &lto]));
    assert!(matches!(result, Err(Error::NotLinked)));
    let error =
        read(create_archive("text.a", &[&SASS_90_OBJECT, &fixture("branch.cu")])).unwrap_err();
    assert!(error.to_string().contains("member `branch.cu`"), "{error}");
}

#[test]
fn archive_members_may_share_a_name() {
    let archive = create_archive("twice.a", &[&SASS_90_OBJECT, &SASS_90_OBJECT]);
    assert_eq!(list_kernels(&archive, "sm_90"), ["branchless sm_90"; 2]);
}
