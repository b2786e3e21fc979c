"""One frame of the data set: a rendering, and what a depth camera makes of it."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.frames.example import Example
from sphere_normals.synthetic.config import RenderConfig, SensorKind
from sphere_normals.synthetic.render import render
from sphere_normals.synthetic.sensor import SENSOR_KINDS, draw_sensor, measure


def sensor_kind(key: PRNGKeyArray, sensor: SensorKind | None) -> Array:
    """The index in `SENSOR_KINDS` of the given sensor, or else of the one that `labelled_frame` draws."""
    if sensor:
        return jnp.asarray(SENSOR_KINDS.index(sensor))
    return jax.random.randint(jax.random.fold_in(key, 3), (), 0, len(SENSOR_KINDS))


@jax.jit(static_argnames=("config", "sensor"))
def labelled_frame(key: PRNGKeyArray, config: RenderConfig, sensor: SensorKind | None = None) -> Example:
    """The colour image is left exactly on the labels' grid; training misaligns it afresh each time."""
    clean = render(key, config)
    traits = draw_sensor(jax.random.fold_in(key, 4), sensor_kind(key, sensor))
    depth = measure(jax.random.fold_in(key, 5), clean, traits, pixel=max(config.width, config.height) / 320)
    return clean.seen_as(clean.color, depth)
