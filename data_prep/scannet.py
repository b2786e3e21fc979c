"""ScanNet, from .sens files or exported folders."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tyro.conf import Positional

from data_prep.builder import BuildOptions, FrameBuilder, Job
from data_prep.mesh_targets import find_mesh_targets, read_lists, with_mesh_targets
from sphere_normals.captures.calibration.stated import Calibration, pinhole
from sphere_normals.captures.opening import open_capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.shot import Shot
from sphere_normals.data.labelled import LabelledFrame, on_grid, read_labelled
from sphere_normals.errors import InputError, require_range
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.names import tokens, visible

_USUAL = Calibration("ScanNet's usual intrinsics", pinhole(577.87, 577.87, 319.5, 239.5), Size(640, 480))
_OPENING = ReadOptions(fov=58, ignore_poses=True)  # The view of `_USUAL`, so that an export without intrinsics opens.
type Wanted = Mapping[str, set[int] | None]  # Frame numbers by scene; None for the whole scene.


@dataclass(frozen=True)
class ScanNetOptions(BuildOptions):
    """ScanNet. Colour is brought to the depth's size."""

    source: Positional[Path]
    """A .sens file, an exported scene, or a folder of scenes."""
    lists: tuple[str, ...] = ()
    """SPLIT=FILE, whose lines are scenes or sceneNNNN_NN/depth/F.png. By default all frames make one split."""
    targets: Path | None = None
    """The scenes' render_normal and render_depth, or mesh_images, if they lie in another tree."""
    convention: str = "opengl"
    """Of the rendered normals."""
    every: int = 1
    """Of a whole scene, keep one frame in so many."""


def _number(stem: str) -> int:
    return next((token for token in tokens(stem) if isinstance(token, int)), -1)


def _scenes(source: Path) -> dict[str, Path]:
    """Each scene's export, or else its .sens file."""
    if source.suffix == ".sens" or (source / "depth").is_dir() or (source / "_info.txt").is_file():
        return {source.resolve().name.removesuffix(".sens"): source}
    inner = (entry for entry in visible(source) if entry.is_dir() or entry.suffix == ".sens")
    return {name: path for entry in inner for name, path in _scenes(entry).items()}


class ScanNet(FrameBuilder):
    name = "scannet"
    Options = ScanNetOptions

    def _read(self, scene: str, shot: Shot, target: Path | None) -> LabelledFrame:
        frame = read_labelled(
            replace(shot, calibration=shot.calibration or _USUAL, units_per_metre=shot.units_per_metre or 1000)
        )
        frame = LabelledFrame(
            f"{scene}/{_number(shot.stem)}", on_grid(frame.example, *Size.of(frame.example.depth.shape)), ""
        )
        return with_mesh_targets(frame, target, self.options.convention) if target else frame

    def _targets(self, scene: str, path: Path) -> dict[int, Path]:
        folders = [
            path if path.is_dir() else path.parent,
            *([self.options.targets / scene] if self.options.targets else []),
        ]
        return {_number(stem): first for stem, first in find_mesh_targets(folders).items()}

    def _frames(self, scenes: dict[str, Path], wanted: Wanted, rendered: bool) -> Iterator[Job]:
        """Scene by scene, since the index of all ScanNet would itself fill gigabytes."""
        for scene, numbers in wanted.items():
            try:
                if scene not in scenes:
                    raise InputError(f"{scene}: listed, but not in {self.options.source}")
                capture = open_capture(scenes[scene], options=_OPENING)
            except InputError as fault:
                self.skipped.append(str(fault))
                continue
            self.skipped += capture.faults
            if not capture.shots[0].calibration:
                self.notes.append(f"assumed for {scene}: {_USUAL.name}")
            shots = {_number(shot.stem): shot for shot in capture.shots}
            targets = self._targets(scene, scenes[scene])
            for number in sorted(targets or shots)[:: self.options.every] if numbers is None else sorted(numbers):
                if number in shots and (number in targets or not rendered):
                    yield functools.partial(self._read, scene, shots[number], targets.get(number))
                else:
                    self.skipped.append(f"{scene}/{number}: no such {'target' if number in shots else 'frame'}")

    def jobs(self) -> dict[str, Iterator[Job]]:
        require_range("--every", self.options.every, 1, 10**6)
        if not (scenes := _scenes(self.options.source)):
            raise InputError(f"{self.options.source}: no .sens file, and no exported scene")
        splits: dict[str, Wanted] = {} if self.options.lists else {"train": dict.fromkeys(scenes)}
        for split, lines in read_lists(self.options.lists).items():
            frames = defaultdict(set)
            for parts in (parts for parts in lines if len(parts) >= 3):
                frames[parts[-3]].add(_number(parts[-1]))
            splits[split] = frames | dict.fromkeys(parts[-1] for parts in lines if len(parts) < 3)
        rendered = bool(self.options.targets) or any(self._targets(*scene) for scene in scenes.items())
        return {split: self._frames(scenes, wanted, rendered) for split, wanted in splits.items()}
