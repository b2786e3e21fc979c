"""NYUv2's labelled frames."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from tyro.conf import Positional

from data_prep.builder import BuildOptions, FrameBuilder, Job
from sphere_normals.captures.calibration.stated import pinhole
from sphere_normals.data.labelled import FITTED_TO_INPUT, SUPPLIED, LabelledFrame, absent
from sphere_normals.data.targets import with_fitted_normals
from sphere_normals.errors import InputError
from sphere_normals.frames.example import Example
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.io.checks import check_size
from sphere_normals.io.conventions import from_convention, unit_or_zero
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import read_normals
from sphere_normals.io.names import tokens, words
from sphere_normals.io.units import depth_as_metres

_CAMERA = Camera(pinhole(518.8579, 519.4696, 325.5824, 253.7362).astype(np.float32), 640, 480)
_KEYS = ("images", "rawDepths", "depths", "labels", "instances")
_WHAT = "NYUv2's labelled MATLAB 7.3 file"

type Release = Callable[[int], np.ndarray]  # From a frame's index to the normals that others have published for it.


@dataclass(frozen=True)
class NyuV2Options(BuildOptions):
    """NYUv2's labelled frames: raw depth in, and the in-painted depth as the target."""

    source: Positional[Path]
    """nyu_depth_v2_labeled.mat, or its folder."""
    splits: Path | None = None
    """splits.mat. By default beside the source."""
    classes: Path | None = None
    """classMapping40.mat. By default beside the source."""
    normals: Path | None = None
    """A release of normals, instead of the toolbox's plane fit: a folder with NNNNNN_normal.png or .npy in it, or a
    MATLAB 7.3 file with masks.mat beside it."""
    convention: str = "dsine"
    """Of that release."""


def _open(path: Path) -> h5py.File:
    with reading(path, "a MATLAB 7.3 file"):
        return h5py.File(path)


def _stack(file: h5py.File, axes: int) -> h5py.Dataset:
    for entry in file.values():
        if isinstance(entry, h5py.Dataset) and entry.ndim == axes:
            return entry
    raise InputError(f"{file.filename}: holds no array of {axes} axes")


class NyuV2(FrameBuilder):
    Options = NyuV2Options

    def _beside(self, given: Path | None, name: str, *keys: str) -> list[np.ndarray] | None:
        """Arrays of integers from a small MATLAB file, which may be absent unless an option names it."""
        path = given or self._source.with_name(name)
        if not given and not path.exists():
            return None
        entries = read_document(path, name)
        if not all(isinstance(entries.get(key), np.ndarray) for key in keys):
            raise InputError(f"{path}: should hold {' and '.join(keys)}")
        return [np.ravel(entries[key]).astype(int) for key in keys]  # type: ignore[arg-type]

    def _release(self) -> Release:
        path = self.options.normals
        if not path.is_dir():
            normals = _stack(_open(path), 4)
            masks = _stack(_open(path.with_name("masks.mat")), 3)
            return lambda index: unit_or_zero(np.nan_to_num(normals[index].T * (masks[index].T > 0)[..., None]))
        files = [
            file
            for file in path.rglob("[!.]*")
            if file.suffix in (".png", ".npy") and words(file.stem) <= {"normal", "normals"}
        ]
        numbered = {token: file for file in files for token in tokens(file.stem)[:1] if isinstance(token, int)}
        first = 0 if 0 in numbered else 1
        return lambda index: read_normals(numbered.get(index + first, path / f"{index + first:06}_normal.png"))

    def _read(self, file: h5py.File, classes: np.ndarray | None, release: Release | None, index: int) -> LabelledFrame:
        """MATLAB's axes come out reversed."""
        with reading(self._source, f"{_WHAT}, at frame {index + 1}", IndexError):
            color, raw, filled, labels, instances = (np.ascontiguousarray(file[key][index].T) for key in _KEYS)
            things = np.where(
                labels > 0, 1 + np.unique(256 * labels.astype(int) + instances, return_inverse=True)[1], 0
            )
            labels = absent(dtype=np.uint8) if classes is None else classes[labels].astype(np.uint8)
            normals = from_convention(release(index), self.options.convention) if release else absent(3)
        camera = _CAMERA.for_shape(raw.shape)
        raw = depth_as_metres(raw)
        example = Example(color, raw, camera, depth_as_metres(filled), normals, labels, things)
        frame = LabelledFrame(f"{index + 1:04}", example, SUPPLIED)
        if release:
            return frame
        # The toolbox fits the in-painted depth, and trusts the result only where the sensor measured.
        frame = with_fitted_normals(frame)
        example = frame.example._replace(target_normals=frame.example.target_normals * (raw > 0)[..., None])
        confidence = np.asarray(frame.target_confidence) * (raw > 0)
        return LabelledFrame(frame.name, example, FITTED_TO_INPUT, confidence)

    def jobs(self) -> dict[str, list[Job]]:
        source = self.options.source
        self._source = source / "nyu_depth_v2_labeled.mat" if source.is_dir() else source
        file = _open(self._source)
        if missing := [key for key in _KEYS if key not in file]:
            raise InputError(f"{self._source}: not {_WHAT}; it lacks {', '.join(missing)}")
        count, width, height = file["depths"].shape
        check_size(self._source, Size(width, height))

        mapping = self._beside(self.options.classes, "classMapping40.mat", "mapClass")
        if not mapping:
            self.notes.append("there is no classMapping40.mat, so the frames have no classes")
        official = self._beside(self.options.splits, "splits.mat", "trainNdxs", "testNdxs")
        if not official:
            self.notes.append("there is no splits.mat, so all frames make one split")
        splits = dict(zip(("train", "test"), official, strict=True)) if official else {"unsplit": np.arange(count) + 1}
        if any(((numbers < 1) | (numbers > count)).any() for numbers in splits.values()):
            raise InputError(f"splits.mat numbers frames that {self._source} lacks; it has 1 to {count}")

        classes = np.concatenate([[0], mapping[0]]) if mapping else None
        read = functools.partial(self._read, file, classes, self._release() if self.options.normals else None)
        return {name: [functools.partial(read, int(n) - 1) for n in numbers] for name, numbers in splits.items()}
