"""One optimiser step, with the batch sharded over a mesh and the parameters on every device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from optax.contrib import MuonDimensionNumbers

from sphere_normals.compiling import LEAN
from sphere_normals.example import Example
from sphere_normals.models.rgbd import RGBDNetwork
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.task import Figures, loss

SHARDED, REPLICATED = PartitionSpec("data"), PartitionSpec()


class State(NamedTuple):
    params: Any
    optimizer: optax.OptState


def learning_rate(config: TrainConfig) -> optax.Schedule:
    """Up, level, and down: a level stretch can be extended without starting again."""

    def rate(step: Any) -> Any:
        rising = (step + 1) / max(config.warmup_steps, 1)
        falling = (config.steps - step) / max(min(config.decay_steps, config.steps), 1)
        return config.learning_rate * jnp.minimum(jnp.minimum(rising, falling), 1)

    return rate


def _matrix_axes(path: tuple, leaf: jax.Array) -> MuonDimensionNumbers | None:
    """How Muon should read a parameter as a matrix. Biases and the like are left to Adam."""
    if path[-1].key != "kernel":
        return None
    inputs = 1 if path[-2].key in ("query", "key", "value") else leaf.ndim - 1
    return MuonDimensionNumbers(tuple(range(inputs)), tuple(range(inputs, leaf.ndim)))


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    muon = optax.contrib.muon(
        learning_rate(config),
        beta=0.9,
        weight_decay=config.weight_decay,
        consistent_rms=0.2,
        muon_weight_dimension_numbers=lambda params: jax.tree.map_with_path(_matrix_axes, params),
    )
    return optax.chain(optax.clip_by_global_norm(1.0), muon)


def initial_state(config: TrainConfig, params: Any, mesh: Mesh) -> State:
    return jax.device_put(State(params, make_optimizer(config).init(params)), NamedSharding(mesh, REPLICATED))


def make_step(config: TrainConfig, mesh: Mesh) -> Callable[[State, Sequence[Example]], tuple[State, Figures]]:
    """The step takes its batch in equal parts, each sharded, and sums their gradients on each device.

    The loop over parts is Python's: inside an XLA loop, a convolution's gradient is ten times slower on a CPU.
    """
    network, optimizer = RGBDNetwork(config.network), make_optimizer(config)
    on_each_device = functools.partial(jax.shard_map, mesh=mesh, in_specs=(REPLICATED, SHARDED), check_vma=False)

    @jax.jit(compiler_options=LEAN)
    @on_each_device(out_specs=SHARDED)
    def differentiate(params: Any, part: Example) -> tuple[Any, Figures]:
        return jax.tree.map(lambda value: value[None], jax.grad(loss, has_aux=True)(params, network, part))

    @jax.jit(donate_argnums=0)
    @on_each_device(out_specs=REPLICATED)
    def update(state: State, parts: list[tuple[Any, Figures]]) -> tuple[State, Figures]:
        mean = jax.tree.map(lambda *values: functools.reduce(jnp.add, values)[0] / len(values), *parts)
        gradients, figures = jax.lax.pmean(mean, "data")
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
        state = State(optax.apply_updates(state.params, updates), optimizer_state)
        return state, figures | {"gradient_norm": optax.tree.norm(gradients)}

    return lambda state, batch: update(state, [differentiate(state.params, part) for part in batch])
