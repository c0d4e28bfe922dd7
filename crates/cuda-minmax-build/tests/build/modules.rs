//! What comes out, as ptxas sees it.

use cuda_minmax_build::PtxBuilder;
use cuda_minmax_inspect::{Inspector, assemble};

use crate::project::{KERNELS, Project};

fn kernel_names(ptx: &str) -> Vec<String> {
    let mut names = Vec::from_iter(assemble(ptx, "sm_90").unwrap().into_iter().map(|k| k.name));
    names.sort();
    names
}

#[test]
fn a_feature_changes_only_its_own_build() {
    let builder = Project::new("features").builder();
    for _cached in [false, true] {
        assert_eq!(kernel_names(builder.build().unwrap().text()), ["first", "second"]);
        let with_third = builder.clone().feature("third").build().unwrap();
        assert_eq!(kernel_names(with_third.text()), ["first", "second", "third"]);
    }
}

#[test]
fn each_module_holds_one_bounded_kernel_and_what_it_calls() {
    let ptx = Project::new("modules").builder().build().unwrap().with_max_threads(96);
    let modules = ptx.modules();
    assert_eq!(Vec::from_iter(modules.iter().map(|module| module.0)), ["first", "second"]);
    for (name, module) in modules {
        assert!(module.contains("call") && module.contains(".target sm_75"), "{module}");
        assert_eq!(module.matches(".maxntid 96").count(), 1);
        assert_eq!(kernel_names(&module), [name]);
    }
}

#[test]
fn a_rustflag_overrides_the_unroll_threshold() {
    let project = Project::new("unroll");
    let kernel = r#"#[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn looped(out: *mut u32) {
            for index in 0..200 {
                unsafe { out.write_volatile(out.read_volatile() * out.add(index).read_volatile()) };
            }
        }"#;
    project.write("kernels/src/lib.rs", &format!("{KERNELS}{kernel}"));
    let count_stores =
        |builder: PtxBuilder| builder.build().unwrap().text().matches("st.volatile").count();
    assert_eq!(count_stores(project.builder()), 200);
    assert!(count_stores(project.builder().rustflag("-Cllvm-args=-unroll-threshold=300")) < 200);
}

#[test]
fn line_information_assembles_and_reaches_the_machine_code() {
    let ptx = Project::new("lines").builder().line_info(true).build().unwrap();
    let kernels = Inspector::new().arch("sm_90").line_info(true).read_text(ptx.text()).unwrap();
    let instructions = kernels.iter().flat_map(|kernel| &kernel.instructions);
    let mut lines = instructions.filter_map(|instruction| instruction.source.as_ref());
    assert!(lines.any(|source| source.file.ends_with("src/lib.rs") && source.line == 16));
}
