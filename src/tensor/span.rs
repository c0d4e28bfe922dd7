//! A buffer as plain values, and the checks that calls make on it.

use std::ops::Range;

use cuda_minmax_kernels::common::{DType, IndexInput, Span};

use crate::error::{Error, Result};

/// Elements in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceSpan {
    /// The address of the first.
    pub address: u64,
    /// How many there are.
    pub len: usize,
    /// Their type.
    pub dtype: DType,
}

impl DeviceSpan {
    /// Its addresses. They saturate rather than wrap.
    pub(crate) fn get_address_range(self) -> Range<u64> {
        self.address..self.address.saturating_add(self.len.saturating_mul(self.dtype.size()) as u64)
    }

    /// Its first `needed` elements. `what` names the argument in an error.
    pub(crate) fn check_length_and_alignment(
        self,
        what: &'static str,
        needed: usize,
    ) -> Result<Self> {
        if self.len < needed {
            return Err(Error::ShortBuffer { what, needed, found: self.len });
        }
        if needed != 0 && !self.address.is_multiple_of(self.dtype.component_size() as u64) {
            return Err(Error::Misaligned { what });
        }
        Ok(Self { len: needed, ..self })
    }

    /// Requires exactly `expected` aligned elements.
    pub(crate) fn check_exact_length(self, what: &'static str, expected: usize) -> Result<Self> {
        if self.len != expected {
            return Err(Error::LengthMismatch { what, expected, found: self.len });
        }
        self.check_length_and_alignment(what, expected)
    }

    pub(crate) fn check_dtype(self, what: &'static str, expected: DType) -> Result<Self> {
        if self.dtype != expected {
            return Err(Error::DTypeMismatch { what, expected, found: self.dtype });
        }
        Ok(self)
    }

    /// Refuses complex elements.
    pub(crate) fn check_real(self, what: &'static str) -> Result<Self> {
        if self.dtype.is_complex() {
            return Err(Error::UnsupportedDType { what, found: self.dtype });
        }
        Ok(self)
    }

    /// Its first `needed` elements, as lengths, offsets or indices for a kernel.
    pub(crate) fn to_index_input(self, what: &'static str, needed: usize) -> Result<IndexInput> {
        let dtype = self.dtype;
        if ![DType::U32, DType::I32, DType::U64, DType::I64].contains(&dtype) {
            return Err(Error::UnsupportedDType { what, found: dtype });
        }
        Ok(IndexInput {
            address: self.check_length_and_alignment(what, needed)?.as_pointer(),
            is_wide: (dtype.size() == 8).into(),
            is_signed: dtype.is_signed().into(),
        })
    }

    /// Its elements from `offset` on, which is at most its length.
    pub(crate) fn skip(self, offset: usize) -> Self {
        let address = self.address + (offset * self.dtype.size()) as u64;
        Self { address, len: self.len - offset, ..self }
    }

    /// Its first element, for a kernel's parameter.
    pub(crate) fn as_pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// Its bytes, for a kernel's parameter.
    pub(crate) fn to_kernel_span(self) -> Span {
        Span { start: self.as_pointer(), end: self.skip(self.len).as_pointer() }
    }
}
