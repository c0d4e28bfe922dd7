/// Declares kernels that compile for both the GPU and the host.
///
/// In a GPU build each function is an entry point, exported under its own name. On the host it is
/// an ordinary function, which `cargo check` and an editor see, and which `cuda-minmax-emulator`
/// runs in a test. The kernel crate needs
/// `#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]`.
///
/// ```no_run
/// cuda_minmax::entry_point! {
///     /// Replaces negative elements with zero. `data` has an element for each thread.
///     pub unsafe fn relu_all(data: *mut f32) {
///         let element = unsafe { &mut *data.add(cuda_minmax::thread::global_index_1d()) };
///         *element = cuda_minmax::relu(*element);
///     }
/// }
/// ```
#[macro_export]
macro_rules! entry_point {
    ($($(#[$attribute:meta])* $visibility:vis unsafe fn $name:ident $parameters:tt $body:block)*) => {$(
        $(#[$attribute])*
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        $visibility unsafe extern "ptx-kernel" fn $name $parameters $body

        $(#[$attribute])*
        #[cfg(not(target_arch = "nvptx64"))]
        $visibility unsafe fn $name $parameters $body
    )*};
}
