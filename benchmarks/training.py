"""A training step beside the PyTorch twin's, with RMSprop in both, and the input pipeline on one core."""

import functools
import itertools
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.timing import Work, command, print_table, race
from sphere_normals.cli.runtime import start_jax
from sphere_normals.training.presets import PRESETS

CONFIG = replace(PRESETS["fast"][1], optimizer="rmsprop", learning_rate=1e-6, start_from=Path("bundled"))


def _ours(batch: Any) -> Work:
    start_jax(CONFIG.batch_size)
    import jax

    from sphere_normals.training.start import starting_weights
    from sphere_normals.training.step import REPLICATED, Trainer, from_hosts, initial_state
    from sphere_normals.training.stream import in_parts

    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("data",))
    trainer, parts = Trainer(CONFIG, mesh), in_parts(batch, CONFIG, mesh)
    states = [from_hosts(initial_state(CONFIG, starting_weights(CONFIG).params), mesh, REPLICATED)]
    return lambda: states.append(jax.block_until_ready(trainer.step(states.pop(), parts))[0])


def _twin(batch: Any, part: int = CONFIG.batch_size, literal: bool = False, compiled: bool = False) -> Work:
    import torch

    from benchmarks.peers.algorithm1 import batched_algorithm1
    from sphere_normals.torch_twin import rgbd_losses, to_torch
    from sphere_normals.training.start import starting_weights

    weights = starting_weights(CONFIG)
    twin = to_torch(weights, batched_algorithm1) if literal else to_torch(weights)
    optimizer = torch.optim.RMSprop(twin.parameters(), CONFIG.learning_rate, foreach=True)
    arrays = batch.color / np.float32(255), batch.depth, batch.camera.matrix, batch.target_depth, batch.target_normals
    parts = list(zip(*(torch.tensor(array).split(part) for array in arrays), strict=True))
    losses = torch.compile(rgbd_losses) if compiled else rgbd_losses
    if compiled:
        twin.color_encoder.compile()
        twin.decoders.compile()

    def step() -> None:
        optimizer.zero_grad()
        for color, depth, matrix, *targets in parts:
            (sum(losses(twin(color, depth, matrix), depth, *targets).values()) / len(parts)).backward()
        optimizer.step()

    return step


def _batches(data: Path, height: int, width: int) -> Any:
    from sphere_normals.data.pipeline import Cut, batches
    from sphere_normals.data.sources import open_frames

    return (batch for _, batch in batches(open_frames(data), Cut(320 * 240, height, width), CONFIG.batch_size, seed=0))


def _input(data: Path) -> None:
    """By processor time, which counts every thread."""
    stream = _batches(data, 240, 320)
    next(stream)
    processor, wall = time.process_time(), time.perf_counter()
    frames = sum(len(batch.depth) for batch in itertools.islice(stream, 150))
    rates = frames / (time.process_time() - processor), frames / (time.perf_counter() - wall)
    print(f"input: {rates[0]:.0f} labelled 320x240 frames a second a core; {rates[1]:.0f} on {os.cpu_count()} cores\n")


def main(compiled: bool = False, rounds: int = 7) -> None:
    """`compiled` also tries torch.compile on the parts without loops, which takes minutes and a C++ compiler."""
    start_jax(CONFIG.batch_size)  # The input pipeline runs as it does in training.
    with tempfile.TemporaryDirectory() as scratch:
        command("synthetic", "--count", 32, "--out", data := Path(scratch, "data"), module="data_prep")
        _input(data)
        batch = next(_batches(data, *CONFIG.shape))
    batch = batch._replace(camera=replace(batch.camera, distortion=None))  # The twin has no lens.
    twins: dict[str, dict] = {f"in parts of {part}": {"part": part} for part in (2, 4, 8)}
    twins["with the literal Algorithm 1"] = {"literal": True}
    twins |= {"with torch.compile": {"compiled": True}} if compiled else {}
    contenders = {f"Twin, {name}": functools.partial(_twin, batch, **options) for name, options in twins.items()}
    costs = race({"JAX": functools.partial(_ours, batch)} | contenders, rounds)
    rows = (
        (name, f"{1e3 * seconds:.0f} ms", f"{seconds / costs['JAX'].seconds:.2f}x", f"{megabytes / 1e3:.1f} GB")
        for name, (seconds, megabytes) in costs.items()
    )
    print_table([(f"{CONFIG.batch_size} crops of {CONFIG.crop}", "A step", "Ratio", "Peak"), *rows])


if __name__ == "__main__":
    tyro.cli(main)
