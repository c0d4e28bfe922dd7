//! The embedded modules, as the driver will compile them.

use std::collections::BTreeSet;

use cuda_minmax_host::testing::modules::find_module;
use cuda_minmax_kernels::iter_kernels;

fn read_ptx(build: u32, kernel_name: &str) -> String {
    String::from_utf8(find_module(build, kernel_name).expect(kernel_name).decompress_ptx()).unwrap()
}

#[test]
fn every_kernel_assembles_alone_and_has_no_call_trap_or_spill() {
    for kernel in iter_kernels() {
        let ptx = read_ptx(90, kernel.name);
        let assembled = cuda_minmax_inspect::assemble(&ptx, "sm_90").unwrap();
        let [sass] = &assembled[..] else {
            panic!("the module of {} has other kernels", kernel.name)
        };
        let counts = sass.counts;
        assert_eq!((&*sass.name, counts.traps, counts.local_accesses), (kernel.name, 0, 0));
        assert!(!ptx.contains("call") && !ptx.contains(".local"), "{}", kernel.name);
    }
}

#[test]
fn only_a_module_with_the_wait_gets_dependent_launch() {
    for (kernel, build) in
        iter_kernels().flat_map(|kernel| [75, 80, 90].map(|build| (kernel, build)))
    {
        let Some(module) = find_module(build, kernel.name) else { continue };
        let expected = kernel.attributes.uses_dependent_launch && build >= 90;
        let has_wait = read_ptx(build, kernel.name).contains("griddepcontrol.wait");
        assert_eq!(
            (module.uses_dependent_launch, has_wait),
            (expected, expected),
            "{} for sm_{build}",
            kernel.name
        );
    }
}

/// The lines that a thread can reach before it has executed `griddepcontrol.wait`.
fn list_lines_before_wait(ptx: &str) -> Vec<&str> {
    let lines = Vec::from_iter(ptx[ptx.find(".entry").unwrap()..].lines().map(str::trim));
    let (mut reached, mut pending) = (BTreeSet::new(), vec![0]);
    while let Some(index) = pending.pop() {
        let Some(line) = lines.get(index).filter(|_| reached.insert(index)) else { continue };
        assert!(!line.contains("brx"), "an indirect branch: {line}");
        let is_branch = line.split_whitespace().any(|word| matches!(word, "bra" | "bra.uni"));
        if is_branch {
            let label = line.split_whitespace().last().unwrap().replace(';', ":");
            pending.push(lines.iter().position(|line| line.starts_with(&label)).expect(line));
        }
        let ends_path = line.starts_with("griddepcontrol.wait")
            || line.starts_with("ret;")
            || is_branch && !line.starts_with('@');
        pending.extend((!ends_path).then_some(index + 1));
    }
    reached.into_iter().map(|index| lines[index]).collect()
}

#[test]
fn a_kernel_waits_before_it_triggers_its_dependents_or_accesses_global_memory() {
    for kernel in iter_kernels().filter(|kernel| kernel.attributes.uses_dependent_launch) {
        let ptx = read_ptx(90, kernel.name);
        for line in list_lines_before_wait(&ptx) {
            let is_access = [".global", ".gpu"].iter().any(|it| line.contains(it))
                && !line.starts_with("prefetch")
                && !line.starts_with("cvta");
            assert!(!is_access && !line.contains("launch_dependents"), "{}: {line}", kernel.name);
        }
    }
}
