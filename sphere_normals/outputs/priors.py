"""Priors for dn-splatter and MonoSDF: each frame's files, and those of the whole scene.

Both tools pair files by their sorted order, and are given pinhole views.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.layouts.nerfstudio import PIXEL_CENTRE
from sphere_normals.captures.poses import FLIP_Y_AND_Z
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.io.files import encode_json
from sphere_normals.io.images import read_color, read_depth, read_normals
from sphere_normals.io.units import depth_as_metres
from sphere_normals.outputs.pinhole import PinholeView
from sphere_normals.outputs.surfaces import encode_points

# dn-splatter sorts its images as text and its normals as numbers. With the number first, both orders are the capture's.
DN_IMAGE = "images/{number:06}_{flat}.png"
DN_DEPTH = "depth/{number:06}_{flat}.png"
DN_NORMALS = "normals_from_pretrain/{number:06}_{flat}.png"
_SEED_CLOUD = "seed_points.ply"
_SEED_POINTS = 200_000  # Each starts a Gaussian. In a room they lie about 2 cm apart.
_SEED_VIEWS = 256  # More would see little that is new, and each must be read again.
# MonoSDF's loss takes 50 * depth + 0.5 and is not normalised, so its weights suit priors of this scale only.
_MONOSDF_UNITS_PER_METRE = 0.01


class PosedView(NamedTuple):
    """A frame whose priors are written."""

    number: int
    flat: str  # Its stem, without slashes.
    camera: Camera  # A pinhole.
    world_from_camera: Pose
    reach: float  # Metres from the camera, within which lies nearly all that it sees.

    def file(self, pattern: str) -> str:
        return pattern.format(number=self.number, flat=self.flat)


def monosdf_normals(view: PinholeView) -> Float[np.ndarray, "3 h w"]:
    return np.ascontiguousarray(np.moveaxis(view.normals + 1, -1, 0) / 2)


def monosdf_depth(view: PinholeView) -> Float[np.ndarray, "h w"]:
    return view.depth * np.float32(_MONOSDF_UNITS_PER_METRE)


def _nerfstudio_frame(view: PosedView) -> dict[str, Any]:
    (fx, _, cx), (_, fy, cy), _ = view.camera.matrix.tolist()
    return {
        "file_path": view.file(DN_IMAGE),
        "depth_file_path": view.file(DN_DEPTH),
        "fl_x": fx,
        "fl_y": fy,
        "cx": cx + PIXEL_CENTRE,
        "cy": cy + PIXEL_CENTRE,
        "w": view.camera.width,
        "h": view.camera.height,
        "transform_matrix": (view.world_from_camera @ FLIP_Y_AND_Z).tolist(),
    }


def _seeds(folder: Path, view: PosedView, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, normals and colours of random pixels, from the files, since a run that goes on has nothing else."""
    depth = depth_as_metres(read_depth(folder / view.file(DN_DEPTH)))
    known = np.flatnonzero(depth)
    chosen = np.random.default_rng(view.number).choice(known, min(count, len(known)), replace=False)
    row, column = np.divmod(chosen, depth.shape[1])
    rays = np.column_stack([column, row, np.ones_like(row)]) @ np.linalg.inv(view.camera.matrix).T
    turn = view.world_from_camera[:3, :3]
    step = view.world_from_camera[:3, 3]
    points = (rays * depth[row, column, None]) @ turn.T + step
    normals = read_normals(folder / view.file(DN_NORMALS))[row, column] @ turn.T
    return points, normals, read_color(folder / view.file(DN_IMAGE))[row, column]


def dn_splatter_scene(folder: Path, views: Sequence[PosedView]) -> dict[str, bytes]:
    """nerfstudio's transforms.json, and the cloud from which the Gaussians start."""
    some = views[:: math.ceil(len(views) / _SEED_VIEWS)]
    seeds = [_seeds(folder, view, _SEED_POINTS // len(some)) for view in some]
    points, normals, colors = map(np.concatenate, zip(*seeds, strict=True))
    transforms = {"camera_model": "OPENCV", "frames": list(map(_nerfstudio_frame, views))}
    if not len(points):  # Pictures without depth.
        return {"transforms.json": encode_json(transforms)}
    transforms["ply_file_path"] = _SEED_CLOUD
    return {_SEED_CLOUD: encode_points(points, normals, colors), "transforms.json": encode_json(transforms)}


def monosdf_scene(folder: Path, views: Sequence[PosedView]) -> dict[str, bytes]:
    """cameras.npz: each frame's projection, and one matrix that maps the cube of ±1 around all that they see."""
    if len({(view.camera.width, view.camera.height) for view in views}) > 1:
        raise InputError(f"{folder}: has no cameras.npz, since MonoSDF needs frames of one size")
    centres = np.array([view.world_from_camera[:3, 3] for view in views])
    low, high = centres.min(0), centres.max(0)
    half_side = (high - low).max() / 2 + max(view.reach for view in views)
    world_from_cube = np.diag([half_side, half_side, half_side, 1])
    world_from_cube[:3, 3] = (low + high) / 2
    arrays: dict[str, Any] = {}
    for index, view in enumerate(views):
        projection = np.linalg.inv(view.world_from_camera)
        projection[:3] = view.camera.matrix @ projection[:3]
        arrays |= {f"world_mat_{index}": projection, f"scale_mat_{index}": world_from_cube}
    np.savez(buffer := io.BytesIO(), **arrays)
    return {"cameras.npz": buffer.getvalue()}
