"""Blurs, warps and smooth random fields, whose widths may be traced values."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray


def _gaussians(size: int, sigma: ArrayLike) -> Float[Array, "size size"]:
    index = jnp.arange(size, dtype=jnp.float32)
    return jnp.exp(-0.5 * jnp.minimum(((index[:, None] - index) / (sigma + 1e-3)) ** 2, 60))


def blur(image: Float[Array, "... h w"], sigma_x: ArrayLike, sigma_y: ArrayLike) -> Float[Array, "... h w"]:
    down, across = _gaussians(image.shape[-2], sigma_y), _gaussians(image.shape[-1], sigma_x)
    blurred = jnp.matmul(down / down.sum(1, keepdims=True), image, precision="highest")
    return jnp.matmul(blurred, across / across.sum(0), precision="highest")


def smooth_noise(key: PRNGKeyArray, shape: tuple[int, ...], sigma: ArrayLike, aspect: ArrayLike = 1.0) -> Array:
    """Gaussian noise of variance 1, correlated over `sigma` pixels, and `aspect` times as far along rows."""
    down, across = _gaussians(shape[-2], sigma), _gaussians(shape[-1], jnp.multiply(sigma, aspect))
    down, across = down / jnp.linalg.norm(down, axis=1, keepdims=True), across / jnp.linalg.norm(across, axis=0)
    return down @ jax.random.normal(key, shape) @ across


def warp(image: Float[Array, "h w"], right: ArrayLike, down: ArrayLike, order: int) -> Float[Array, "h w"]:
    """At each pixel, the image's value at an offset: the nearest for order 0, bilinear for 1."""
    row, column = jnp.indices(image.shape, jnp.float32)
    return jax.scipy.ndimage.map_coordinates(image, [row + down, column + right], order, mode="nearest")
