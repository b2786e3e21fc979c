"""Rendering a labelled frame folder."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import jax
import numpy as np

from sphere_normals.captures.layouts.frame_folder import has_frame, write_frame
from sphere_normals.frames.example import Example
from sphere_normals.jobs.workers import each
from sphere_normals.outputs.folders import FolderKind, claimed
from sphere_normals.outputs.meta import describe_convention
from sphere_normals.synthetic.cameras.sensor import SENSOR_KINDS
from sphere_normals.synthetic.config import RENDERER_VERSION, RenderConfig, SensorKind
from sphere_normals.synthetic.dataset import labelled_frame, sensor_kind
from sphere_normals.synthetic.labels import CLASSES, boundaries
from sphere_normals.synthetic.render import room_key

_IMAGES: dict[str, Callable[[Example], np.ndarray]] = {
    "color": lambda frame: frame.color,
    "depth": lambda frame: frame.depth,
    "target_depth": lambda frame: frame.target_depth,
    "target_normals": lambda frame: frame.target_normals,
    "labels": lambda frame: frame.labels,
    "instances": lambda frame: frame.instances,
    "boundaries": lambda frame: np.asarray(boundaries(frame.instances)) * np.uint8(255),
}
_ROOMS = FolderKind("render", (*_IMAGES, "intrinsics", "intrinsics.txt"))


def render_folder(
    out: Path,
    count: int,
    config: RenderConfig,
    seed: int = 1,
    sensor: SensorKind | None = None,
    overwrite: bool = False,
) -> None:
    """Writes frames 0 to `count` - 1. Frames that an earlier call with the same settings finished are kept."""
    stems = [f"{index:06}" for index in range(count)]
    settings = asdict(config) | {"seed": seed, "sensor": sensor, "renderer": RENDERER_VERSION}
    with claimed(out, _ROOMS) as folder:
        if overwrite:
            folder.clear()
            sensors = {}
        else:
            folder.require_settings(settings, defaults=asdict(RenderConfig()) | {"renderer": 1})
            sensors = (folder.earlier or {}).get("sensors", {})
        keys = jax.vmap(lambda index: room_key(seed, index))(np.arange(count))
        kinds = jax.vmap(lambda key: sensor_kind(key, sensor))(keys).tolist()
        sensors |= {stem: SENSOR_KINDS[kind] for stem, kind in zip(stems, kinds, strict=True)}
        folder.write_record(
            {"convention": describe_convention(), "settings": settings, "classes": CLASSES, "sensors": sensors}
        )
        if missing := {index: stem for index, stem in enumerate(stems) if not has_frame(out, stem)}:
            _render_frames(out, missing, keys, config, sensor)


def _render_frames(
    out: Path, stems: dict[int, str], keys: jax.Array, config: RenderConfig, sensor: SensorKind | None
) -> None:
    compiled = labelled_frame.lower(keys[0], config, sensor).compile()

    def write(index: int) -> None:
        frame = jax.device_get(compiled(keys[index]))
        write_frame(out, stems[index], {name: make(frame) for name, make in _IMAGES.items()}, frame.camera)

    list(each(write, stems, "rendering"))
