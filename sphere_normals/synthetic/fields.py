"""Blurs, warps and smooth random fields, whose widths may be traced values."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt8

type Map = Float[Array, "h w"]


def pixel_size(height: int, width: int) -> float:
    """How many of a frame's pixels make one of a frame 320 wide, in which lengths in the picture are given."""
    return max(height, width) / 320


def _gaussians(size: int, sigma: ArrayLike) -> Float[Array, "size size"]:
    index = jnp.arange(size, dtype=jnp.float32)
    return jnp.exp(-0.5 * jnp.minimum(((index[:, None] - index) / (sigma + 1e-3)) ** 2, 60))


def blur(
    image: Float[Array, "... h w"], sigma_x: ArrayLike, sigma_y: ArrayLike, precision: str | None = None
) -> Float[Array, "... h w"]:
    """An accelerator's default precision is enough for colour. Depth needs the "highest"."""
    down, across = _gaussians(image.shape[-2], sigma_y), _gaussians(image.shape[-1], sigma_x)
    blurred = jnp.matmul(down / down.sum(1, keepdims=True), image, precision=precision)
    return jnp.matmul(blurred, across / across.sum(0), precision=precision)


def smooth_noise(key: PRNGKeyArray, shape: tuple[int, ...], sigma: ArrayLike, aspect: ArrayLike = 1.0) -> Array:
    """Gaussian noise of variance 1, correlated over `sigma` pixels, and `aspect` times as far along rows."""
    down, across = _gaussians(shape[-2], sigma), _gaussians(shape[-1], jnp.multiply(sigma, aspect))
    down = down / jnp.linalg.norm(down, axis=1, keepdims=True)
    across = across / jnp.linalg.norm(across, axis=0)
    return down @ jax.random.normal(key, shape) @ across


def warp(image: Float[Array, "h w"], right: ArrayLike, down: ArrayLike, order: int) -> Float[Array, "h w"]:
    """At each pixel, the image's value at an offset: the nearest for order 0, bilinear for 1."""
    row, column = jnp.indices(image.shape, jnp.float32)
    return jax.scipy.ndimage.map_coordinates(image, [row + down, column + right], order, mode="nearest")


def by_instance(key: PRNGKeyArray, instances: UInt8[Array, "h w"], count: int) -> Float[Array, "count h w"]:
    """Maps that hold one uniform number from 0 to 1 for each thing in the picture."""
    return jax.random.uniform(key, (count, 256))[:, instances]
