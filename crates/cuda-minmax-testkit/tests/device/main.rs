//! The device crate's results against the oracle: on the CPU, in the emulator and on the GPU.

mod atomics;
mod block_scans;
mod collectives;
mod contract;
mod functions;
mod lanes;
mod memory;
mod selection;

use cuda_minmax_probes::Kernel;
use cuda_minmax_probes::collectives::KERNELS;
use cuda_minmax_testkit::oracle::{RULES, Rule};
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::Type;

/// A kernel of the `collectives` module, with what its name says.
#[derive(Clone, Copy)]
struct Instance {
    kernel: &'static Kernel,
    rule: Rule,
    ty: Type,
}

fn instances(body: &str) -> Vec<Instance> {
    let kernels = KERNELS.iter().copied().flatten().copied().flatten();
    let found: Vec<_> = kernels
        .filter_map(|kernel| {
            let (op, ty) = kernel.name.strip_prefix(body)?.strip_prefix("__")?.split_once("__")?;
            let (_, rule) = RULES.into_iter().find(|&(name, _)| name == op)?;
            Some(Instance { kernel, rule, ty: Type::named(ty) })
        })
        .collect();
    assert!(!found.is_empty(), "no kernel is named {body}");
    found
}

fn gpus() -> &'static [Runner] {
    static GPUS: std::sync::OnceLock<Vec<Runner>> = std::sync::OnceLock::new();
    GPUS.get_or_init(|| Runner::gpus("collectives"))
}

/// Calls `check` for each runner, each on a thread of its own.
fn on_each(runners: &[Runner], check: impl Fn(&Runner) + Sync) {
    assert!(!runners.is_empty());
    std::thread::scope(|scope| runners.iter().for_each(|runner| _ = scope.spawn(|| check(runner))));
}

/// Makes two tests of a check that takes a runner.
macro_rules! emulated_and_on_gpu {
    ($($check:ident),*) => {
        crate::emulated_and_on_gpu!(crate::gpus() => $($check),*);
    };
    ($gpus:expr => $($check:ident),*) => {
        mod emulated {
            $(#[test]
            fn $check() {
                crate::on_each(&crate::Runner::emulators(), super::$check);
            })*
        }

        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $check() {
                crate::on_each($gpus, super::$check);
            })*
        }
    };
}
use emulated_and_on_gpu;
