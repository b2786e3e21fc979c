"""Random weights that need no compilation, and in which no layer is switched off."""

from dataclasses import replace

import jax
import numpy as np

from sphere_normals.inference.weights import Weights
from sphere_normals.models.initial import initial_params
from sphere_normals.training.presets import PRESETS


def random_weights(preset, gain=1.0, **changes):
    config, random = replace(PRESETS[preset][1].network, **changes), np.random.default_rng(0)

    def draw(leaf):
        deviation = gain * np.prod(leaf.shape[:-1]) ** -0.5 if leaf.ndim > 1 else 0.1
        return deviation * random.standard_normal(leaf.shape, np.float32)

    shapes = jax.eval_shape(lambda: initial_params(jax.random.key(0), config))
    return Weights(jax.tree.map(lambda leaf: draw(leaf).astype(np.float32), shapes), config)
