"""A training step beside the PyTorch twin's, with RMSprop in both, and the input pipeline on one core."""

import itertools
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import tyro

from benchmarks.timing import command, median_seconds
from sphere_normals.cli.runtime import start_jax
from sphere_normals.data.pipeline import Cut, batches
from sphere_normals.data.sources import open_frames
from sphere_normals.training.presets import PRESETS
from sphere_normals.training.start import starting_weights
from sphere_normals.training.step import REPLICATED, Trainer, from_hosts, initial_state
from sphere_normals.training.stream import frame_stream
from sphere_normals.weights import Weights

CONFIG = replace(PRESETS["fast"][1], optimizer="rmsprop", learning_rate=1e-6, start_from=Path("bundled"))


def _twin_seconds(weights: Weights, batch: Any, part: int, literal: bool = False, compiled: bool = False) -> float:
    import torch

    from benchmarks.peers.algorithm1 import batched_algorithm1
    from sphere_normals.torch_twin import rgbd_losses, to_torch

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

    return median_seconds(step, 5)


def _steps(data: Path, compiled: bool) -> None:
    mesh, weights = jax.sharding.Mesh(np.array(jax.devices()), ("data",)), starting_weights(CONFIG)
    parts = next(frame_stream(CONFIG, mesh, open_frames(data), seed=0)).parts
    parts = [part._replace(camera=replace(part.camera, distortion=None)) for part in parts]  # The twin has no lens.
    trainer, states = Trainer(CONFIG, mesh), [from_hosts(initial_state(CONFIG, weights.params), mesh, REPLICATED)]
    ours = median_seconds(lambda: states.append(jax.block_until_ready(trainer.step(states.pop(), parts))[0]))
    print(f"JAX: {1e3 * ours:.0f} ms a step of {CONFIG.batch_size} crops of {CONFIG.crop}")

    batch = jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)
    eager = {part: _twin_seconds(weights, batch, part) for part in (1, 2, 4, 8)}
    part = min(eager, key=eager.__getitem__)
    twins = {
        f"in parts of {part}": eager[part],
        "with the literal Algorithm 1": _twin_seconds(weights, batch, part, literal=True),
    }
    if compiled:
        twins["with torch.compile"] = _twin_seconds(weights, batch, part, compiled=True)
    for name, seconds in twins.items():
        print(f"twin, {name}: {1e3 * seconds:.0f} ms, {seconds / ours:.2f}x ours")


def _input(data: Path) -> None:
    """By processor time, which counts every thread."""
    stream = batches(open_frames(data), Cut(320 * 240, 240, 320), 8, seed=0)
    next(stream)
    processor, wall = time.process_time(), time.perf_counter()
    frames = sum(len(names) for names, _ in itertools.islice(stream, 150))
    rates = frames / (time.process_time() - processor), frames / (time.perf_counter() - wall)
    print(f"input: {rates[0]:.0f} labelled 320x240 frames a second a core; {rates[1]:.0f} on {os.cpu_count()} cores")


def main(compiled: bool = False) -> None:
    """`compiled` also tries torch.compile on the parts without loops, which takes minutes and a C++ compiler."""
    start_jax(CONFIG.batch_size)
    with tempfile.TemporaryDirectory() as scratch:
        command("synthetic", "--count", 32, "--out", data := Path(scratch, "data"), module="data_prep")
        _input(data)
        _steps(data, compiled)


if __name__ == "__main__":
    tyro.cli(main)
