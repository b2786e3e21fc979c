"""Each JAX primitive that our networks use, in ONNX operators. A rule takes the graph, the equation and its inputs."""

import math
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from onnx import helper

type Value = str | np.ndarray  # The name of a tensor in the graph, or a constant.
type Rule = Callable[..., Any]

_SAME = {
    "abs": "Abs", "add": "Add", "add_any": "Add", "and": "And", "copy": "Identity", "cos": "Cos", "div": "Div",
    "eq": "Equal", "erf": "Erf", "exp": "Exp", "floor": "Floor", "ge": "GreaterOrEqual", "gt": "Greater",
    "le": "LessOrEqual", "log": "Log", "logistic": "Sigmoid", "lt": "Less", "max": "Max", "min": "Min", "mul": "Mul",
    "neg": "Neg", "not": "Not", "or": "Or", "pow": "Pow", "sign": "Sign", "sin": "Sin", "sqrt": "Sqrt",
    "stop_gradient": "Identity", "sub": "Sub", "tanh": "Tanh",
}  # fmt: skip


def _ints(numbers: Iterable[int]) -> np.ndarray:
    return np.array(list(numbers), np.int64)


def _shape(equation: Any, operand: int | None = None) -> tuple[int, ...]:
    """Of an operand, or else of the result."""
    return (equation.outvars[0] if operand is None else equation.invars[operand]).aval.shape


def _cast(g: Any, x: Value, dtype: Any) -> str:
    return g("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _arranged(g: Any, x: Value, order: Iterable[int], shape: Iterable[int]) -> str:
    order = list(order)
    return g("Reshape", x if order == sorted(order) else g("Transpose", x, perm=order), _ints(shape))


def _reshape(g: Any, equation: Any, x: Value) -> str:
    return _arranged(
        g, x, equation.params.get("dimensions") or () if equation.primitive.name == "reshape" else (), _shape(equation)
    )


def _broadcast(g: Any, equation: Any, x: Value) -> str:
    sizes = dict(zip(equation.params["broadcast_dimensions"], _shape(equation, 0), strict=True))
    thin = tuple(sizes.get(axis, 1) for axis in range(len(_shape(equation))))
    x = g("Reshape", x, _ints(thin))
    return x if thin == _shape(equation) else g("Expand", x, _ints(_shape(equation)))


def _iota(g: Any, equation: Any) -> str:
    shape, axis = _shape(equation), equation.params["dimension"]
    line = np.arange(shape[axis], dtype=equation.params["dtype"]).reshape(-1, *[1] * (len(shape) - axis - 1))
    return g("Expand", line, _ints(shape))


def _slice(g: Any, equation: Any, x: Value) -> str:
    starts, ends, steps = (equation.params[key] for key in ("start_indices", "limit_indices", "strides"))
    return g("Slice", x, _ints(starts), _ints(ends), _ints(range(len(starts))), _ints(steps or [1] * len(starts)))


def _dynamic_slice(g: Any, equation: Any, x: Value, *starts: np.ndarray) -> str:
    """With constant starts."""
    return g("Slice", x, _ints(map(int, starts)), _ints(map(int, starts)) + _shape(equation))


def _reverse(g: Any, equation: Any, x: Value) -> str:
    axes = _ints(equation.params["dimensions"])
    return g("Slice", x, np.full_like(axes, -1), np.full_like(axes, -(2**31)), axes, np.full_like(axes, -1))


def _pad(g: Any, equation: Any, x: Value, fill: Value) -> str:
    """Negative padding cuts."""
    before, after, _ = np.array(equation.params["padding_config"], np.int64).T
    x = g("Slice", x, np.maximum(-before, 0), _shape(equation, 0) + np.minimum(after, 0))
    return g("Pad", x, np.maximum(np.concatenate([before, after]), 0), fill)


def _select(g: Any, equation: Any, which: Value, no: Value, yes: Value) -> str:
    dtype = equation.outvars[0].aval.dtype
    if dtype in (np.float32, np.int32):
        return g("Where", which, yes, no)
    return _cast(g, g("Where", which, _cast(g, yes, np.int32), _cast(g, no, np.int32)), dtype)


def _reduction(operator: str) -> Rule:
    def rule(g: Any, equation: Any, x: Value) -> str:
        axes, is_flag = _ints(equation.params["axes"]), equation.outvars[0].aval.dtype == bool
        reduced = g(operator, _cast(g, x, np.int32) if is_flag else x, axes, keepdims=0, noop_with_empty_axes=1)
        return _cast(g, reduced, bool) if is_flag else reduced

    return rule


def _pointwise_convolution(g: Any, features: Value, matrix: np.ndarray) -> str:
    """As a convolution, ONNX Runtime fuses it with its bias and keeps its neighbours' layout."""
    result = g("Conv", g("Transpose", features, perm=(0, 3, 1, 2)), matrix.T[..., None, None])
    return g("Transpose", result, perm=(0, 2, 3, 1))


def _dot(g: Any, equation: Any, *operands: Value) -> str:
    summed, batched = equation.params["dimension_numbers"]
    left, right = operands
    is_dense_layer = len(_shape(equation, 0)) == 4 and isinstance(right, np.ndarray) and right.ndim == 2
    if is_dense_layer and summed == ((3,), (0,)):
        return _pointwise_convolution(g, left, cast(np.ndarray, right))
    matrices = []
    for side, x in enumerate(operands):
        shape = _shape(equation, side)
        free = [axis for axis in range(len(shape)) if axis not in (*summed[side], *batched[side])]
        groups = [batched[side], free, summed[side]] if side == 0 else [batched[side], summed[side], free]
        groups = groups if batched[side] else groups[1:]
        sizes = (math.prod(shape[axis] for axis in group) for group in groups)
        matrices.append(_arranged(g, x, (axis for group in groups for axis in group), sizes))
    return g("Reshape", g("MatMul", *matrices), _ints(_shape(equation)))


def _convolution(g: Any, equation: Any, x: Value, kernel: Value) -> str:
    params = equation.params
    given, weights, made = params["dimension_numbers"]
    pads = np.array(params["padding"]).T.ravel().tolist()
    x, kernel = g("Transpose", x, perm=given), g("Transpose", kernel, perm=weights)
    result = g("Conv", x, kernel, pads=pads, strides=params["window_strides"], dilations=params["rhs_dilation"])
    return g("Transpose", result, perm=np.argsort(made).tolist())


def _gather(g: Any, equation: Any, x: Value, indices: Value) -> str:
    """For whole slices at indices within bounds, with any batch axes first."""
    numbers, shape = equation.params["dimension_numbers"], _shape(equation)
    indexed = {
        place: axis for place, axis in enumerate(numbers.start_index_map) if equation.params["slice_sizes"][axis] == 1
    }
    places = [*(axis for axis in range(len(shape)) if axis not in numbers.offset_dims), *numbers.offset_dims]
    if len(indexed) == 1 and not numbers.operand_batching_dims:
        ((place, axis),) = indexed.items()
        if places[: len(shape) - len(numbers.offset_dims)] == [axis]:  # A list of rows, each staying in its axis.
            return g("Gather", x, g("Gather", indices, np.int64(place), axis=-1), axis=axis)
    indices = g("Gather", indices, _ints(indexed), axis=-1)
    leading = (*numbers.operand_batching_dims, *indexed.values())
    order = [*leading, *(axis for axis in range(len(_shape(equation, 0))) if axis not in leading)]
    picked = g(
        "GatherND",
        g("Transpose", x, perm=order),
        _cast(g, indices, np.int64),
        batch_dims=len(numbers.operand_batching_dims),
    )
    return g("Transpose", g("Reshape", picked, _ints(shape[axis] for axis in places)), perm=np.argsort(places).tolist())


def _take_columns(g: Any, equation: Any, image: Value, columns: Value) -> str:
    """As rows, which are copied whole."""
    batch, height, width = _shape(equation, 0)
    turned = g("Transpose", g("Reshape", image, _ints([batch * height, width])), perm=(1, 0))
    return g("Reshape", g("Transpose", g("Gather", turned, columns, axis=0), perm=(1, 0)), _ints(_shape(equation)))


def _stack(g: Any, equation: Any, *arrays: Value) -> str:
    axis = equation.params["axis"]
    return g("Concat", *(g("Unsqueeze", x, _ints([axis])) for x in arrays), axis=axis)


def _unstack(g: Any, equation: Any, x: Value) -> list[str]:
    """ONNX Runtime picks along the last axis a number at a time, so that axis goes to the front first."""
    axis, rank = equation.params["axis"], len(_shape(equation, 0))
    if axis == rank - 1 and axis > 0:
        x = g("Transpose", x, perm=(axis, *range(axis)))
        axis = 0
    return [g("Gather", x, np.int64(index), axis=axis) for index in range(len(equation.outvars))]


def _power(g: Any, equation: Any, x: Value) -> str:
    exponent = equation.params["y"]
    return g("Mul", x, x) if exponent == 2 else g("Pow", x, np.float32(exponent))


RULES: dict[str, Rule] = {kind: lambda g, _, *x, name=name: g(name, *x) for kind, name in _SAME.items()} | {
    "argmin": lambda g, e, x: _cast(g, g("ArgMin", x, axis=e.params["axes"][0], keepdims=0), e.params["index_dtype"]),
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda g, e, *x: g("Concat", *x, axis=e.params["dimension"]),
    "conv_general_dilated": _convolution,
    "convert_element_type": lambda g, e, x: _cast(g, x, e.params["new_dtype"]),
    "cumsum": lambda g, e, x: g("CumSum", x, np.int64(e.params["axis"]), reverse=int(e.params["reverse"])),
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "integer_pow": _power,
    "iota": _iota,
    "ne": lambda g, _, *x: g("Not", g("Equal", *x)),
    "optimization_barrier": lambda g, _, *x: x,
    "pad": _pad,
    "reduce_max": _reduction("ReduceMax"),
    "reduce_min": _reduction("ReduceMin"),
    "reduce_or": _reduction("ReduceMax"),
    "reduce_sum": _reduction("ReduceSum"),
    "reshape": _reshape,
    "rev": _reverse,
    "rsqrt": lambda g, _, x: g("Reciprocal", g("Sqrt", x)),
    "select_n": _select,
    "slice": _slice,
    "split": lambda g, e, x: g.node("Split", [x, _ints(e.params["sizes"])], len(e.outvars), axis=e.params["axis"]),
    "square": lambda g, _, x: g("Mul", x, x),
    "squeeze": _reshape,
    "stack": _stack,
    "transpose": lambda g, e, x: g("Transpose", x, perm=e.params["permutation"]),
    "unstack": _unstack,
}

# Jitted functions, by their names, that run faster in another form than that of their primitives.
CALLS: dict[str, Rule] = {
    "relu": lambda g, _, x: g("Relu", x),  # It is fused into the convolution before it.
    "take_columns": _take_columns,
}
