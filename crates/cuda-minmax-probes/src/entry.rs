/// A kernel by its name in the PTX, with its source as a function that an emulator can call.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The entry point.
    pub name: &'static str,
    /// Runs one thread, given the address of the kernel's parameter.
    pub thread: unsafe fn(*const ()),
}

/// A [`Kernel`] named by the pieces in brackets, which calls `$body` with its one parameter.
///
/// In a GPU build this also exports the entry point. So one constant table yields the PTX, the
/// names and the list of what tests run.
#[macro_export]
macro_rules! kernel {
    ([$($name:expr),+], $parameter:ty, $body:expr) => {{
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = concat!($($name),+))]
        unsafe extern "ptx-kernel" fn entry(parameter: $parameter) {
            let body: unsafe fn($parameter) = $body;
            // SAFETY: whoever launches a kernel keeps its body's promises.
            unsafe { body(parameter) }
        }
        $crate::Kernel {
            name: concat!($($name),+),
            thread: |parameter| {
                let body: unsafe fn($parameter) = $body;
                // SAFETY: as for a launch, and the address is that of a parameter of this type.
                unsafe { body(*parameter.cast()) }
            },
        }
    }};
}
