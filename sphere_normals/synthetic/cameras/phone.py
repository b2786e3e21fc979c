"""A phone's lidar: a few hundred to a few thousand dots, made dense with the help of the colour picture."""

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.geometry.filters import DOWN, RIGHT, Gates, gated_mean, shift
from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.fields import blur, smooth_noise
from sphere_normals.synthetic.luck import Luck

_LEAST_GATE = 0.12  # No edge in colour shuts a gate, so that every pixel is reached from some dot.


def spread_dots(key: PRNGKeyArray, exact: Float[Array, "h w"], color: Vec3, pixel: float) -> Float[Array, "h w"]:
    """Inverse depth from inverse depth. What lies between the dots is lost, and prints leave a trace."""
    luck = Luck(key)
    pitch = jnp.maximum(jnp.round(luck.log_between(2, 12) * pixel), 1)  # A pitch of 12 gives about 500 dots.
    row, column = jnp.indices(exact.shape, jnp.float32)
    stagger = luck.chance(0.5) * (row // pitch % 2) * (pitch // 2)
    is_dot = (row % pitch == pitch // 2) & ((column + stagger) % pitch == pitch // 2) & (exact > 0)
    dots = exact * (1 + luck.log_between(5e-4, 6e-3) * smooth_noise(luck.key(), exact.shape, 0.3))

    guide = Vec3(*blur(jnp.stack(color.parts), 0.6 * pixel, 0.6 * pixel))
    firmness = luck.log_between(1, 25)
    reach = pitch * luck.between(0.25, 0.7)

    def gate(axis: int) -> Array:
        contrast = (guide.map(lambda channel: shift(channel, 1, axis)) - guide).length()
        return jnp.exp(-1 / reach) * jnp.maximum(jnp.exp(-firmness * contrast), _LEAST_GATE)

    gates = Gates(gate(RIGHT), gate(DOWN))
    (spread,) = gated_mean([dots], is_dot + 1e-9, gates, gates)
    # A phone's own network, and its earlier frames, win back some of the relief.
    spread += (exact - spread) * luck.between(-0.6, 0.8).clip(0)
    softness = luck.log_between(0.5, 2) * pixel
    is_far = blur((exact == 0) * 1.0, softness, softness) > 0.5
    return jnp.where(is_far, 0, blur(spread, softness, softness, "highest"))
