//! Which elements of an array are compared with each other.

use cuda_minmax_kernels::common::StridedAxis;

use crate::Nan;
use crate::error::{Error, Result};
use crate::tensor::{DeviceSpan, Layout, coalesce_axes};

/// An array's layout and the axes to reduce. There is one result for each position in the other axes,
/// and results are dense and row-major.
///
/// An invalid shape is reported by the call that uses it.
///
/// ```
/// use cuda_minmax_host::{Nan, Reduction};
///
/// let per_channel = Reduction::axis(&[8, 224 * 224, 3], 1).nan(Nan::Ignore);
/// assert_eq!(per_channel.results(), Ok(24));
///
/// // Channels first: one result for each of the 3 channels.
/// let per_channel = Reduction::view(&[8, 3, 224, 224], &[150_528, 50_176, 224, 1], &[0, 2, 3]);
/// assert_eq!(per_channel.results(), Ok(3));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Reduction {
    view: Result<ReducedView>,
    pub(crate) nan: Nan,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct ReducedView {
    layout: Layout,
    /// The reduced axes, as the caller listed them.
    axes: Vec<usize>,
    /// Whether the caller gave strides, which an error should then name.
    has_explicit_strides: bool,
}

/// A [`Reduction`] of a buffer that holds it. Its axes are coalesced, and strides count elements.
pub struct ReductionInput {
    /// From the first element to the last.
    pub span: DeviceSpan,
    /// The other axes, in row-major order, with their strides in the input and in the results.
    pub kept_axes: Vec<StridedAxis<2>>,
    /// The reduced axes, in row-major order, with their strides in the input and in an index.
    pub reduced_axes: Vec<StridedAxis<2>>,
    /// The product of the kept axes. If it is 0, both lists are empty.
    pub output_count: u64,
    /// The product of the reduced axes.
    pub position_count: u64,
    /// As the caller gave it, for errors.
    pub shape: Vec<usize>,
}

impl Reduction {
    /// One result for `len` elements.
    pub fn all(len: usize) -> Self {
        Self::axis(&[len], 0)
    }

    /// One result for each row of a matrix.
    pub fn rows(rows: usize, columns: usize) -> Self {
        Self::axis(&[rows, columns], 1)
    }

    /// One result for each column of a matrix.
    pub fn columns(rows: usize, columns: usize) -> Self {
        Self::axis(&[rows, columns], 0)
    }

    /// Reduces axis number `axis` of a dense array with these dimensions.
    pub fn axis(dimensions: &[usize], axis: usize) -> Self {
        Self::new(Layout::dense(dimensions), &[axis], false)
    }

    /// As [`axis`](Self::axis), where the runs along the last dimension start `pitch` elements apart.
    pub fn padded(dimensions: &[usize], axis: usize, pitch: usize) -> Self {
        let layout = match dimensions.last() {
            Some(&row) if pitch < row => Err(Error::ShortPitch { pitch, row }),
            _ => Layout::padded(dimensions, pitch),
        };
        Self::new(layout, &[axis], false)
    }

    /// One result for `len` elements that lie `stride` apart. Indices count them, not memory.
    pub fn strided(len: usize, stride: usize) -> Self {
        let layout =
            if stride == 0 { Err(Error::ZeroStride) } else { Layout::new(&[len], vec![stride]) };
        Self::new(layout, &[0], false)
    }

    /// Reduces `axes`, in any order, of the view with this `shape` and these `strides` in elements.
    pub fn view(shape: &[usize], strides: &[usize], axes: &[usize]) -> Self {
        Self::new(Layout::new(shape, strides.into()), axes, true)
    }

    fn new(layout: Result<Layout>, axes: &[usize], has_explicit_strides: bool) -> Self {
        let view = layout.and_then(|layout| {
            let dimensions = layout.shape().len();
            for (count, &axis) in axes.iter().enumerate() {
                if axis >= dimensions {
                    return Err(Error::NoSuchAxis { axis, dimensions });
                }
                if axes[..count].contains(&axis) {
                    return Err(Error::DuplicateAxis { axis });
                }
            }
            Ok(ReducedView { layout, axes: axes.into(), has_explicit_strides })
        });
        Self { view, nan: Nan::default() }
    }

    /// Starts `offset` elements into the input.
    pub fn offset(mut self, offset: usize) -> Self {
        if let Ok(view) = &mut self.view {
            view.layout.offset = offset;
        }
        self
    }

    /// Sets what a NaN does.
    pub fn nan(self, nan: Nan) -> Self {
        Self { nan, ..self }
    }

    /// How many results there are.
    pub fn results(&self) -> Result<usize> {
        self.check_nonempty_axes()?;
        Ok(self.get_view()?.count_positions(false) as usize)
    }

    fn get_view(&self) -> Result<&ReducedView> {
        self.view.as_ref().map_err(Error::clone)
    }

    pub(crate) fn check_nonempty_axes(&self) -> Result<()> {
        match self.get_view()?.count_positions(true) {
            0 => Err(Error::EmptyAxis),
            _ => Ok(()),
        }
    }

    /// Checks that `buffer` holds the array. Returns its span, its layout and the reduced axes.
    pub(crate) fn locate_layout(
        &self,
        buffer: DeviceSpan,
    ) -> Result<(DeviceSpan, &Layout, &[usize])> {
        let view = self.get_view()?;
        let span = view.layout.locate(buffer, "the input").map_err(|error| match error {
            Error::ViewOutOfRange { what, needed, found, .. } if !view.has_explicit_strides => {
                Error::ShortBuffer { what, needed, found }
            }
            error => error,
        })?;
        Ok((span, &view.layout, &view.axes))
    }

    /// Checks that `buffer` holds the array, and that no reduced axis is empty.
    pub(crate) fn locate(&self, buffer: DeviceSpan) -> Result<ReductionInput> {
        self.check_nonempty_axes()?;
        let (view, span) = (self.get_view()?, self.locate_layout(buffer)?.0);
        let [kept_axes, reduced_axes] = [false, true].map(|is_reduced| match span.len {
            0 => Vec::new(),
            _ => view.list_axes(is_reduced),
        });
        let [output_count, position_count] =
            [false, true].map(|is_reduced| view.count_positions(is_reduced));
        Ok(ReductionInput {
            span,
            kept_axes,
            reduced_axes,
            output_count,
            position_count,
            shape: view.layout.shape().into(),
        })
    }
}

impl ReducedView {
    /// The sizes and strides of the reduced axes, or of the others.
    fn iter_axes(&self, is_reduced: bool) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        let (shape, strides) = (self.layout.shape(), self.layout.strides());
        let axes = (0..shape.len()).filter(move |&axis| self.axes.contains(&axis) == is_reduced);
        axes.map(|axis| (shape[axis] as u64, strides[axis] as u64))
    }

    fn count_positions(&self, is_reduced: bool) -> u64 {
        self.iter_axes(is_reduced).fold(1, |product, (size, _)| product.saturating_mul(size))
    }

    fn list_axes(&self, is_reduced: bool) -> Vec<StridedAxis<2>> {
        let axes = self.iter_axes(is_reduced).rev().scan(1, |next_stride, (size, stride)| {
            let dense_stride = std::mem::replace(next_stride, *next_stride * size);
            Some(StridedAxis { size, strides: [stride, dense_stride] })
        });
        coalesce_axes(axes.collect(), 1)
    }
}
