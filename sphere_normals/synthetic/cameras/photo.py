"""The colour camera's faults."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from sphere_normals.synthetic.fields import blur, smooth_noise, warp
from sphere_normals.synthetic.luck import Luck

type Picture = UInt8[Array, "h w 3"]


def _as_bytes(channels: Float[Array, "3 h w"]) -> Picture:
    return jnp.moveaxis(jnp.round(255 * channels.clip(0, 1)), 0, -1).astype(jnp.uint8)


def photograph(key: PRNGKeyArray, color: Picture, misalignment: Float[Array, ""]) -> Picture:
    """The picture some pixels off the depth, blurred by lens and motion, with another exposure, tint and noise."""
    luck = Luck(key)
    height, width, _ = color.shape
    row, column = jnp.indices((height, width), jnp.float32)
    x, y = column / width - 0.5, row / height - 0.5
    shift_x, shift_y, zoom, roll = (misalignment * luck.normal() for _ in range(4))
    right, down = shift_x + x * zoom - y * roll, shift_y + y * zoom + x * roll
    channels = jax.vmap(lambda channel: warp(channel, right, down, order=1))(jnp.moveaxis(color, -1, 0) / 255)
    softness = 0.35 + max(height, width) / 640 * luck.share() ** 3
    shutter = 0.7 * luck.share()
    channels = blur(channels, softness + shutter * jnp.abs(shift_x), softness + shutter * jnp.abs(shift_y))

    grey = channels.mean(0)
    saturation = luck.between(0.6, 1.7)
    gamma = jnp.exp(0.22 + 0.2 * luck.normal())
    channels = jnp.maximum(grey + (channels - grey) * saturation, 0) ** gamma
    exposure = (
        0.05
        + 0.4 * jnp.log(gamma)
        + 0.17 * luck.normal()
        + 0.2 * luck.normal() * (x + y)
        - luck.between(0, 0.6) * (x * x + y * y)
    )
    channels *= jnp.exp(exposure + 0.05 * jax.random.normal(luck.key(), (3, 1, 1)))
    grain = smooth_noise(luck.key(), (height, width), luck.between(0.3, 0.9))
    return _as_bytes(channels + 0.025 * luck.share() ** 3 * grain)


def develop(key: PRNGKeyArray, color: Picture) -> Picture:
    """What a camera's processor and codec do: deeper blacks, sharpened edges, and a paler, smeared, blotchy tint."""
    luck = Luck(key)
    channels = jnp.moveaxis(color, -1, 0) / 255
    deepened = channels**2 / (channels + 0.5 * luck.share() ** 2 * channels.mean() + 1e-6)
    channels = deepened * channels.mean() / (deepened.mean() + 1e-6)

    grey = channels.mean(0)
    smear = luck.between(0, 1.2)
    tint = blur(channels - grey, smear, smear) * (1 - 0.6 * luck.share() ** 2)
    tint += 0.01 * luck.share() ** 3 * smooth_noise(luck.key(), tint.shape, luck.log_between(0.4, 2.4))
    sharpening = 1.5 * luck.share() ** 3
    halo = luck.between(0.6, 1.6)
    return _as_bytes(grey + sharpening * (grey - blur(grey, halo, halo)) + tint)
