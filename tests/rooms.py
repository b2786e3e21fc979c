"""Rendered rooms that several tests look at. One compiled renderer and one sensor serve them all."""

import functools

import jax

from sphere_normals.synthetic.cameras.depth import measure
from sphere_normals.synthetic.cameras.sensor import SENSOR_KINDS, draw_sensor
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.render import picture, room_key, stage

CONFIG = RenderConfig("training", 320, 240)
CLOSE_UP = RenderConfig("training", 320, 240, views=8, close_ups=1)
_OPTIMISED = {"xla_backend_optimization_level": 2}

staged = jax.jit(stage, static_argnums=1)
pictured = jax.jit(lambda key, scene, view: picture(key, scene, view, CONFIG), compiler_options=_OPTIMISED)


@functools.cache
def rendered(index, config=CONFIG):
    return jax.device_get(pictured(room_key(1, index), *staged(room_key(1, index), config)))


@jax.jit
def _sense(frame, kind, seed):
    return measure(jax.random.key(seed), frame, draw_sensor(jax.random.key(seed + 1000), kind), 1.0)


def sensed(frame, kind, seed):
    return jax.device_get(_sense(frame, SENSOR_KINDS.index(kind), seed))
