"""Finding the calibrations that lie beside a folder's frames."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sphere_normals.captures.calibration import colmap
from sphere_normals.captures.calibration.assigning import with_cameras
from sphere_normals.captures.calibration.extrinsics import EXTRINSIC_WORDS, find_extrinsics
from sphere_normals.captures.calibration.fields import fields_by_role, numbers
from sphere_normals.captures.calibration.forms import read_cameras
from sphere_normals.captures.calibration.lenses import lens_of
from sphere_normals.captures.calibration.named import BARE, stated_units
from sphere_normals.captures.calibration.stated import Calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import number_in, own_files
from sphere_normals.captures.posing import POSE_WORDS
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.io import documents
from sphere_normals.io.documents import branches, read_document
from sphere_normals.io.files import reading
from sphere_normals.io.names import files_in, role_of, visible, words

CALIBRATION_WORDS = {"intrinsic", "intrinsics", "intrins", "calib", "calibration"}
_CAMERA_WORDS = {"camera", "cameras", "cam"}
_MAYBE_WORDS = _CAMERA_WORDS | {"info", "meta", "metadata", "params", "mtx"}
_LENS_WORDS = {"dist", "distortion"}
_UNIT_WORDS = {"scale", "unit", "units"}
_LONE_K = re.compile(r"(?<![a-z0-9])k(?![a-z])", re.IGNORECASE)  # Not that of 4k.
_MOST_TRIED = 16  # Of the documents whose names say nothing.


def _says_calibration(path: Path) -> bool:
    named = words(path.stem) & CALIBRATION_WORDS or _LONE_K.search(path.stem)
    names_a_camera = words(path.stem) & _CAMERA_WORDS and role_of(path.stem)
    return bool(named or names_a_camera or path.suffix == ".pincam")


def _holds_calibrations(folder: Path) -> bool:
    """A folder such as meta/ may hold anything, so its first file decides."""
    named = words(folder.name)
    if named & (POSE_WORDS | EXTRINSIC_WORDS) or not named & (CALIBRATION_WORDS | _MAYBE_WORDS):
        return False
    return bool(named & CALIBRATION_WORDS) or any(map(_likely_cameras, _documents(folder)[:1]))


def may_be_calibration(path: Path) -> bool:
    telling = CALIBRATION_WORDS | EXTRINSIC_WORDS | _LENS_WORDS | _CAMERA_WORDS
    named = words(f"{path.parent.name} {path.stem}") & telling or _says_calibration(path)
    return bool(named) and path.suffix.lower() in (*documents.SUFFIXES, ".bin")


def _documents(folder: Path) -> list[Path]:
    return [path for path in files_in(folder, documents.SUFFIXES) if not words(path.stem) & POSE_WORDS]


def named_calibrations(folder: Path) -> list[Path]:
    """The folder's own files whose names say that they may hold a camera."""
    named = (path for path in _documents(folder) if _says_calibration(path) or words(path.stem) & _MAYBE_WORDS)
    return [path for path in named if not words(path.stem) & EXTRINSIC_WORDS or words(path.stem) & CALIBRATION_WORDS]


def _likely_cameras(path: Path) -> list[Calibration]:
    """Of a file that need not be a calibration, and may hold a pose."""
    with contextlib.suppress(InputError):
        return [camera for camera in read_cameras(path) if camera.looks_like_one]
    return []


def _clear_cameras(path: Path) -> list[Calibration]:
    """Of a file whose name says nothing, where bare numbers could be anything."""
    return [camera for camera in _likely_cameras(path) if camera.form != BARE]


def _own_calibrations(
    shots: Sequence[Shot], folder: Path, inner: list[list[Path]]
) -> tuple[dict[str, Path], set[Path]]:
    """A file for each frame, by stem; and all the files of that kind."""
    numbered = [path for path in named_calibrations(folder) if number_in(path.stem) is not None]
    for files in (*inner, numbered if len(numbered) > 1 else []):
        if own := own_files(shots, files):
            return own, set(files)
    stems = {shot.stem for shot in shots}
    namesakes = [path for path in _documents(folder) if path.stem in stems]
    if namesakes and _clear_cameras(namesakes[0]):
        return own_files(shots, namesakes), set(namesakes)
    return {}, set()


def _read_all(paths: Sequence[Path], folder: Path) -> tuple[list[Calibration], dict[Path, str]]:
    """The cameras, and why the other files gave none. A file that is named as a calibration must be one."""
    cameras = []
    unused = {}
    for path in paths:
        must_be_one = _says_calibration(path) or (path.parent != folder and words(path.parent.name) & CALIBRATION_WORDS)
        try:
            found = [camera for camera in read_cameras(path) if must_be_one or camera.looks_like_one]
        except InputError as fault:
            if must_be_one:
                raise
            found = []
            unused[path] = str(fault).removeprefix(f"{path}: ")
        cameras += found
    return cameras, unused


def _with_lens_beside(cameras: list[Calibration], files: Sequence[Path]) -> tuple[list[Calibration], dict[Path, str]]:
    """OpenCV's tutorial saves the coefficients in a file of their own."""
    lenses = [path for path in files if words(path.stem) & _LENS_WORDS]
    if len(lenses) != 1 or len(cameras) != 1 or cameras[0].rectifying_matters:
        return cameras, {}
    with reading(lenses[0], "lens distortion"):
        fields = fields_by_role(read_document(lenses[0], "lens distortion"))[None]
        lens = lens_of({"lens": np.array(numbers(fields, ""))} | fields)
    return [replace(cameras[0], distortion=lens.distortion, lens_fault=lens.fault)], {lenses[0]: "lens distortion"}


def _first_step(paths: Sequence[Path]) -> tuple[Path | None, Pose | None]:
    """From depth to colour, and the file that holds it."""
    offers = ((path, find_extrinsics(path)) for path in dict.fromkeys(paths))
    return next(((path, step) for path, step in offers if step is not None), (None, None))


def _with_shared_cameras(capture: Capture, folder: Path, inner: list[Path], taken: set[Path]) -> Capture:
    nearby = [path for path in (*_documents(folder), *inner) if path not in taken]
    steps = [path for path in nearby if words(path.stem) & EXTRINSIC_WORDS]
    offers = [path for path in named_calibrations(folder) if path not in taken]
    offers += [path for path in inner if path not in taken and not words(path.stem) & (EXTRINSIC_WORDS | _LENS_WORDS)]
    if (plain := folder / "intrinsics.txt") in offers:
        outranked = [path for path in offers if path != plain and "depth" not in words(path.stem)]
        offers = [path for path in offers if path not in outranked]
        capture = capture.adding(unused=dict.fromkeys(outranked, f"{plain.name} comes first"))
    cameras, unused = _read_all(offers, folder)
    if not cameras and not taken:
        frames = {path for shot in capture.shots for path in shot.files}
        unnamed = [path for path in nearby if path not in unused and path not in frames and path.suffix != ".npy"]
        cameras = [camera for path in unnamed[:_MOST_TRIED] for camera in _clear_cameras(path)]
    if not cameras:
        return capture.adding(unused=unused)

    cameras, used = _with_lens_beside(cameras, nearby)
    used |= {Path(camera.name): f"a camera, as {camera.form}" for camera in cameras}
    holders = [*steps, *(Path(camera.name) for camera in cameras)]
    holder, step = _first_step(holders) if any(camera.role == "depth" for camera in cameras) else (None, None)
    if holder:
        used.setdefault(holder, "the step from depth to colour")
    return capture.with_shots(with_cameras(capture.shots, cameras, step)).adding(used=used, unused=unused)


def _with_colmap_cameras(capture: Capture, model: colmap.Model) -> Capture:
    cameras = colmap.cameras_by_image(model)
    own = own_files(capture.shots, list(cameras))
    shots = [replace(shot, calibration=cameras[own[shot.stem]]) if shot.stem in own else shot for shot in capture.shots]
    note = f"COLMAP's poses have a scale of their own; if it is metres, pass --poses {model.images}"
    return capture.with_shots(shots).adding(used=dict.fromkeys(model, "COLMAP's cameras"), notes=[note])


def _says_unit(path: Path) -> bool:
    return "depth" in words(path.stem) and bool(words(path.stem) & _UNIT_WORDS)


def _unit_in(path: Path) -> float | None:
    with contextlib.suppress(ValueError):  # If it had to be a calibration, it has been refused as one.
        tree = read_document(path, "a depth unit")
        if _says_unit(path) and numbers(tree, ""):
            return stated_units({"scale": tree[""]})
        offers = (stated_units(fields_by_role(branch)[None]) for _, branch in branches(tree))
        return next(filter(None, offers), None)
    return None


def _with_stated_unit(capture: Capture, folder: Path) -> Capture:
    """From a file that need hold no camera, such as depth_scale.txt."""
    for path in (*filter(_says_unit, _documents(folder)), *named_calibrations(folder)[:_MOST_TRIED]):
        if units := _unit_in(path):
            shots = [replace(shot, units_per_metre=shot.units_per_metre or units) for shot in capture.shots]
            return capture.with_shots(shots).adding(used={path: capture.used.get(path, "the depth's unit")})
    return capture


def with_found_cameras(capture: Capture, folder: Path, options: ReadOptions) -> Capture:
    """Each frame's own file; else what the folder holds for all; else a COLMAP model's. And the depth's unit."""
    inner = [_documents(entry) for entry in visible(folder) if _holds_calibrations(entry)]
    own, taken = _own_calibrations(capture.shots, folder, inner)
    if options.intrinsics:
        unused = dict.fromkeys([*taken, *named_calibrations(folder)], "--intrinsics comes first")
        return _with_stated_unit(capture.adding(unused=unused), folder)

    capture = capture.with_shots(replace(shot, calibration=own.get(shot.stem)) for shot in capture.shots)
    if model := colmap.find_model(folder):
        taken |= set(model)
    capture = _with_shared_cameras(capture, folder, [path for files in inner for path in files], taken)
    if model and not any(shot.calibration for shot in capture.shots):
        capture = _with_colmap_cameras(capture, model)
    return _with_stated_unit(capture, folder)
