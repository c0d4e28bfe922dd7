"""PyTorch. A plain eager call launches directly; any other goes through a custom operator."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from cuda_minmax import _native
from cuda_minmax._framework import Arguments, Array, DType, Framework
from cuda_minmax._operations import OPERATIONS
from cuda_minmax._shapes import Shape
from cuda_minmax._torch_gradients import GRADIENT_RULES

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def _needs_dispatcher(tensors: Sequence[Any]) -> bool:
    """Whether autograd, a tracer or a tensor subclass must see a call. An item may be `None`."""
    if (
        is_dynamo_compiling()
        or forward_ad._current_level >= 0
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
    ):
        return True
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in _PLAIN_TYPES
            or (tensor.requires_grad and torch.is_grad_enabled())
            # DLPack does not carry a lazy negation.
            or tensor.is_neg()
            or tensor.is_meta
        ):
            return True
    return False


def _get_promotion_priority(operand: Any) -> tuple[int, int, DType]:
    """Float over integer over bool; then a tensor with axes over a 0-d one over a number."""
    if isinstance(operand, torch.Tensor):
        dtype, rank = operand.dtype, 2 if operand.ndim else 1
    elif isinstance(operand, float):
        dtype, rank = torch.get_default_dtype(), 0
    else:
        dtype, rank = torch.bool if isinstance(operand, bool) else torch.int64, 0
    category = 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)
    return category, rank, dtype


class Torch(Framework):
    def get_namespace(self, array: Array) -> Any:
        return torch

    def is_array(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def allocate_outputs(self, name: str, shape: Shape, input: Array) -> list[Array]:
        if name == "clamp" and input.shape == tuple(shape):
            # It keeps the input's memory format.
            return [torch.empty_like(input)]
        # PyTorch parses separate sizes faster than a list of them.
        sizes: Sequence[object] = shape or [()]
        outputs = []
        for is_index in OPERATIONS[name].is_index:
            outputs.append(input.new_empty(*sizes, dtype=torch.int64 if is_index else None))
        return outputs

    def launch(self, name: str, outputs: Sequence[Array], arguments: Arguments) -> bool:
        is_written: bool = getattr(_native, name)(outputs, None, *arguments)
        return is_written

    def synchronize(self, array: Array) -> None:
        _native.synchronize(None, array)

    def compute(self, name: str, shape: Shape, arguments: Arguments) -> Sequence[Array]:
        tensors = arguments[: OPERATIONS[name].array_count]
        if not _needs_dispatcher(tensors):
            return Framework.compute(self, name, shape, arguments)
        for tensor in tensors:
            # A custom operator would silently drop the tangent.
            if tensor is not None and forward_ad.unpack_dual(tensor)[1] is not None:
                raise NotImplementedError(f"{name}() does not support forward-mode differentiation")
        results = getattr(torch.ops.cuda_minmax, name)(*arguments, shape)
        return results if isinstance(results, tuple) else [results]

    def compute_into(
        self, out: Sequence[Array], name: str, shape: Shape, arguments: Arguments
    ) -> Sequence[Array]:
        is_cast = name == "clamp" and self.is_array(out[0]) and out[0].dtype != arguments[0].dtype
        if is_cast or _needs_dispatcher((*arguments[: OPERATIONS[name].array_count], *out)):
            return self.copy_into(out, name, self.compute(name, shape, arguments))
        Framework.compute_into(self, out, name, shape, arguments)
        # Autograd must notice if it has saved one of these.
        torch.autograd.graph.increment_version(out)
        return out

    def prepare_out(
        self, out: Sequence[Array], name: str, shape: Shape, dtypes: Sequence[DType]
    ) -> None:
        for array in out:
            if self.is_array(array) and array.numel() == 0:
                array.resize_(shape)
        if name == "clamp" and self.is_array(out[0]) and torch.can_cast(dtypes[0], out[0].dtype):
            dtypes = [out[0].dtype]
        Framework.prepare_out(self, out, name, shape, dtypes)

    def promote(self, arrays: Sequence[Array], numbers: Sequence[float | None]) -> Arguments:
        input, min_array, max_array = arrays
        if min_array is None and max_array is None and input.dtype.is_floating_point:
            return (*arrays, *numbers)
        priorities = [_get_promotion_priority(it) for it in (*arrays, *numbers) if it is not None]
        highest = max([priority[:2] for priority in priorities])
        dtype = reduce(torch.promote_types, [it[2] for it in priorities if it[:2] == highest])
        converted = [input.to(dtype)]
        for bound in (min_array, max_array):
            if bound is not None and bound.ndim == 0 and bound.is_cpu:
                # A clone is pageable, so the driver has read it when the call returns.
                bound = bound.clone().to(input.device, non_blocking=True)
            converted.append(bound if bound is None else bound.to(dtype))
        return (*converted, *numbers)

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return array.movedim(source, destination).contiguous()

    def get_strides(self, array: Array) -> Sequence[int]:
        strides: Sequence[int] = array.stride()
        return strides

    def make_contiguous(self, array: Array) -> Array:
        return array.contiguous()

    def compute_prefix_sums(self, vector: Array) -> Array:
        return vector.cumsum(0)


FRAMEWORK = Torch()


def _run_operator(name: str, *arguments: Any) -> Any:
    outputs = Framework.compute(FRAMEWORK, name, arguments[-1], arguments[:-1])
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _infer_operator_outputs(name: str, *arguments: Any) -> Any:
    outputs = FRAMEWORK.allocate_outputs(name, arguments[-1], arguments[0])
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _register_operator(name: str) -> None:
    is_index, parameters, _ = OPERATIONS[name]
    results = ", ".join("Tensor" for _ in is_index)
    schema = f"(Tensor input, {parameters}, bool ignore_nan, SymInt[] shape) -> ({results})"
    operator = torch.library.custom_op(
        f"cuda_minmax::{name}", partial(_run_operator, name), mutates_args=(), schema=schema
    )
    operator.register_fake(partial(_infer_operator_outputs, name))
    if name in GRADIENT_RULES:
        save, differentiate = GRADIENT_RULES[name]
        operator.register_autograd(differentiate, setup_context=save)


for _name in OPERATIONS:
    _register_operator(_name)
