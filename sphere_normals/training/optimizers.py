"""The optimisers and the course of the learning rate."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from optax.contrib import MuonDimensionNumbers

from sphere_normals.training.config import TrainConfig

_HED_GAINS = {"stage4": 100.0, "side": 0.01, "fuse": 0.001}  # On the rate, by layer, as HED's authors set them.


def learning_rate(config: TrainConfig) -> optax.Schedule:
    """Up, level, and down: a level stretch can be extended without starting again."""

    def rate(step: Any) -> Any:
        rising = (step + 1) / max(config.warmup_steps, 1)
        falling = (config.steps - step) / max(min(config.decay_steps, config.steps), 1)
        drops = 0.1 ** (step // config.drop_every) if config.drop_every else 1
        return config.learning_rate * drops * jnp.minimum(jnp.minimum(rising, falling), 1)

    return rate


def _matrix_axes(path: tuple, leaf: jax.Array) -> MuonDimensionNumbers | None:
    """How Muon should read a parameter as a matrix. Biases and the like are left to Adam."""
    if path[-1].key != "kernel":
        return None
    inputs = 1 if path[-2].key in ("query", "key", "value") else leaf.ndim - 1
    return MuonDimensionNumbers(tuple(range(inputs)), tuple(range(inputs, leaf.ndim)))


def _hed_gain(path: tuple, update: jax.Array) -> jax.Array:
    name = jax.tree_util.keystr(path)
    return (
        update * next((gain for layer, gain in _HED_GAINS.items() if layer in name), 1) * (2 if "bias" in name else 1)
    )


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    rate = learning_rate(config)
    if config.optimizer == "muon":
        muon = optax.contrib.muon(
            rate,
            beta=0.9,
            weight_decay=config.weight_decay,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=lambda params: jax.tree.map_with_path(_matrix_axes, params),
        )
        return optax.chain(optax.clip_by_global_norm(1.0), muon)
    decay = optax.add_decayed_weights(config.weight_decay, lambda params: jax.tree.map(lambda x: x.ndim > 1, params))
    if config.optimizer == "rmsprop":
        return optax.chain(decay, optax.rmsprop(rate, decay=0.99, eps_in_sqrt=False, bias_correction=True))
    is_hed = getattr(config.network, "task", None) == "boundaries"
    gains = optax.stateless(lambda updates, _: jax.tree.map_with_path(_hed_gain, updates) if is_hed else updates)
    return optax.chain(decay, gains, optax.sgd(rate, momentum=0.9))
