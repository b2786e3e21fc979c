"""Batches of simulated or stored frames. One depends on the seed and the step alone, so runs resume exactly."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Int

from sphere_normals.data.sources import LabelledFrames
from sphere_normals.data.targets import CHECKED_FRAMES
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.models.config import ColorNetworkConfig
from sphere_normals.models.pipeline import working_factor
from sphere_normals.synthetic.cameras.observe import observe, photographed
from sphere_normals.synthetic.fields import pixel_size
from sphere_normals.synthetic.render import render, room_key
from sphere_normals.synthetic.rendering import Rendering
from sphere_normals.training.cache import RoomCache
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.crops import random_crop, shrink
from sphere_normals.training.step import SHARDED, from_hosts

_LOOK_AHEAD = 16  # Batches whose rooms are rendered together, which keeps every core busy.
_ROUND = 32  # Batches between two examples of one room, so that an optimiser's momentum has forgotten the first.
_CAMERAS = 100  # Folded into a room's key; past the numbers that the renderer folds in.
_HELD_OUT = 2**30  # Validation rooms are numbered from here.
_MAPPED_AT_ONCE = 32  # Examples on an accelerator, which bounds the memory whatever the batch.


class Batch(NamedTuple):
    parts: list[Example[jax.Array]]  # Each sharded over all devices.
    names: list[str]  # Of this process's examples.


class Streams(NamedTuple):
    training: Iterator[Batch]
    validation: Iterator[Batch] | None


def in_parts[Tree](local: Tree, config: TrainConfig, mesh: Mesh) -> list[Tree]:
    """An accelerator takes a batch whole. A CPU takes one example a device at a time, which stays in its caches."""
    count = config.batch_size // mesh.size if jax.default_backend() == "cpu" else 1
    return [from_hosts(jax.tree.map(lambda x, i=i: np.split(x, count)[i], local), mesh, SHARDED) for i in range(count)]


def _on_each_device(function: Callable, mesh: Mesh) -> Callable:
    width = None if jax.default_backend() == "cpu" else _MAPPED_AT_ONCE

    def mapped(arguments: object) -> object:
        return jax.lax.map(function, arguments, batch_size=width)

    return jax.jit(jax.shard_map(mapped, mesh=mesh, in_specs=SHARDED, out_specs=SHARDED, check_vma=False))


type Numbers = Int[np.ndarray, "examples"]
type Rooms = Callable[[Numbers], list[Rendering]]  # The rooms of this process's examples, in parts.


def _cached_rooms(
    config: TrainConfig, mesh: Mesh, cache: RoomCache, room_of: Callable[[int], int], ahead: int
) -> Rooms:
    def rooms(numbers: Numbers) -> list[Rendering]:
        if not all(room_of(number) in cache for number in numbers.tolist()):
            coming = (numbers + config.batch_size * np.arange(ahead)[:, None]).ravel()
            jax.block_until_ready(jax.live_arrays())  # A device must not wait in a collective while another renders.
            cache.prepare(list(map(room_of, coming.tolist())))
        loaded = [cache.load(room_of(number)) for number in numbers.tolist()]
        return in_parts(jax.tree.map(lambda *fields: np.stack(fields), *loaded), config, mesh)

    return rooms


def _fresh_rooms(config: TrainConfig, mesh: Mesh, render_each: Callable, seed: int, first: int, uses: int) -> Rooms:
    """Rendered on the devices. A round of `_ROUND` batches of rooms is gone through `uses` times."""
    kept: dict[int, list[Rendering]] = {}

    def rooms(numbers: Numbers) -> list[Rendering]:
        batch = (int(numbers[0]) - first) // config.batch_size
        lap = batch // _ROUND % uses
        numbers = numbers - lap * _ROUND * config.batch_size  # Those of the round's first lap.
        if lap == 0 or batch % _ROUND not in kept:  # A run may resume in a later lap.
            parts = list(map(render_each, in_parts((np.full_like(numbers, seed), numbers), config, mesh)))
            if uses == 1:
                return parts
            kept[batch % _ROUND] = parts
        return kept[batch % _ROUND]

    return rooms


def _example(config: TrainConfig, arguments: tuple[jax.Array, jax.Array, Rendering]) -> Example[jax.Array]:
    seed, number, clean = arguments
    crop_key, camera_key = jax.random.split(jax.random.fold_in(room_key(seed, number), _CAMERAS))
    if isinstance(config.network, ColorNetworkConfig):  # These networks learn which way is up.
        return photographed(camera_key, random_crop(crop_key, clean, *config.shape, turns=False))
    turns = config.crop > 0 and config.normal_loss != "paper"  # The paper's frames are upright.
    return observe(camera_key, random_crop(crop_key, clean, *config.shape, turns=turns), pixel_size(*clean.depth.shape))


def room_streams(config: TrainConfig, mesh: Mesh, cache_dir: Path, earlier: int, step: int) -> Streams:
    """From `step` on, after `earlier` examples of other legs. Validation is the same whatever the seed."""
    share = config.batch_size // jax.process_count()
    examples = _on_each_device(functools.partial(_example, config), mesh)
    render_each = _on_each_device(lambda room: render(room_key(*room), config.render), mesh)

    def batches(seed: int, first: int, rooms: Rooms) -> Iterator[Batch]:
        for start in itertools.count(first + jax.process_index() * share, config.batch_size):
            numbers = np.arange(start, start + share, dtype=np.int32)
            parts = zip(in_parts((np.full_like(numbers, seed), numbers), config, mesh), rooms(numbers), strict=True)
            names = [f"room example {number}" for number in numbers]
            yield Batch([examples((*identity, clean)) for identity, clean in parts], names)

    def drawn(number: int) -> int:
        return int(np.random.default_rng((config.seed, number)).integers(config.rooms))

    if jax.default_backend() == "cpu" and config.rooms > 0:
        rooms = _cached_rooms(config, mesh, RoomCache(cache_dir, config.render, config.seed), drawn, _LOOK_AHEAD)
        held_out = _cached_rooms(config, mesh, RoomCache(cache_dir, config.render, 0), int, 1)
    else:
        rooms = _fresh_rooms(config, mesh, render_each, config.seed, earlier, config.examples_a_room)
        held_out = _fresh_rooms(config, mesh, render_each, 0, _HELD_OUT, 1)
    return Streams(batches(config.seed, earlier + step * config.batch_size, rooms), batches(0, _HELD_OUT, held_out))


def check_frames(config: TrainConfig, frames: LabelledFrames) -> None:
    if frames.faults:
        raise InputError(f"{frames.faults[0]}; mend the folder, or let data_prep skip such frames")
    frames[0]  # If no frame can be read, this says why.
    wanted = {"normals": "target_normals", "segmentation": "labels", "boundaries": "instances"}[config.network.task]
    if not any(getattr(example, wanted).any() for example in frames.sample(CHECKED_FRAMES)):
        raise InputError(f"{frames.description}: no {wanted} to learn from")


def frame_stream(
    config: TrainConfig, mesh: Mesh, frames: LabelledFrames, seed: int | None, step: int = 0
) -> Iterator[Batch]:
    """Frames reach the network as they do in prediction: depth is pooled on the device, and colour alone is resized."""
    from sphere_normals.data.pipeline import Cut, batches  # Training on rooms needs no Grain.

    if isinstance(config.network, ColorNetworkConfig):
        pixels = config.network.working_pixels
        factor = 1
    else:
        pixels = frames[0].example.depth.size
        factor = working_factor(pixels, config.network)
    cut = Cut(pixels, factor * config.shape[0], factor * config.shape[1])
    pooled = _on_each_device(lambda example: shrink(example, factor), mesh) if factor > 1 else lambda part: part
    stream = batches(frames, cut, config.batch_size, seed, step, (jax.process_index(), jax.process_count()))
    return (Batch(list(map(pooled, in_parts(local, config, mesh))), names) for names, local in stream)
