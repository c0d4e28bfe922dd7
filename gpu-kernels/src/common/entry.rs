//! Declaring kernels. One table yields the PTX entry points, their launch attributes, the host's
//! lookup and the bodies that the emulator runs.

use super::{DType, MAX_THREADS, Workspace};

/// How a kernel is compiled and launched.
#[derive(Clone, Copy, Debug)]
pub struct KernelAttributes {
    /// The first argument of `__launch_bounds__`.
    pub max_threads: u32,
    /// The second. Without it ptxas may serialise loads to save registers.
    pub min_blocks_per_multiprocessor: Option<u32>,
    /// The preferred shared memory carveout in percent, if not the driver's choice.
    pub shared_memory_carveout: Option<u32>,
    /// Whether it is launched with programmatic dependent launch, and so calls
    /// [`PreviousKernelDone::wait`](super::PreviousKernelDone::wait) before any global access.
    pub uses_dependent_launch: bool,
}

impl KernelAttributes {
    /// Blocks of up to [`MAX_THREADS`], in an ordinary launch.
    pub const DEFAULT: Self = Self {
        max_threads: MAX_THREADS,
        min_blocks_per_multiprocessor: None,
        shared_memory_carveout: None,
        uses_dependent_launch: false,
    };

    /// The same with programmatic dependent launch.
    pub const DEPENDENT: Self = Self { uses_dependent_launch: true, ..Self::DEFAULT };

    /// [`DEPENDENT`](Self::DEPENDENT) with launch bounds that leave each thread `register_count`
    /// registers, at least 64.
    pub const fn limit_registers(register_count: u32) -> Self {
        Self {
            max_threads: (1 << 16) / register_count / 128 * 128,
            min_blocks_per_multiprocessor: Some(1),
            ..Self::DEPENDENT
        }
    }
}

/// What the host knows of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The entry point in the PTX.
    pub name: &'static str,
    /// The element type that it is instantiated for. An unsigned integer may stand for every type of
    /// its width.
    pub dtype: DType,
    /// The discriminants that tell it from the operation's other kernels on that type.
    pub variant: &'static [u8],
    /// The size of its first parameter. The second is a [`Workspace`].
    pub params_size: usize,
    /// How it is compiled and launched.
    pub attributes: KernelAttributes,
}

/// A kernel with its body.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The kernel.
    pub kernel: Kernel,
    /// Runs one thread on the CPU, given the address of the kernel's first parameter.
    pub run_thread: unsafe fn(*const (), Workspace),
}

/// An operation's entries, nested as its macros produce them.
pub type EntryGroups = &'static [&'static [&'static [Entry]]];

/// An [`Entry`] for `$body`, an `unsafe fn($params, Workspace)`. In a GPU build it also exports the
/// entry point, named `$operation__$variant__...__$element`.
#[macro_export]
macro_rules! entry {
    (
        $operation:literal, [$($enum:ident::$variant:ident),*], $element:ident, $attributes:expr,
        $params:ty, $body:expr $(,)?
    ) => {{
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = $crate::entry!(@name $operation $($variant)* $element))]
        unsafe extern "ptx-kernel" fn entry_point(params: $params, workspace: $crate::common::Workspace) {
            let body: unsafe fn($params, $crate::common::Workspace) = $body;
            // SAFETY: whoever launches a kernel meets its body's requirements.
            unsafe { body(params, workspace) }
        }
        $crate::common::Entry {
            kernel: $crate::common::Kernel {
                name: $crate::entry!(@name $operation $($variant)* $element),
                dtype: <$element as $crate::common::HasDType>::DTYPE,
                variant: &[$($enum::$variant as u8),*],
                params_size: size_of::<$params>(),
                attributes: $attributes,
            },
            run_thread: |params, workspace| {
                let body: unsafe fn($params, $crate::common::Workspace) = $body;
                // SAFETY: as for a launch, and `params` points to a value of that type.
                unsafe { body(*params.cast(), workspace) }
            },
        }
    }};
    (@name $operation:literal $($part:ident)*) => {
        concat!($operation $(, "__", stringify!($part))*)
    };
}

/// Defines an operation's `ENTRIES`, its `KERNELS`, and a private `find_kernel(dtype, variant)`.
#[macro_export]
macro_rules! entry_table {
    ($($group:expr),* $(,)?) => {
        /// The kernels with their bodies.
        pub const ENTRIES: $crate::common::EntryGroups = &[$($group),*];

        /// The kernels alone. Unlike [`ENTRIES`], using this compiles no body for the CPU.
        pub static KERNELS: [$crate::common::Kernel; $crate::common::count_entries(ENTRIES)] =
            $crate::common::list_kernels(ENTRIES);

        fn find_kernel(dtype: $crate::common::DType, variant: &[u8]) -> &'static $crate::common::Kernel {
            let found = KERNELS.iter().find(|it| it.dtype == dtype && it.variant == variant);
            found.unwrap_or_else(|| panic!("no kernel has dtype {dtype} and variant {variant:?}"))
        }
    };
}

/// Entry number `index`, counted through all groups.
const fn get_entry(mut groups: EntryGroups, mut index: usize) -> Option<&'static Entry> {
    while let [group, other_groups @ ..] = groups {
        let mut lists = *group;
        while let [entries, other_lists @ ..] = lists {
            if index < entries.len() {
                return Some(&entries[index]);
            }
            (index, lists) = (index - entries.len(), other_lists);
        }
        groups = other_groups;
    }
    None
}

/// The number of entries in all groups.
pub const fn count_entries(groups: EntryGroups) -> usize {
    let mut count = 0;
    while get_entry(groups, count).is_some() {
        count += 1;
    }
    count
}

/// The kernels of the first `N` entries.
pub const fn list_kernels<const N: usize>(groups: EntryGroups) -> [Kernel; N] {
    let (mut kernels, mut index) = ([get_entry(groups, 0).unwrap().kernel; N], 1);
    while index < N {
        kernels[index] = get_entry(groups, index).unwrap().kernel;
        index += 1;
    }
    kernels
}
