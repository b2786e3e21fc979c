"""Batches of simulated RGB-D frames. A batch depends on the seed and the step alone, so runs resume exactly."""

from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding

from sphere_normals.example import Example
from sphere_normals.synthetic.render import Rendering, render, room_key
from sphere_normals.training.augment import observe, random_crop
from sphere_normals.training.cache import RoomCache
from sphere_normals.training.config import TrainConfig
from sphere_normals.training.step import SHARDED

_LOOK_AHEAD = 16  # Batches whose rooms are rendered together, which keeps every core busy.


def make_stream(
    config: TrainConfig, mesh: Mesh, cache_dir: Path, first_example: int = 0
) -> Callable[[int], list[Example]]:
    """A function from the step to its batch, in sharded parts.

    An accelerator takes the batch whole. A CPU takes one example a device at a time, which stays in its caches.
    """
    on_cpu = jax.default_backend() == "cpu"
    part_size = mesh.size if on_cpu else config.batch_size
    cache = RoomCache(cache_dir, config.render, config.seed) if on_cpu and config.rooms else None

    def example(number: jax.Array, clean: Rendering | None) -> Example:
        key = room_key(config.seed, number)
        if clean is None:
            clean = render(key, config.render)
        crop_key, camera_key = jax.random.split(jax.random.fold_in(key, 100))
        return observe(camera_key, random_crop(crop_key, clean, config.crop))

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=SHARDED, out_specs=SHARDED, check_vma=False)
    def examples(numbers: jax.Array, rooms: Rendering | None) -> Example:
        return jax.lax.map(lambda pair: example(*pair), (numbers, rooms), batch_size=None if on_cpu else 32)

    def room_of(number: int) -> int:
        return int(np.random.default_rng((config.seed, number)).integers(config.rooms))

    def part(numbers: np.ndarray) -> Example:
        rooms = cache and jax.tree.map(lambda *images: np.stack(images), *(cache.load(room_of(n)) for n in numbers))
        return examples(*jax.device_put((numbers, rooms), NamedSharding(mesh, SHARDED)))

    def batch(step: int) -> list[Example]:
        numbers = first_example + step * config.batch_size + np.arange(config.batch_size)
        if cache and not all(room_of(number) in cache for number in numbers.tolist()):
            cache.prepare([room_of(numbers[0] + ahead) for ahead in range(_LOOK_AHEAD * config.batch_size)])
        return [part(some) for some in numbers.reshape(-1, part_size)]

    return batch
