"""The optimisers and the course of the learning rate."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from optax.contrib import MuonDimensionNumbers

from sphere_normals.training.config import TrainConfig

_HED_GAINS = {"stage4": 100.0, "side": 0.01, "fuse": 0.001}  # On the rate, by layer, as HED's authors set them.
_HED_BIAS_GAIN = 2  # Likewise.
_DROP = 0.1  # The factor on the rate at each drop.
_MOMENTUM = 0.9
_MUON_UPDATE_RMS = 0.2  # About that of Adam's updates, so that one rate serves the matrices and the rest.
_MOST_GRADIENT_NORM = 1.0  # So that one odd batch cannot fill the momentum.
_RMSPROP_DECAY = 0.99  # Torch's default.


def learning_rate(config: TrainConfig) -> Callable[[jax.Array | int], jax.Array]:
    """Up, level, and down: a level stretch can be extended without starting again."""

    def rate(step: jax.Array | int) -> jax.Array:
        rising = (step + 1) / max(config.warmup_steps, 1)
        falling = (config.steps - step) / max(min(config.decay_steps, config.steps), 1)
        drops = _DROP ** (step // config.drop_every) if config.drop_every else 1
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
    layer_gain = next((gain for layer, gain in _HED_GAINS.items() if layer in name), 1)
    return update * layer_gain * (_HED_BIAS_GAIN if "bias" in name else 1)


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    rate = learning_rate(config)
    if config.optimizer == "muon":
        muon = optax.contrib.muon(
            rate,
            beta=_MOMENTUM,
            weight_decay=config.weight_decay,
            consistent_rms=_MUON_UPDATE_RMS,
            muon_weight_dimension_numbers=lambda params: jax.tree.map_with_path(_matrix_axes, params),
        )
        return optax.chain(optax.clip_by_global_norm(_MOST_GRADIENT_NORM), muon)
    decay = optax.add_decayed_weights(config.weight_decay, lambda params: jax.tree.map(lambda x: x.ndim > 1, params))
    if config.optimizer == "rmsprop":
        return optax.chain(decay, optax.rmsprop(rate, decay=_RMSPROP_DECAY, eps_in_sqrt=False, bias_correction=True))
    is_hed = config.network.task == "boundaries"
    gains = optax.stateless(lambda updates, _: jax.tree.map_with_path(_hed_gain, updates) if is_hed else updates)
    return optax.chain(decay, gains, optax.sgd(rate, momentum=_MOMENTUM))
