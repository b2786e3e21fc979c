"""One optimiser step, with the batch sharded over a mesh and the parameters on every device."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import UInt8

from sphere_normals.compiling import FOR_TRAINING
from sphere_normals.frames.example import Example
from sphere_normals.inference.backbone import frozen_variables
from sphere_normals.models.layers import Params
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.optimizers import make_optimizer
from sphere_normals.training.tasks import Figures, StepReport, make_task

SHARDED, REPLICATED = PartitionSpec("data"), PartitionSpec()


class State(NamedTuple):
    params: Params
    optimizer: optax.OptState


def initial_state(config: TrainConfig, params: Params) -> State:
    """On the host."""
    return jax.device_get(State(params, jax.jit(make_optimizer(config).init)(params)))


def from_hosts[Tree](tree: Tree, mesh: Mesh, spec: PartitionSpec) -> Tree:
    """Global arrays from what each process holds: its own part if `SHARDED`, and the whole if `REPLICATED`."""
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(lambda leaf: jax.make_array_from_process_local_data(sharding, np.asarray(leaf)), tree)


def _mean[Tree](parts: Sequence[Tree]) -> Tree:
    """Over the parts of a batch, and over the devices."""
    return jax.lax.pmean(jax.tree.map(lambda *each: functools.reduce(jnp.add, each)[0] / len(each), *parts), "data")


class Trainer:
    """Takes a batch in equal parts, each sharded, and sums their gradients on each device.

    The loop over parts is Python's: inside an XLA loop, a convolution's gradient is ten times slower on a CPU.
    """

    def __init__(self, config: TrainConfig, mesh: Mesh) -> None:
        self._frozen = from_hosts(frozen_variables(config.network, config.backbone), mesh, REPLICATED)
        task = make_task(config)
        optimizer = make_optimizer(config)
        on_each_device = functools.partial(jax.shard_map, mesh=mesh, in_specs=(REPLICATED, SHARDED), check_vma=False)

        def differentiate(variables: tuple[Params, Params], part: Example[jax.Array]) -> tuple[Params, StepReport]:
            params, frozen = variables
            outcome = jax.grad(lambda params: task(params | frozen, part), has_aux=True)(params)
            return jax.tree.map(lambda value: value[None], outcome)

        def update(state: State, parts: list[tuple[Params, Figures]]) -> tuple[State, Figures]:
            gradients, figures = _mean(parts)
            updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
            norm = jnp.stack([optax.tree.norm(gradients), 1.0])
            return State(optax.apply_updates(state.params, updates), optimizer_state), figures | {"gradient_norm": norm}

        self._differentiate = jax.jit(on_each_device(differentiate, out_specs=SHARDED), compiler_options=FOR_TRAINING)
        self._update = jax.jit(on_each_device(update, out_specs=REPLICATED), donate_argnums=0)
        self._pool = jax.jit(jax.shard_map(_mean, mesh=mesh, in_specs=SHARDED, out_specs=REPLICATED))

    def step(self, state: State, batch: Sequence[Example[jax.Array]]) -> tuple[State, Figures]:
        parts = [self._differentiate((state.params, self._frozen), part) for part in batch]
        return self._update(state, [(gradients, report.figures) for gradients, report in parts])

    def score(
        self, params: Params, batch: Sequence[Example[jax.Array]]
    ) -> tuple[Figures, list[UInt8[np.ndarray, "h w 3"]]]:
        """The figures of a batch, and a picture of each part.

        The gradients are thrown away: on the few batches of a validation, that costs less than another compilation.
        """
        reports = [self._differentiate((params, self._frozen), part)[1] for part in batch]
        pictures = [np.asarray(report.picture.addressable_data(0))[0] for report in reports]
        return jax.device_get(self._pool([report.figures for report in reports])), pictures
