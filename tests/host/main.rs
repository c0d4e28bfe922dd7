//! The host library against the oracle. Each call runs in the emulator and on the GPU.

mod axis_operation_errors;
mod backend;
mod checked_reduction;
mod complex;
mod elementwise;
mod emulator;
mod errors;
mod interface;
mod large;
mod plans;
mod reductions;
mod sass;
mod scan;
mod scatter;
mod segmented;
mod shards;
mod test_call;
mod test_data;
mod test_outputs;
mod test_view;
mod top_k;
mod top_k_plans;
mod views;
mod window;

/// Makes two tests of each check that takes a backend.
macro_rules! emulated_and_on_gpu {
    ($($check:ident),* $(,)?) => {
        mod emulated {
            $(#[test]
            fn $check() {
                super::$check(&mut crate::backend::Backend::emulator());
            })*
        }

        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $check() {
                super::$check(&mut crate::backend::Backend::gpu());
            })*
        }
    };
}
use emulated_and_on_gpu;
