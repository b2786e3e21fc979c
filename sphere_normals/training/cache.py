"""Clean renderings kept on disk, since a CPU takes longer to render a room than to learn from it."""

import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy

from sphere_normals.geometry.camera import Camera
from sphere_normals.io.files import write_whole
from sphere_normals.synthetic.config import RENDERER_VERSION, RenderConfig
from sphere_normals.synthetic.render import render, room_key
from sphere_normals.synthetic.rendering import Rendering

_HALF_PRECISION = ("normals", "dropout", "phantom_depth")
_CHECK_BYTES = 4  # A file is a checksum, and then safetensors.


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)


class RoomCache:
    """Rooms by number, rendered on first use. Deleting its files costs time and changes no result."""

    def __init__(self, folder: Path, config: RenderConfig, seed: int) -> None:
        self.config = config
        self.seed = seed
        self.folder = folder / "-".join(map(str, (f"v{RENDERER_VERSION}", *vars(config).values(), seed)))
        self.folder.mkdir(parents=True, exist_ok=True)

    def _path(self, index: int) -> Path:
        return self.folder / f"{index}.room"

    def __contains__(self, index: int) -> bool:
        return self._path(index).exists()

    def _render(self, index: int) -> None:
        arrays = jax.device_get(render(room_key(self.seed, index), self.config))._asdict()
        arrays |= {name: arrays[name].astype(np.float16) for name in _HALF_PRECISION}
        content = safetensors.numpy.save(arrays | {"camera": arrays["camera"].matrix})
        write_whole(self._path(index), _checksum(content) + content)

    def prepare(self, indices: list[int]) -> None:
        """Renders those rooms that are missing, one to a core."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._render, {index for index in indices if index not in self}))

    def load(self, index: int) -> Rendering:
        """A file that is damaged, or has gone, is made again."""
        try:
            return self._read(index)
        except OSError, ValueError:
            self._render(index)
            return self._read(index)

    def _read(self, index: int) -> Rendering:
        content = self._path(index).read_bytes()
        if content[:_CHECK_BYTES] != _checksum(content[_CHECK_BYTES:]):
            raise ValueError(f"{self._path(index)} is damaged")
        arrays: dict = safetensors.numpy.load(content[_CHECK_BYTES:])
        arrays |= {name: arrays[name].astype(np.float32) for name in _HALF_PRECISION}
        arrays["camera"] = Camera(arrays["camera"], self.config.width, self.config.height)
        return Rendering(**arrays)
