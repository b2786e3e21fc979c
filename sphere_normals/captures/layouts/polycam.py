"""Polycam's raw data. Its corrected cameras and images, which are optimised and undistorted, come first."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sphere_normals.captures.capture import ARKIT_UP, Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.pairing import (
    pair_up,
)
from sphere_normals.captures.poses import (
    from_matrix,
    from_opengl,
)
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.images import images_in
from sphere_normals.io.names import files_in, visible


def _described(shot: Shot, record: Path | None, confidence: Path | None) -> Shot:
    if record is None:
        return Shot.broken(shot.stem, f"{shot.color}: has no camera of its name")
    try:
        entries: dict[str, Any] = read_document(record, "Polycam's camera")
        with reading(record, "Polycam's camera", KeyError, TypeError):
            pose = from_matrix([entries[f"t_{row}{column}"] for row in range(3) for column in range(4)])
    except InputError as fault:
        return Shot.broken(shot.stem, fault)
    return replace(
        shot, calibration=record, units_per_metre=1000, confidence=confidence, world_from_camera=from_opengl(pose)
    )


def read(path: Path, options: ReadOptions) -> Capture | None:
    folder = path if path.resolve().name == "keyframes" else path / "keyframes"
    is_corrected = all(visible(folder / f"corrected_{kind}") for kind in ("images", "cameras"))
    prefix = "corrected_" if is_corrected else ""
    images, cameras = (folder / f"{prefix}{kind}" for kind in ("images", "cameras"))
    if not ((folder / "depth").is_dir() and cameras.is_dir()):
        return None
    colors = images_in(images)
    kept = {color.stem for color in colors}  # Optimising drops some frames.
    depths = images_in(folder / "depth")
    capture = pair_up("Polycam", colors, [depth for depth in depths if depth.stem in kept or not is_corrected])
    records = {record.stem: record for record in files_in(cameras, (".json",))}
    levels = {level.stem: level for level in images_in(folder / "confidence")}
    shots = (
        shot if shot.is_broken else _described(shot, records.get(shot.stem), levels.get(shot.stem))
        for shot in capture.shots
    )
    raw = [folder / "images", folder / "cameras"] if is_corrected else []
    dropped = sum(depth.stem not in kept for depth in depths) if is_corrected else 0
    return replace(capture, shots=list(shots), up=ARKIT_UP).adding(
        notes=left_out(dropped, "that Polycam did not correct"),
        unused=dict.fromkeys(raw, "the corrected ones come first"),
    )
