"""Batches of simulated or stored frames. One depends on the seed and the step alone, so runs resume exactly."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from sphere_normals.data.sources import Frames
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.models.pipeline import working_factor
from sphere_normals.synthetic.render import Rendering, render, room_key
from sphere_normals.training.augment import observe, photographed, random_crop, shrink
from sphere_normals.training.cache import RoomCache
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.step import SHARDED, from_hosts

_LOOK_AHEAD = 16  # Batches whose rooms are rendered together, which keeps every core busy.
_HELD_OUT = 2**30  # Validation rooms are numbered from here.


class Batch(NamedTuple):
    parts: list[Example]  # Each sharded over all devices.
    names: list[str]  # Of this process's examples.


class Streams(NamedTuple):
    training: Iterator[Batch]
    validation: Iterator[Batch] | None


def in_parts(local: Any, config: TrainConfig, mesh: Mesh) -> list[Any]:
    """An accelerator takes a batch whole. A CPU takes one example a device at a time, which stays in its caches."""
    count = config.batch_size // mesh.size if jax.default_backend() == "cpu" else 1
    return [from_hosts(jax.tree.map(lambda x, i=i: np.split(x, count)[i], local), mesh, SHARDED) for i in range(count)]


def _on_each_device(function: Callable, mesh: Mesh) -> Callable:
    width = None if jax.default_backend() == "cpu" else 32

    def mapped(arguments: Any) -> Any:
        return jax.lax.map(function, arguments, batch_size=width)

    return jax.jit(jax.shard_map(mapped, mesh=mesh, in_specs=SHARDED, out_specs=SHARDED, check_vma=False))


def room_streams(config: TrainConfig, mesh: Mesh, cache_dir: Path, first_example: int) -> Streams:
    """Validation sees the same rooms and cameras whatever the seed."""
    cached = jax.default_backend() == "cpu" and config.rooms > 0
    share = config.batch_size // jax.process_count()

    def example(arguments: tuple[jax.Array, jax.Array, Rendering | None]) -> Example:
        seed, number, clean = arguments
        key = room_key(seed, number)
        clean = render(key, config.render) if clean is None else clean
        crop_key, camera_key = jax.random.split(jax.random.fold_in(key, 100))
        if isinstance(config.network, ColorNetworkConfig):  # These networks learn which way is up.
            return photographed(camera_key, random_crop(crop_key, clean, *config.shape, turns=False))
        turns = config.crop > 0 and config.normal_loss != "paper"  # The paper's frames are upright.
        return observe(camera_key, random_crop(crop_key, clean, *config.shape, turns=turns))

    examples = _on_each_device(example, mesh)

    def batches(seed: int, first: int, room_of: Callable[[int], int], ahead: int) -> Iterator[Batch]:
        cache = RoomCache(cache_dir, config.render, seed) if cached else None
        for start in itertools.count(first + jax.process_index() * share, config.batch_size):
            numbers, rooms = np.arange(start, start + share, dtype=np.int32), None
            if cache:
                if not all(room_of(number) in cache for number in numbers.tolist()):
                    coming = (numbers + config.batch_size * np.arange(ahead)[:, None]).ravel()
                    jax.block_until_ready(
                        jax.live_arrays()
                    )  # A device must not wait in a collective while another renders.
                    cache.prepare(list(map(room_of, coming.tolist())))
                rooms = jax.tree.map(lambda *x: np.stack(x), *(cache.load(room_of(n)) for n in numbers.tolist()))
            parts = in_parts((np.full_like(numbers, seed), numbers, rooms), config, mesh)
            yield Batch(list(map(examples, parts)), [f"room example {number}" for number in numbers])

    def drawn(number: int) -> int:
        return int(np.random.default_rng((config.seed, number)).integers(config.rooms))

    return Streams(batches(config.seed, first_example, drawn, _LOOK_AHEAD), batches(0, _HELD_OUT, int, 1))


def check_frames(config: TrainConfig, frames: Frames) -> None:
    if frames.faults:
        raise InputError(f"{frames.faults[0]}; mend the folder, or let data_prep skip such frames")
    frames[0]  # If no frame can be read, this says why.
    task = config.network.task if isinstance(config.network, ColorNetworkConfig) else "normals"
    wanted = {"normals": "target_normals", "segmentation": "labels", "boundaries": "instances"}[task]
    if not any(getattr(example, wanted).any() for example in frames.sample(16)):
        raise InputError(f"{frames.description}: no {wanted} to learn from")


def frame_stream(config: TrainConfig, mesh: Mesh, frames: Frames, seed: int | None, step: int = 0) -> Iterator[Batch]:
    """Frames reach the network as they do in prediction: depth is pooled on the device, and colour alone is resized."""
    from sphere_normals.data.pipeline import Cut, batches  # Training on rooms needs no Grain.

    first, factor, pixels = frames[0].example, 1, config.network.working_pixels
    if not isinstance(config.network, ColorNetworkConfig):
        factor, pixels = working_factor(first.depth.size, config.network), first.depth.size
    cut = Cut(pixels, factor * config.shape[0], factor * config.shape[1])
    pooled = _on_each_device(lambda example: shrink(example, factor), mesh) if factor > 1 else lambda part: part
    stream = batches(frames, cut, config.batch_size, seed, step, (jax.process_index(), jax.process_count()))
    return (Batch(list(map(pooled, in_parts(local, config, mesh))), names) for names, local in stream)
