"""Clean renderings kept on disk, since a CPU takes longer to render a room than to learn from it."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import load_file, save_file

from sphere_normals.geometry.camera import Camera
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.render import Rendering, render, room_key

_HALF_PRECISION = ("normals", "dropout")


class RoomCache:
    """Rooms by number, rendered on first use. Deleting its files costs time and changes no result."""

    def __init__(self, folder: Path, config: RenderConfig, seed: int) -> None:
        self.config, self.seed = config, seed
        self.folder = folder / "-".join(map(str, (*vars(config).values(), seed)))
        self.folder.mkdir(parents=True, exist_ok=True)

    def _path(self, index: int) -> Path:
        return self.folder / f"{index}.safetensors"

    def __contains__(self, index: int) -> bool:
        return self._path(index).exists()

    def _render(self, index: int) -> None:
        arrays = jax.device_get(render(room_key(self.seed, index), self.config))._asdict()
        arrays |= {name: arrays[name].astype(np.float16) for name in _HALF_PRECISION}
        partial = self._path(index).with_suffix(f".{os.getpid()}.partial")
        save_file(arrays | {"camera": arrays["camera"].matrix}, partial)
        partial.replace(self._path(index))

    def prepare(self, indices: list[int]) -> None:
        """Renders those rooms that are missing, one to a core."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._render, {index for index in indices if index not in self}))

    def load(self, index: int) -> Rendering:
        arrays: dict = load_file(self._path(index))
        arrays |= {name: arrays[name].astype(np.float32) for name in _HALF_PRECISION}
        arrays["camera"] = Camera(arrays["camera"], self.config.width, self.config.height)
        return Rendering(**arrays)
