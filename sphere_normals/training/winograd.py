"""3x3 convolutions with half the products: Winograd's F(4, 3) down the rows (Lavin and Gray 2016).

On one CPU core a block and its gradients then take 0.6 of the time. Prediction goes without: there the cores share each
convolution, which they do badly for smaller ones, and compiling takes longer.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.linen.module import InterceptorContext
from jaxtyping import Array, Float

from sphere_normals.compiling import stored
from sphere_normals.models.layers import LEAST_CONVOLVED_WIDTH, Features

_TILE = 4  # Rows of output that come of six rows of input.
# Rows and kernel are taken for polynomials, which are multiplied at 0, ±1, ±2 and infinity.
_FROM_ROWS = np.array([
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
])  # fmt: skip
_FROM_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_TO_ROWS = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def _mixed(matrix: Float[np.ndarray, "m n"], arrays: Sequence[Array]) -> list[Array]:
    """The matrix times a list of arrays, without the work of its zeros."""

    def combination(factors: list[float]) -> Array:
        terms = (factor * array for factor, array in zip(factors, arrays, strict=True) if factor)
        return functools.reduce(operator.add, terms)

    return stored([combination(factors) for factors in matrix.tolist()])


def convolve(x: Features, kernel: Float[Array, "3 3 c d"]) -> Float[Array, "b h w d"]:
    """With zeros past the border."""
    batch, height, width, channels = x.shape
    tiles = -(-height // _TILE)
    below = (tiles + 1) * _TILE - height - 1
    padded = stored(jnp.pad(x, ((0, 0), (1, below), (0, 0), (0, 0)))).reshape(batch, tiles + 1, _TILE, width, channels)
    rows = [padded[:, :-1, row] for row in range(_TILE)] + [padded[:, 1:, row] for row in range(2)]

    def along_rows(image: Features, taps: Float[Array, "3 c d"]) -> Array:
        return jax.lax.conv_general_dilated(image, taps[None], (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))

    products = map(along_rows, _mixed(_FROM_ROWS, rows), _mixed(_FROM_KERNEL, jnp.unstack(kernel)), strict=True)
    tiled = jnp.stack(_mixed(_TO_ROWS, stored(list(products))), 2)
    return tiled.reshape(batch, tiles * _TILE, width, -1)[:, :height]


def in_place_of_convolutions(method: Callable, arguments: tuple, options: dict, context: InterceptorContext) -> Any:
    """For `nn.intercept_methods`, where every `nn.Conv` is a plain 3x3 one. Narrow ones would gain nothing."""
    layer = context.module
    if isinstance(layer, nn.Conv) and context.method_name == "__call__" and layer.features >= LEAST_CONVOLVED_WIDTH:
        (x,) = arguments
        return convolve(x, layer.get_variable("params", "kernel")) + layer.get_variable("params", "bias")
    return method(*arguments, **options)
