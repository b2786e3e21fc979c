"""One frame of the data set: a rendering, and what a depth camera makes of it."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from sphere_normals.frames.example import Example
from sphere_normals.synthetic.cameras.depth import measure
from sphere_normals.synthetic.cameras.sensor import DEPTH_CAMERAS, SENSOR_KINDS, draw_sensor
from sphere_normals.synthetic.config import RenderConfig, SensorKind
from sphere_normals.synthetic.fields import pixel_size
from sphere_normals.synthetic.render import SENSOR, SENSOR_KIND, render


def sensor_kind(key: PRNGKeyArray, sensor: SensorKind | None) -> Array:
    """The index in `SENSOR_KINDS` of the given sensor, or else of the depth camera that `labelled_frame` draws."""
    if sensor:
        return jnp.asarray(SENSOR_KINDS.index(sensor))
    cameras = jnp.array([SENSOR_KINDS.index(kind) for kind in DEPTH_CAMERAS])
    return jax.random.choice(jax.random.fold_in(key, SENSOR_KIND), cameras)


@jax.jit(static_argnames=("config", "sensor"))
def labelled_frame(key: PRNGKeyArray, config: RenderConfig, sensor: SensorKind | None = None) -> Example[Array]:
    """The colour image is left exactly on the labels' grid; training misaligns it afresh each time."""
    clean = render(key, config)
    traits_key, faults_key = jax.random.split(jax.random.fold_in(key, SENSOR))
    traits = draw_sensor(traits_key, sensor_kind(key, sensor))
    return clean.seen_as(clean.color, measure(faults_key, clean, traits, pixel_size(config.height, config.width)))
