"""The colour camera's faults."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from sphere_normals.synthetic.fields import blur, smooth_noise, warp


def _as_bytes(channels: Float[Array, "3 h w"]) -> UInt8[Array, "h w 3"]:
    return jnp.moveaxis(jnp.round(255 * channels.clip(0, 1)), 0, -1).astype(jnp.uint8)


def photograph(
    key: PRNGKeyArray, color: UInt8[Array, "h w 3"], misalignment: Float[Array, ""]
) -> UInt8[Array, "h w 3"]:
    """The picture some pixels off the depth, blurred by lens and motion, with another exposure, tint and noise."""
    bell_key, dice_key, noise_key = jax.random.split(key, 3)
    bell, dice = jax.random.normal(bell_key, (10,)), jax.random.uniform(dice_key, (4,))
    height, width, _ = color.shape
    row, column = jnp.indices((height, width), jnp.float32)
    x, y = column / width - 0.5, row / height - 0.5
    right, down = bell[0] + x * bell[2] - y * bell[3], bell[1] + y * bell[2] + x * bell[3]
    channels = jnp.moveaxis(color, -1, 0) / 255
    channels = jax.vmap(lambda channel: warp(channel, misalignment * right, misalignment * down, order=1))(channels)
    motion = 0.5 * misalignment * jnp.abs(bell[:2]) * dice[0]
    channels = blur(channels, *(0.25 + 0.5 * dice[1] ** 2 + motion))

    grey = channels.mean(0)
    channels = jnp.maximum(grey + (channels - grey) * (0.5 + dice[2]), 0) ** jnp.exp(0.15 + 0.25 * bell[4])
    channels *= jnp.exp(0.15 + 0.25 * bell[5] + 0.05 * bell[6:9, None, None] + 0.2 * bell[9] * (x + y))
    channels += 0.02 * dice[3] ** 2 * jax.random.normal(noise_key, (height, width))
    return _as_bytes(channels)


def develop(key: PRNGKeyArray, color: UInt8[Array, "h w 3"]) -> UInt8[Array, "h w 3"]:
    """What a camera's processor and codec do: deeper blacks, sharpened edges, and a paler, smeared, blotchy tint."""
    dice_key, blotch_key = jax.random.split(key)
    toe, sharpening, halo, pallor, smear, blotches, size = jax.random.uniform(dice_key, (7,))
    channels = jnp.moveaxis(color, -1, 0) / 255
    deepened = channels**2 / (channels + 0.5 * toe**2 * channels.mean() + 1e-6)
    channels = deepened * channels.mean() / (deepened.mean() + 1e-6)

    grey = channels.mean(0)
    tint = blur(channels - grey, 1.2 * smear, 1.2 * smear) * (1 - 0.6 * pallor)
    tint += 0.01 * blotches**3 * smooth_noise(blotch_key, tint.shape, 0.4 * 6**size)
    return _as_bytes(grey + 1.5 * sharpening**3 * (grey - blur(grey, 0.6 + halo, 0.6 + halo)) + tint)
