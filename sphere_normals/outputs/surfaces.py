"""A prediction as a point cloud or a mesh, and their files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image

from sphere_normals.captures.poses import FLIP_Y_AND_Z
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.surface import Surface, grid_surface
from sphere_normals.io.files import write_whole
from sphere_normals.outputs.config import MAX_ERROR_DEG
from sphere_normals.outputs.pictures import normals_picture


def is_sure(result: Any, max_error_deg: float = MAX_ERROR_DEG) -> Bool[np.ndarray, "h w"]:
    """Where the sensor is believed, or the pixel was filled in with a small expected error."""
    return (result.confidence > 0) | (result.expected_error_deg <= max_error_deg)


def surface_of(
    result: Any,
    intrinsics: Camera | Float[np.ndarray, "3 3"],
    color: UInt8[np.ndarray, "h w 3"] | None = None,
    world_from_camera: Pose | None = None,
    *,
    mesh: bool = False,
    max_error_deg: float = MAX_ERROR_DEG,
) -> Surface:
    """The sure pixels of one frame's `Prediction`. Without colour they take that of their normals."""
    height, width = result.depth.shape
    camera = intrinsics if isinstance(intrinsics, Camera) else Camera(np.asarray(intrinsics, np.float32), width, height)
    picture, keep = normals_picture(result.normals) if color is None else color, is_sure(result, max_error_deg)
    surface = grid_surface(result.depth, result.normals, picture, camera.resized(width, height), keep, mesh)
    return surface if world_from_camera is None else surface.moved(world_from_camera)


def encode_points(
    points: Float[np.ndarray, "n 3"], normals: Float[np.ndarray, "n 3"], colors: UInt8[np.ndarray, "n 3"]
) -> bytes:
    """As binary PLY."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
    header += [f"property uchar {name}" for name in ("red", "green", "blue")]
    rows = np.empty(len(points), [("point", "<f4", 3), ("normal", "<f4", 3), ("color", "u1", 3)])
    rows["point"], rows["normal"], rows["color"] = points, normals, colors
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
