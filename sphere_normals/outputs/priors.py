"""The camera files that go with priors for dn-splatter and MonoSDF."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sphere_normals.captures.layouts.nerfstudio import PIXEL_CENTRE
from sphere_normals.captures.poses import FLIP_Y_AND_Z


class View(NamedTuple):
    name: str
    record: dict[str, Any]  # What `meta.json` says of the frame.


def transforms(views: Sequence[View]) -> dict[str, Any]:
    """nerfstudio's transforms.json: OpenGL's camera axes, and each frame's own intrinsics."""
    frames = []
    for name, record in views:
        (fx, _, cx), (_, fy, cy), _ = record["intrinsics"]
        frames.append(
            {"file_path": f"images/{name}.png", "depth_file_path": f"depth/{name}.png"}
            | {"fl_x": fx, "fl_y": fy, "cx": cx + PIXEL_CENTRE, "cy": cy + PIXEL_CENTRE}
            | dict(zip("wh", record["size"], strict=True))
            | dict(zip(("k1", "k2", "p1", "p2", "k3"), record["distortion"] or (), strict=False))
            | {"transform_matrix": (record["world_from_camera"] @ FLIP_Y_AND_Z).tolist()}
        )
    return {"camera_model": "OPENCV", "frames": frames}


def monosdf_cameras(views: Sequence[View]) -> bytes:
    """cameras.npz: each frame's projection, and one matrix that maps the cube of ±1 around all that they see."""
    poses = np.array([view.record["world_from_camera"] for view in views])
    low, high = poses[:, :3, 3].min(0), poses[:, :3, 3].max(0)
    reach = (high - low).max() / 2 + 2 * max(view.record["median_depth"] for view in views)
    world_from_cube = np.diag([reach, reach, reach, 1])
    world_from_cube[:3, 3] = (low + high) / 2
    arrays: dict[str, Any] = {}
    for index, (view, pose) in enumerate(zip(views, poses, strict=True)):
        projection = np.linalg.inv(pose)
        projection[:3] = view.record["intrinsics"] @ projection[:3]
        arrays |= {f"world_mat_{index}": projection, f"scale_mat_{index}": world_from_cube}
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()
