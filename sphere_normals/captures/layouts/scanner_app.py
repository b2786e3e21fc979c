"""3D Scanner App, which keeps a picture for only some of its depth maps."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sphere_normals.captures.calibration.forms import choose_camera, read_cameras
from sphere_normals.captures.calibration.stated import ARKIT_SIZE
from sphere_normals.captures.capture import ARKIT_UP, Capture, left_out
from sphere_normals.captures.options import ReadOptions
from sphere_normals.captures.poses import (
    from_matrix,
    from_opengl,
)
from sphere_normals.captures.shot import Shot
from sphere_normals.errors import InputError
from sphere_normals.io.documents import read_document
from sphere_normals.io.files import reading
from sphere_normals.io.names import counting_order


def _shot(record: Path, color: Path, depth: Path, level: Path) -> Shot:
    try:
        entries: dict[str, Any] = read_document(record, "3D Scanner App's record")
        with reading(record, "3D Scanner App's record", TypeError):
            pose = from_matrix(entries["cameraPoseARFrame"]) if "cameraPoseARFrame" in entries else None
        camera = replace(choose_camera(read_cameras(record), "color"), usual_sizes=(ARKIT_SIZE,))
    except InputError as fault:
        return Shot.broken(record.stem, fault)
    confidence = level if level.exists() else None
    return Shot(record.stem, color, depth, camera, None, 1000, confidence, from_opengl(pose))


def read(folder: Path, options: ReadOptions) -> Capture | None:
    records = sorted(folder.glob("frame_*.json"), key=counting_order)
    if not records or not any(folder.glob("depth_*.png")):
        return None
    shots = []
    used = {}
    unused = dict[Path, str]()
    for record in records:
        number = record.stem.removeprefix("frame_")
        color = record.with_suffix(".jpg")
        depth = folder / f"depth_{number}.png"
        level = folder / f"conf_{number}.png"
        if color.exists() and depth.exists():
            shots.append(_shot(record, color, depth, level))
            used[record] = "3D Scanner App's camera and pose"
        else:
            unused |= dict.fromkeys((record, color, depth, level), "of a frame without colour or depth")
    notes = left_out(len(records) - len(shots), "without colour or depth")
    return Capture("3D Scanner App", shots, notes=notes, used=used, unused=unused, up=ARKIT_UP) if shots else None
