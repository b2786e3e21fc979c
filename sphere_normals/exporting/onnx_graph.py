"""From a traced JAX function to an ONNX model, so that the export cannot drift from the code."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Literal
from onnx import helper, numpy_helper

from sphere_normals.cgsa import nearest_trusted_dense
from sphere_normals.exporting.onnx_rules import CALLS, RULES, Value

_OPSET = 18
_IR_VERSION = 8  # The oldest that has that opset, so that older runtimes open the file.
_FOLDED_SIZE = 2**14  # A constant that would grow past this is computed by the model, not stored in it.
_INNER = ("jaxpr", "call_jaxpr")  # Where calls keep what they call.


def _declared(name: str, aval: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(aval.dtype)), aval.shape)


def _with_more_axes(outside: Sequence[Any], inside: Sequence[Any]) -> int:
    """How many of a loop's variables have more axes than their counterparts in its body."""
    return sum(outer.aval.ndim > inner.ndim for outer, inner in zip(outside, inside, strict=True))


class Graph:
    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers  # Shared with inner graphs, so that no two tensors have one name.
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"c{next(self._numbers)}"))
        return self._constants[-1].name

    def node(self, operator: str, inputs: Sequence[Value], count: int, **attributes: Any) -> list[str]:
        outputs = [f"v{next(self._numbers)}" for _ in range(count)]
        self._nodes.append(helper.make_node(operator, list(map(self._name, inputs)), outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        return self.node(operator, inputs, 1, **attributes)[0]

    def translate(self, traced: Any, arguments: Sequence[Value]) -> list[Value]:
        jaxpr = getattr(traced, "jaxpr", traced)
        known: dict[Any, Value] = dict(
            zip(jaxpr.constvars, map(np.asarray, getattr(traced, "consts", ())), strict=True)
        )
        known |= dict(zip(jaxpr.invars, arguments, strict=True))

        def read(atom: Any) -> Value:
            return np.asarray(atom.val, getattr(atom.aval, "dtype", None)) if isinstance(atom, Literal) else known[atom]

        for equation in jaxpr.eqns:
            known |= dict(
                zip(equation.outvars, self._equation(equation, list(map(read, equation.invars))), strict=True)
            )
        return list(map(read, jaxpr.outvars))

    def _equation(self, equation: Any, inputs: list[Value]) -> Sequence[Value]:
        kind, params = equation.primitive.name, equation.params
        if params.get("name") == "nearest_trusted":  # Its loops save memory that so small a grid does not need.
            dense = jax.make_jaxpr(jax.vmap(nearest_trusted_dense))(*(given.aval for given in equation.invars))
            return self.translate(dense, inputs)
        if params.get("name") in CALLS:
            return [CALLS[params["name"]](self, equation, *inputs)]
        if kind == "scan":
            return self._scan(equation, inputs)
        if inner := [params[key] for key in _INNER if key in params]:
            return self.translate(inner[0], inputs)
        if not any(result.aval.size for result in equation.outvars):  # ONNX reads a size of 0 as "unchanged".
            return [np.zeros(result.aval.shape, result.aval.dtype) for result in equation.outvars]
        is_constant = not any(isinstance(x, str) for x in inputs)
        if is_constant and equation.outvars[0].aval.size <= max([_FOLDED_SIZE, *map(np.size, inputs)]):
            outputs = equation.primitive.bind(*inputs, **params)
        else:
            outputs = RULES[kind](self, equation, *inputs)
        return [
            x if isinstance(x, str) else np.asarray(x)
            for x in (outputs if equation.primitive.multiple_results else [outputs])
        ]

    def _scan(self, equation: Any, inputs: list[Value]) -> list[str]:
        """Constants come first, then the carry, then what is scanned, which has one more axis outside than inside."""
        body = equation.params["jaxpr"]
        scanned = _with_more_axes(equation.invars, body.in_avals)
        stacked = _with_more_axes(equation.outvars, body.out_avals)
        carried = len(equation.outvars) - stacked
        constants = len(inputs) - scanned - carried

        inner = Graph(self._numbers)
        names = [f"v{next(self._numbers)}" for _ in inputs[constants:]]
        results = inner.translate(body, [*inputs[:constants], *names])
        graph = inner.finish(dict(zip(names, body.in_avals[constants:], strict=True)), results, body.out_avals)

        backward = int(equation.params["reverse"])
        directions = {"scan_input_directions": [backward] * scanned}
        if stacked:
            directions["scan_output_directions"] = [backward] * stacked
        return self.node("Scan", inputs[constants:], len(results), body=graph, num_scan_inputs=scanned, **directions)

    def finish(
        self, inputs: dict[str, Any], results: Sequence[Value], avals: Sequence[Any], names: Sequence[str] = ()
    ) -> onnx.GraphProto:
        names = names or [f"v{next(self._numbers)}" for _ in results]
        for result, name in zip(results, names, strict=True):
            self._nodes.append(helper.make_node("Identity", [self._name(result)], [name]))
        declared = [_declared(*pair) for pair in inputs.items()], list(map(_declared, names, avals, strict=True))
        return helper.make_graph(self._nodes, "sphere-normals", *declared, self._constants)


def to_onnx(traced: Any, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
    """`traced` comes from `jax.make_jaxpr`. An output that has an input's name gets the prefix `completed_`."""
    graph = Graph(itertools.count())
    outputs = [f"completed_{name}" if name in inputs else name for name in outputs]
    results = graph.translate(traced, inputs)
    whole = graph.finish(dict(zip(inputs, traced.in_avals, strict=True)), results, traced.out_avals, outputs)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
