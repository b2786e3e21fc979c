"""Matterport3D's undistorted images."""

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tyro.conf import Positional

from data_prep.builder import BuildOptions, FrameBuilder, Job
from data_prep.mesh_targets import find_mesh_targets, read_lists, with_mesh_targets
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.shot import Shot
from sphere_normals.data.labelled import LabelledFrame, read_labelled
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in
from sphere_normals.io.names import files_in, visible

TEST_HOUSES = {
    "2t7WUuJeko7", "5ZKStnWn8Zo", "ARNzJeq3xxb", "RPmz2sHmrrY", "UwV83HsGsw3", "Vt2qJdWjCF2", "WYY7iVyf5p8",
    "YFuZgdQ5vWj", "YVUC4YcDtcY", "fzynW3qQPVF", "gYvKGZ5eRqb", "gxdoqLR6rwA", "jtcxE69GiFV", "pa4otMbVnkk",
    "q9vSo1VnCiC", "rqfALeAoiTq", "wc2JMjhGNzB", "yqstnuAEVhm",
}  # fmt: skip
_COLOR = "undistorted_color_images"
_DEPTH = "undistorted_depth_images"
_CAMERAS = "undistorted_camera_parameters"
_SIZE = Size(1280, 1024)
_UNITS_PER_METRE = 4000
_USUAL = Calibration("Matterport3D's usual intrinsics", pinhole(1075, 1075, 639.5, 511.5), _SIZE)


@dataclass(frozen=True)
class Matterport3DOptions(BuildOptions):
    """Matterport3D, with targets rendered from its meshes."""

    source: Positional[Path]
    """A house, or a folder of houses."""
    lists: tuple[str, ...] = ()
    """SPLIT=FILE, whose lines are houses or HOUSE/undistorted_color_images/NAME.jpg. By default the 18 test houses
    make the split named test, and the others train."""
    targets: Path | None = None
    """The houses' render_normal and render_depth, or mesh_images, if they lie in another tree."""
    convention: str = "opengl"
    """Of the rendered normals."""


def _houses(source: Path, nesting: int = 4) -> dict[str, Path]:
    if (source / _COLOR).is_dir():
        return {source.resolve().name: source}
    inner = (entry for entry in visible(source) if nesting and entry.is_dir())
    return {name: path for entry in inner for name, path in _houses(entry, nesting - 1).items()}


def _view(name: str, kind: str) -> str:
    """The stem of a view's colour (`i`) or depth (`d`) file."""
    return re.sub(r"_[id](\d_\d).*", rf"_{kind}\1", name)


def _cameras(house: Path) -> dict[str, np.ndarray]:
    """K by colour stem, as the house states it."""
    cameras = {}
    matrix = None
    for path in files_in(house / _CAMERAS, (".conf",)):
        with reading(path, "camera parameters", IndexError):
            for key, *values in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines())):
                if key == "intrinsics_matrix":
                    matrix = np.array(values, float).reshape(3, 3)
                elif key == "scan" and matrix is not None:
                    cameras[_view(values[1], "i")] = matrix
    return cameras


def _upright(stated: Calibration, example: Example) -> Camera:
    """The stated K counts from the image's bottom left corner, and ours from the centre of its top left pixel."""
    camera = stated.camera([Size.of(example.color.shape)])
    (fx, _, cx), (_, fy, cy), _ = stated.matrix
    matrix = pinhole(fx, fy, cx - 0.5, camera.height - cy - 0.5).astype(np.float32)
    return replace(camera, matrix=matrix).resized(example.camera.width, example.camera.height)


class Matterport3D(FrameBuilder):
    name = "matterport3d"
    Options = Matterport3DOptions

    def _read(
        self, house: Path, name: str, color: Path, matrix: np.ndarray | None, target: Path | None
    ) -> LabelledFrame:
        depth = house / _DEPTH / f"{_view(color.stem, 'd')}.png"
        stated = _USUAL if matrix is None else Calibration(str(house / _CAMERAS), matrix, usual_sizes=(_SIZE,))
        frame = read_labelled(Shot(name, color, depth, stated, units_per_metre=_UNITS_PER_METRE))
        if matrix is not None:
            frame = frame._replace(example=frame.example._replace(camera=_upright(stated, frame.example)))
        return with_mesh_targets(frame, target, self.options.convention) if target else frame

    def jobs(self) -> dict[str, list[Job]]:
        if not (houses := _houses(self.options.source)):
            raise InputError(f"{self.options.source}: no house with a folder {_COLOR}")
        extra = self.options.targets
        targets = {name: find_mesh_targets([path, *([extra / name] if extra else [])]) for name, path in houses.items()}
        rendered = bool(extra) or any(targets.values())
        frames: dict[str, dict[str, Job | None]] = {}
        for name, house in houses.items():
            cameras = _cameras(house)
            frames[name] = {}
            if not cameras:
                self.notes.append(f"assumed for {name}: {_USUAL.name}")
            for color in images_in(house / _COLOR):
                target = targets[name].get(_view(color.stem, "d"))
                job = functools.partial(
                    self._read, house, f"{name}/{color.stem}", color, cameras.get(color.stem), target
                )
                frames[name][color.stem] = job if target or not rendered else None

        lists = read_lists(self.options.lists) or {
            split: [[name] for name in houses if (name in TEST_HOUSES) == (split == "test")]
            for split in ("train", "test")
        }
        splits: dict[str, list[Job]] = {}
        for split, lines in lists.items():
            for parts in lines:
                name = parts[-3] if len(parts) >= 3 else parts[-1]
                found = frames.get(name, {})
                for stem in [_view(parts[-1], "i")] if len(parts) >= 3 else found or ["*"]:
                    if ready := found.get(stem):
                        splits.setdefault(split, []).append(ready)
                    else:
                        self.skipped.append(f"{name}/{stem}: no such {'target' if stem in found else 'frame'}")
        return splits
