"""A prediction as a point cloud or a mesh, and their files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image

from sphere_normals.captures.poses import FLIP_Y_AND_Z
from sphere_normals.errors import InputError, needing
from sphere_normals.frames.frame import Pose
from sphere_normals.frames.prediction import Prediction
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.sizes import Size
from sphere_normals.geometry.surface import Surface, grid_points, grid_surface
from sphere_normals.inference.arguments import (
    Color,
    Intrinsics,
    as_camera,
    as_color,
    check_intrinsics,
    checked_color,
    checked_pose,
)
from sphere_normals.io.checks import check_same_view
from sphere_normals.io.files import write_whole
from sphere_normals.io.images import resize_smooth
from sphere_normals.outputs.config import MAX_ERROR_DEG
from sphere_normals.outputs.pictures import normals_picture


def is_sure(result: Prediction, max_error_deg: float = MAX_ERROR_DEG) -> Bool[np.ndarray, "h w"]:
    """Where the sensor is believed, or the pixel was filled in with a small expected error."""
    return (result.confidence > 0) | (result.expected_error_deg <= max_error_deg)


def _camera_of(result: Prediction, intrinsics: Intrinsics) -> Camera:
    if result.depth.ndim != 2:
        raise InputError(f"the result must be of one frame, not of a batch of {len(result.depth)}")
    camera = as_camera(intrinsics, Size.of(result.depth.shape))
    check_intrinsics(intrinsics, camera)
    return camera


def _picture_on_grid(color: Color, size: Size) -> UInt8[np.ndarray, "h w 3"]:
    """Colour in any form that the predictor takes, at the size of a result."""
    picture = checked_color(as_color(color))
    check_same_view("colour", Size.of(picture.shape), "the result", size, "pass the picture of that frame")
    return resize_smooth(picture, *size)


def points_of(
    result: Prediction, intrinsics: Intrinsics, *, max_error_deg: float = MAX_ERROR_DEG
) -> Float[np.ndarray, "h w 3"]:
    """One frame's `Prediction` as an organised cloud in the camera's frame. Pixels that are not sure are NaN."""
    camera = _camera_of(result, intrinsics)
    is_kept = is_sure(result, max_error_deg) & (result.depth > 0)
    return np.array(grid_points(np.where(is_kept, result.depth, np.nan), camera))


def surface_of(
    result: Prediction,
    intrinsics: Intrinsics,
    color: Color | None = None,
    world_from_camera: Pose | None = None,
    *,
    mesh: bool = False,
    max_error_deg: float = MAX_ERROR_DEG,
) -> Surface:
    """The sure pixels of one frame's `Prediction`. Without colour they take that of their normals."""
    camera = _camera_of(result, intrinsics)
    size = camera.size
    picture = normals_picture(result.normals) if color is None else _picture_on_grid(color, size)
    surface = grid_surface(result.depth, result.normals, picture, camera, is_sure(result, max_error_deg), mesh)
    return surface if world_from_camera is None else surface.moved(checked_pose("world_from_camera", world_from_camera))


def to_open3d(surface: Surface) -> Any:
    """An `open3d.geometry.PointCloud` with normals and colours."""
    with needing("fuse"):
        import open3d

    def vectors(array: np.ndarray) -> Any:
        return open3d.utility.Vector3dVector(np.ascontiguousarray(array, np.float64))

    cloud = open3d.geometry.PointCloud(vectors(surface.points))
    cloud.normals = vectors(surface.normals)
    cloud.colors = vectors(surface.colors / 255)
    return cloud


def encode_points(
    points: Float[np.ndarray, "n 3"], normals: Float[np.ndarray, "n 3"], colors: UInt8[np.ndarray, "n 3"]
) -> bytes:
    """As binary PLY."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
    header += [f"property uchar {name}" for name in ("red", "green", "blue")]
    rows = np.empty(len(points), [("point", "<f4", 3), ("normal", "<f4", 3), ("color", "u1", 3)])
    rows["point"] = points
    rows["normal"] = normals
    rows["color"] = colors
    return "\n".join([*header, "end_header", ""]).encode() + rows.data


def encode_ply(surface: Surface) -> bytes:
    """The points alone, without triangles."""
    return encode_points(surface.points, surface.normals, surface.colors)


def encode_glb(surface: Surface, upright: bool) -> bytes:
    """A textured mesh. glTF has y up, so one that is still in the camera's frame should be turned `upright`."""
    import trimesh

    surface = surface.moved(FLIP_Y_AND_Z) if upright else surface
    down, across = ((surface.pixels + 0.5) / surface.picture.shape[:2]).T
    paint = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(surface.picture), metallicFactor=0.0)
    texture = trimesh.visual.TextureVisuals(np.column_stack([across, 1 - down]), paint)
    mesh = trimesh.Trimesh(
        surface.points, surface.triangles, vertex_normals=surface.normals, visual=texture, process=False
    )
    return trimesh.exchange.gltf.export_glb(trimesh.Scene([mesh]), include_normals=True)


def write_ply(path: str | os.PathLike[str], surface: Surface) -> None:
    write_whole(Path(path), encode_ply(surface))


def write_glb(path: str | os.PathLike[str], surface: Surface, upright: bool = False) -> None:
    """For a surface made with `mesh=True`."""
    write_whole(Path(path), encode_glb(surface, upright))
