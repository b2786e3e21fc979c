"""The training loop."""

import time
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh

from sphere_normals.errors import InputError
from sphere_normals.io.progress import progress_bar
from sphere_normals.models.rgbd import initial_params
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.run_folder import RunFolder, settings_of
from sphere_normals.training.step import initial_state, make_step
from sphere_normals.training.stream import make_stream
from sphere_normals.weights import Leg, Weights, load_weights, save_weights

_DATA = "Rooms and depth cameras simulated by sphere-normals; no photograph, scan or third-party asset."


def _starting_weights(config: TrainConfig) -> Weights:
    if config.start_from is None:
        return Weights(initial_params(jax.random.key(config.seed), config.network), config.network)
    weights = load_weights(config.start_from)
    if weights.config != config.network:
        raise InputError(f"{config.start_from}: these weights are for another network, {weights.config}")
    return weights


def train(config: TrainConfig, run_dir: Path, cache_dir: Path | None = None) -> Path:
    """Trains on every device up to `config.steps`, resuming the run in `run_dir`. Returns the weights file."""
    mesh = Mesh(np.array(jax.devices()), ("data",))
    if config.batch_size % mesh.size:
        raise InputError(f"a batch of {config.batch_size} cannot be shared among {mesh.size} devices")
    start = _starting_weights(config)
    run = RunFolder(run_dir, config, start.legs)
    state = initial_state(config, start.params, mesh)
    if first := run.latest_step:
        print(f"resuming from step {first}", flush=True)
        state = run.restore(state)

    def export(steps: int) -> None:
        leg = Leg(_DATA, steps * config.batch_size, settings_of(config))
        save_weights(run.weights, Weights(state.params, config.network, (*run.earlier_legs, leg)))

    batch_at = make_stream(config, mesh, cache_dir or run_dir / "cache", sum(leg.examples for leg in run.earlier_legs))
    take_step = make_step(config, mesh)
    history, since, batch = [], time.monotonic(), None
    with progress_bar() as bar:
        task = bar.add_task("training", total=config.steps, completed=first)
        for step in range(first + 1, config.steps + 1):
            state, pending = take_step(state, batch or batch_at(step - 1))
            batch = batch_at(step) if step < config.steps else None  # While the devices work.
            figures = jax.device_get(pending)
            if not np.isfinite(figures["loss"] + figures["gradient_norm"]):
                raise FloatingPointError(f"step {step} is not finite; the last checkpoint is untouched")
            history.append(figures)
            bar.update(
                task, completed=step, description=f"error {np.mean([f['error_deg'] for f in history[-50:]]):.1f}°"
            )

            if step % config.save_every == 0 or step == config.steps:
                means = {name: round(float(np.mean([f[name] for f in history])), 5) for name in figures}
                pace = len(history) * config.batch_size / (time.monotonic() - since)
                run.save(step, state, means | {"examples_per_second": round(pace, 1)})
                export(step)
                bar.console.print(f"step {step}: error {means['error_deg']:.2f}°, {pace:.1f} examples a second")
                history, since = [], time.monotonic()
    export(run.latest_step)
    return run.weights
