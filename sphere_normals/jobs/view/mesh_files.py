"""Reading a mesh or a point cloud from PLY or GLB."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from jaxtyping import Float, Int, UInt8

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading
from sphere_normals.jobs.view.framing import Vector

_GLTF_UP = np.array([0.0, 1, 0])


class Mesh(NamedTuple):
    points: Float[np.ndarray, "n 3"]
    triangles: Int[np.ndarray, "m 3"]  # A point cloud has none: m is 0.
    colors: UInt8[np.ndarray, "n 3"] | None
    up: Vector | None  # None if the file does not say.


def _stated_up(path: Path, header: bytes) -> Vector | None:
    """From a PLY's line `comment up X Y Z`."""
    if not (line := re.search(rb"^comment up ([-+.\deE]+) ([-+.\deE]+) ([-+.\deE]+)\s*$", header, re.MULTILINE)):
        return None
    up = np.array([float(part) for part in line.groups()])
    if not 0 < np.linalg.norm(up) < np.inf:
        raise InputError(f"{path}: its line `{line[0].decode().strip()}` gives no direction")
    return up / np.linalg.norm(up)


def _from_linear(colors: np.ndarray) -> UInt8[np.ndarray, "n 3"]:
    """glTF's vertex colours, of any type, are linear light. This is sRGB's curve."""
    light = (colors / np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else colors).clip(0, 1)
    coded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.round(255 * coded).astype(np.uint8)


def _colors(part: Any, is_gltf: bool) -> UInt8[np.ndarray, "n 3"] | None:
    """A texture is looked up at each vertex."""
    visual = part.visual
    if visual.kind == "texture" and "color" in visual.vertex_attributes:  # Where trimesh puts them beside a material.
        return _from_linear(visual.vertex_attributes["color"][:, :3])
    if visual.kind == "texture":
        return np.broadcast_to(visual.to_color().vertex_colors[..., :3], part.vertices.shape)
    if visual.kind is None or not len(visual.vertex_colors):
        return None
    colors = np.asarray(visual.vertex_colors)[:, :3]
    return _from_linear(colors) if is_gltf else colors


def _parsed(path: Path) -> Mesh:
    """All the file's parts as one. They have colours if each has."""
    content, kind = path.read_bytes(), path.suffix.lower().removeprefix(".")
    scene = trimesh.load_scene(io.BytesIO(content), kind, process=False)
    points: list[np.ndarray] = []
    triangles, colors = [], []
    for node in scene.graph.nodes_geometry:
        world_from_part, name = scene.graph[node]
        part = scene.geometry[name]
        corners = np.asarray(getattr(part, "faces", ()), int).reshape(-1, 3)
        triangles.append(corners + sum(map(len, points)))
        points.append(trimesh.transform_points(part.vertices, world_from_part))
        if (own := _colors(part, is_gltf=kind == "glb")) is not None:
            colors.append(own)
    if not points:
        raise InputError(f"{path}: holds no surface")
    up = _GLTF_UP if kind == "glb" else _stated_up(path, content.partition(b"end_header")[0])
    return Mesh(np.vstack(points), np.vstack(triangles), np.vstack(colors) if len(colors) == len(points) else None, up)


def read_mesh(path: Path) -> Mesh:
    with reading(path, "a mesh", Exception):  # On a damaged file, trimesh raises errors of any type.
        mesh = _parsed(path)
    if not np.isfinite(mesh.points).all():
        raise InputError(f"{path}: some of its points are not finite")
    if not mesh.points.size or not np.ptp(mesh.points, axis=0).any():
        raise InputError(f"{path}: holds no surface")
    if mesh.triangles.size and not 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.points):
        raise InputError(f"{path}: its triangles name points that it does not have")
    return mesh
