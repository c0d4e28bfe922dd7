"""Gradients of the custom operators. Ties and NaN are treated as in PyTorch's own."""

from collections.abc import Callable
from math import inf
from typing import Any, TypeAlias

import torch

from cuda_minmax._operations import OPERATIONS

Gradients: TypeAlias = tuple[Any, ...]


def _save_all(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    """Saves the tensors, and the other values apart from them."""
    values = (*inputs, *output) if isinstance(output, tuple) else (*inputs, output)
    ctx.constants = [None if isinstance(value, torch.Tensor) else value for value in values]
    ctx.save_for_backward(*[value if isinstance(value, torch.Tensor) else None for value in values])


def _load_saved(ctx: Any) -> list[Any]:
    pairs = zip(ctx.saved_tensors, ctx.constants, strict=True)
    return [constant if tensor is None else tensor for tensor, constant in pairs]


def _save_inputs(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    """Saves no output, so that the caller may modify it in place."""
    _save_all(ctx, inputs, ())


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    _save_all(ctx, (list(inputs[0].shape), inputs[2]), output[1])


def _save_scan_indices(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    _save_all(ctx, (inputs[1],), output[1])


def _save_nothing(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    pass


def _differentiate_extremes(ctx: Any, *gradients: torch.Tensor) -> Gradients:
    """Equal extremes share the gradient evenly."""
    input, axes, _, _, *extremes = _load_saved(ctx)
    shape = [1 if axis in axes else size for axis, size in enumerate(input.shape)]
    terms = []
    for extreme, gradient in zip(extremes, gradients, strict=True):
        is_extreme = input == extreme.reshape(shape)
        terms.append(gradient.reshape(shape) / is_extreme.sum(axes, keepdim=True) * is_extreme)
    return sum(terms[1:], terms[0]), None, None, None


def _differentiate_clamp(ctx: Any, gradient: torch.Tensor) -> Gradients:
    """An element that equals a bound keeps the gradient."""
    input, min_array, max_array, min_number, max_number, ignore_nan, _ = _load_saved(ctx)

    def make_bound(array: Any, number: float | None, default: float) -> Any:
        if array is not None:
            return array
        value = default if number is None else number
        return input.new_full((), value, dtype=torch.float64).to(input.dtype)

    lower, upper = make_bound(min_array, min_number, -inf), make_bound(max_array, max_number, inf)
    if ignore_nan:
        lower, upper = lower.masked_fill(lower.isnan(), -inf), upper.masked_fill(upper.isnan(), inf)
        input = torch.where(input.isnan(), torch.where(lower > -inf, -inf, inf).to(input), input)
    has_max = max_array is not None or max_number is not None
    masks = [
        (input >= lower) & (input <= upper),
        (input < lower) & (lower < upper) if has_max else input < lower,
        (input > upper) | (upper < lower),
    ]
    needs_gradient = ctx.needs_input_grad
    gradients = [gradient.where(it, 0) if needs_gradient[n] else None for n, it in enumerate(masks)]
    return *gradients, None, None, None, None


def _differentiate_topk(ctx: Any, gradient: torch.Tensor, _: torch.Tensor) -> Gradients:
    shape, axis, indices = _load_saved(ctx)
    if shape:
        indices, gradient = indices.movedim(-1, axis), gradient.movedim(-1, axis)
    return gradient.new_zeros(shape).scatter(axis, indices, gradient), None, None, None, None, None


def _differentiate_scan(ctx: Any, gradient: torch.Tensor, _: torch.Tensor) -> Gradients:
    axis, indices = _load_saved(ctx)
    return gradient.new_zeros(gradient.shape).scatter_add(axis, indices, gradient), None, None, None


def _refuse_filter_gradient(ctx: Any, gradient: torch.Tensor) -> Gradients:
    raise NotImplementedError("maximum_filter() and minimum_filter() have no gradient")


def _append_row(rows: torch.Tensor, value: float) -> torch.Tensor:
    return torch.cat([rows, rows.new_full((1, *rows.shape[1:]), value)])


def _expand_groups(groups: torch.Tensor, group_count: int, source: torch.Tensor) -> torch.Tensor:
    """The group of each element of `source`, from that of each row or element.

    One that is out of range becomes `group_count`, for which `_append_row` makes a row: PyTorch's
    `gather` would end the CUDA context with a device-side assertion.
    """
    groups = groups.long().where((groups >= 0) & (groups < group_count), group_count)
    return groups[(..., *[None] * (source.ndim - groups.ndim))].expand(source.shape)


def _gather_rows(rows: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    return _append_row(rows, 0).gather(0, groups)


def _add_matches(counts: torch.Tensor, groups: torch.Tensor, is_match: torch.Tensor) -> Any:
    return _append_row(counts.int(), 0).scatter_add(0, groups, is_match.int())[:-1]


def _differentiate_segments(ctx: Any, *gradients: torch.Tensor) -> Gradients:
    """Equal extremes share the gradient evenly, and so do NaNs."""
    data, offsets, axis, _, shape, *outputs = _load_saved(ctx)
    data = data.movedim(axis, 0)
    positions = torch.arange(data.shape[0], device=data.device)
    segments = torch.searchsorted(offsets.long(), positions, right=True) - 1
    segments = _expand_groups(segments, shape[0], data)
    terms = []
    for extreme, gradient in zip(outputs, gradients, strict=True):
        if extreme.is_floating_point():
            expected = _gather_rows(extreme, segments)
            is_extreme = (data == expected) | (data.isnan() & expected.isnan())
            counts = _add_matches(segments.new_zeros(shape), segments, is_extreme)
            terms.append(_gather_rows(gradient / counts.clamp(1), segments).where(is_extreme, 0))
    return sum(terms[1:], terms[0]).movedim(0, axis), None, None, None, None


def _differentiate_scatter(ctx: Any, gradient: torch.Tensor, *_: Any) -> Gradients:
    """Equal extremes share the gradient. As in PyTorch, even an excluded old value counts."""
    input, index, source, axis, include_self, _, shape, extreme = _load_saved(ctx)[:8]
    source = source.movedim(axis, 0)
    groups = _expand_groups(index, shape[0], source)
    is_old_extreme = input.movedim(axis, 0) == extreme
    is_extreme = source == _gather_rows(extreme, groups)
    share = gradient / _add_matches(is_old_extreme, groups, is_extreme)
    input_gradient = is_old_extreme * share
    if not include_self:
        input_gradient = _append_row(input_gradient, 0).scatter(0, groups, 0)[:-1]
    source_gradient = (is_extreme * _gather_rows(share, groups)).movedim(0, axis)
    return input_gradient.movedim(0, axis), None, source_gradient, None, None, None, None


# For each operator with a value output, what it saves and its backward function.
GRADIENT_RULES: dict[str, tuple[Callable[..., None], Callable[..., Gradients]]] = {
    "amax": (_save_all, _differentiate_extremes),
    "amin": (_save_all, _differentiate_extremes),
    "aminmax": (_save_all, _differentiate_extremes),
    "clamp": (_save_inputs, _differentiate_clamp),
    "topk": (_save_indices, _differentiate_topk),
    "cummax": (_save_scan_indices, _differentiate_scan),
    "cummin": (_save_scan_indices, _differentiate_scan),
    "maximum_filter": (_save_nothing, _refuse_filter_gradient),
    "minimum_filter": (_save_nothing, _refuse_filter_gradient),
    **{it: (_save_all, _differentiate_segments) for it in OPERATIONS if it.startswith("segment")},
    **{it: (_save_all, _differentiate_scatter) for it in OPERATIONS if it.startswith("scatter")},
}
