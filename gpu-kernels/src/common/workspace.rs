//! Memory that the runtime lends to a plan's kernels.

use cuda_minmax::{global, select};

/// The second parameter of every kernel. The runtime supplies it, so no plan depends on it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Workspace {
    /// [`MAILBOX_CELLS`](Self::MAILBOX_CELLS) cells that are zero when a plan starts, and that its
    /// kernels leave zero. Null unless the plan asks for them.
    pub mailbox: *mut u64,
    /// As many uninitialised bytes as the plan asks for, aligned to 256.
    pub storage: *mut u8,
    /// In pinned host memory. Null unless the plan says that it reports errors.
    pub error_record: *mut ErrorRecord,
}

impl Workspace {
    /// The length of the mailbox: 2 MiB.
    pub const MAILBOX_CELLS: u64 = 1 << 18;

    /// Makes the queue return an error that names `position` and `value`. Of several reports, one is
    /// kept.
    ///
    /// # Safety
    ///
    /// The plan says that it reports errors.
    #[inline(always)]
    pub unsafe fn report(&self, kind: BadData, position: u64, value: u64, is_signed: bool) {
        let header = position << 8 | u64::from(is_signed) << 7 | kind as u64;
        // SAFETY: the record is 16 aligned bytes. One store keeps two reports from mixing.
        unsafe { global::store(self.error_record.cast(), [header, value]) };
    }
}

/// What a kernel found out of range in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BadData {
    /// A row length that is negative or exceeds its axis.
    RowLength = 1,
    /// A segment offset that lies outside its axis, or below the one before it.
    Offset,
    /// A scatter index that names no group.
    ScatterIndex,
}

/// What [`Workspace::report`] wrote; all zero if nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct ErrorRecord {
    header: u64,
    value: u64,
}

impl ErrorRecord {
    /// The kind, the position and the value, if there was a report.
    pub fn decode(self) -> Option<(BadData, u64, i128)> {
        let kinds = [BadData::RowLength, BadData::Offset, BadData::ScatterIndex];
        let kind = kinds.into_iter().find(|&it| it as u64 == self.header & 0x7f)?;
        let is_signed = self.header & 0x80 != 0;
        let value = if is_signed { self.value.cast_signed().into() } else { self.value.into() };
        Some((kind, self.header >> 8, value))
    }
}

/// Null, an address in global memory, or an offset into [`Workspace::storage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DeviceAddress(u64);

impl DeviceAddress {
    /// No address has this bit.
    const IN_WORKSPACE: u64 = 1 << 63;

    /// An address in global memory.
    pub const fn global(address: u64) -> Self {
        Self(address)
    }

    /// The byte at `offset` in the workspace's storage.
    pub const fn in_workspace(offset: u64) -> Self {
        Self(Self::IN_WORKSPACE | offset)
    }

    /// Whether it is the default value.
    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// Whether 16-byte vectors can start there. Null can.
    pub const fn is_vector_aligned(self) -> bool {
        self.0.is_multiple_of(16)
    }

    /// The address that many bytes further on.
    #[must_use]
    pub const fn add_bytes(self, bytes: u64) -> Self {
        Self(self.0 + bytes)
    }

    /// The pointer in this launch.
    #[inline(always)]
    pub fn resolve<T>(self, workspace: &Workspace) -> *mut T {
        let base = (workspace.storage.expose_provenance() as u64) ^ Self::IN_WORKSPACE;
        let base = select(self.0 & Self::IN_WORKSPACE != 0, base, 0);
        core::ptr::with_exposed_provenance_mut(base.wrapping_add(self.0) as usize)
    }
}
