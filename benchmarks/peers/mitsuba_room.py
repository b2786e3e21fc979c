"""Our scenes in Mitsuba 3, as triangle meshes with the same materials."""

from typing import Any, NamedTuple

import jax
import mitsuba as mi
import numpy as np
from jaxtyping import Float

from sphere_normals.geometry.camera import Camera
from sphere_normals.synthetic.cameras.viewpoint import Viewpoint
from sphere_normals.synthetic.rooms.scene import Scene
from sphere_normals.synthetic.rooms.shapes import Profile


def portable(scene: Scene, view: Viewpoint, width: int, height: int) -> tuple[Scene, Viewpoint]:
    """Without what is ours alone: procedural textures, folds, glass, and an off-centre camera."""
    materials, zero = scene.materials, np.zeros_like(scene.materials.grout)
    plain = materials._replace(accent=materials.color, grout=zero, lettering=zero, emblems=zero, fold_slope=zero)
    return scene.opaque()._replace(materials=plain), view._replace(camera=Camera.from_field_of_view(70, width, height))


class _Grid(NamedTuple):
    """Rings of points that close around z, from a shape's foot upward, and their normals."""

    points: Float[np.ndarray, "rings around 3"]
    normals: Float[np.ndarray, "rings around 3"]


def _turned(half: np.ndarray, profile: Profile) -> _Grid:
    """Along its outline: over the foot, up the outer wall, over the lip, and down inside. Corners come twice."""

    def wall(scale: float, start: float, end: float) -> list[tuple[float, float]]:
        return [(scale * max(profile.squared_radius(z), 0) ** 0.5, z) for z in np.linspace(start, end, 9)]

    outer, inner = wall(1, -1, 1), wall(profile.bore, 1, max(profile.floor, -1))
    centre, floor = (inner[-1], inner[-1]) if profile.floor < -1 else ((0, -1), (0, profile.floor))
    stretches = [
        np.array(line) for line in ([centre, outer[0]], outer, [outer[-1], inner[0]], inner, [inner[-1], floor])
    ]
    spread, height = np.concatenate(stretches).T[..., None]
    outward, upward = np.concatenate([np.gradient(line, axis=0) for line in stretches]).T[..., None]
    cos, sin = (wave(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for wave in (np.cos, np.sin))
    points = np.stack(np.broadcast_arrays(spread * cos, spread * sin, height), -1)
    normals = np.stack(np.broadcast_arrays(upward * cos, upward * sin, -outward), -1)
    return _Grid(points * half, normals / half)


def _rounded(half: np.ndarray, radius: np.ndarray) -> _Grid:
    """A sphere cut into octants, stretched and pulled apart."""
    arc = np.linspace(0, np.pi / 2, 2 if radius.max() < 0.002 else 9)
    azimuth = np.concatenate([arc + quadrant * np.pi / 2 for quadrant in range(4)])
    elevation = np.concatenate([[-np.pi / 2], arc - np.pi / 2, arc, [np.pi / 2]])[:, None]
    unit = np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)
    direction = np.stack(np.broadcast_arrays(*unit), -1)
    corner = np.zeros_like(direction)
    corner[1:-1, :, :2] = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], len(arc), 0)
    corner[..., 2] = np.repeat([-1, 1], len(arc) + 1)[:, None]
    return _Grid(corner * (half - radius) + direction * radius, direction / radius)


def _tessellate(grid: _Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, normals and faces."""
    index = np.arange(grid.points[..., 0].size).reshape(grid.points.shape[:2])
    a, b, c, d = index[:-1], np.roll(index, -1, 1)[:-1], np.roll(index, -1, 1)[1:], index[1:]
    faces = np.concatenate([np.stack([a, b, c], -1), np.stack([a, c, d], -1)]).reshape(-1, 3)
    vertices, normals = (field.reshape(-1, 3) for field in grid)
    edges = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
    faces = faces[np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=-1) > 1e-12]
    used, faces = np.unique(faces, return_inverse=True)
    return vertices[used], normals[used] / np.linalg.norm(normals[used], axis=-1, keepdims=True), faces


def _rgb(color: Any) -> dict[str, Any]:
    return {"type": "rgb", "value": [float(part) for part in color.parts]}


def _mesh(shape: Any, material: Any) -> Any:
    center, x, y, z, half, radius = np.array(jax.tree.leaves(shape._replace(profile=())), float).reshape(6, 3)
    grid = _turned(half, shape.profile) if shape.profile.waist > 0 else _rounded(half, radius)
    vertices, normals, faces = _tessellate(grid)
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(
        {
            "type": "blendbsdf",
            "weight": float(material.gloss),
            "first": {"type": "diffuse", "reflectance": _rgb(material.color)},
            "second": {"type": "roughconductor", "distribution": "ggx", "alpha": float(material.roughness)},
        }
    )
    if material.emission.sum() > 0:
        properties["emitter"] = mi.load_dict({"type": "area", "radiance": _rgb(material.emission)})
    axes = np.stack([x, y, z])
    mesh = mi.Mesh(properties)
    mesh.from_fields(
        faces=mi.TensorXu(faces.reshape(-1, 3).astype(np.uint32)),
        positions=mi.TensorXf(vertices @ axes + center),
        normals=mi.TensorXf(normals @ axes / np.linalg.norm(normals, axis=1, keepdims=True)),
    )
    return mesh


def to_mitsuba(scene: Scene, view: Viewpoint, bounces: int, variant: str = "scalar_rgb") -> Any:
    """A scene for `mitsuba.render`. The arguments must be `portable`."""
    mi.set_variant(variant)
    scene, view = jax.device_get((scene, view))
    camera, origin = view.camera, np.array(view.position.parts)
    description = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": bounces + 1},
        "sky": {"type": "constant", "radiance": _rgb(scene.sky)},
        "sensor": {
            "type": "perspective",
            "fov": float(np.degrees(2 * np.arctan(camera.width / 2 / camera.matrix[0, 0]))),
            "to_world": mi.ScalarTransform4f().look_at(
                origin, origin + view.axes.z.parts, -np.array(view.axes.y.parts)
            ),
            "film": {"type": "hdrfilm", "width": camera.width, "height": camera.height, "rfilter": {"type": "box"}},
        },
    }
    for index in zip(*np.nonzero(scene.shapes.half.x > 0), strict=True):
        part = jax.tree.map(lambda field, index=index: field[index], (scene.shapes, scene.materials))
        description[f"part_{index[0]}_{index[1]}"] = _mesh(*part)
    return mi.load_dict(description)
