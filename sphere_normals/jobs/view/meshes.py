"""A mesh file as a scene: upright, and seen from above on the side that most of it faces."""

import math
from pathlib import Path

import numpy as np
import trimesh
from jaxtyping import Float
from scipy.spatial import KDTree

from sphere_normals.jobs.view.framing import TOP_OF_PICTURE, Turn, Vector, framing_of, level_eye
from sphere_normals.jobs.view.mesh_files import Mesh, read_mesh
from sphere_normals.jobs.view.scene import SHADED_KEY, Paint, Panel, Scene, Subject
from sphere_normals.outputs.keys import Key
from sphere_normals.outputs.pictures import shaded_picture

_TILT = math.radians(30)  # Downwards: enough to show the floor, and to keep the walls tall.
_DISTANCE = 2.5  # From the middle, in the mesh's radii. That makes a lens of under 50 degrees.
_LEAST_FACING = 0.01  # Of the area. A closed surface faces no way.
_SPACING_SAMPLES = 1000  # Of a cloud's points, which is plenty for a median.
_GREY = 190  # Of a cloud without colours.
_UP_ASSUMED = "assumed: -y is up; a line `comment up X Y Z` in the file's header gives another direction"
_CUT_AWAY = "note: faces are drawn from the front alone, so a room's near walls do not hide it"


def _heading(mesh: Mesh, up: Vector) -> Vector:
    """The level direction in which to look at the front of the mesh."""
    flatten = np.eye(3) - np.outer(up, up)
    first, second, third = (mesh.points[corner] for corner in mesh.triangles.T)
    areas = np.cross(second - first, third - first)
    heading = -flatten @ areas.sum(0)
    if np.linalg.norm(heading) <= _LEAST_FACING * np.linalg.norm(areas, axis=1).sum():
        heading = max(flatten[::-1], key=np.linalg.norm)  # The most level axis. On a tie z, along which a camera looks.
    return heading / np.linalg.norm(heading)


def _eye_from_world(mesh: Mesh, up: Vector) -> Turn:
    return level_eye(math.cos(_TILT) * _heading(mesh, up) - math.sin(_TILT) * up, up)


def _spacing(points: Float[np.ndarray, "n 3"]) -> float:
    """The usual distance from a point to its nearest neighbour."""
    sample = points[:: math.ceil(len(points) / _SPACING_SAMPLES)]
    distances, _ = KDTree(points).query(sample, k=2)
    return float(np.median(distances[:, 1]))


def _panel(mesh: Mesh, points: Float[np.ndarray, "n 3"]) -> Panel:
    """`points` are the mesh's, as the eye sees them."""
    paints = {} if mesh.colors is None else {"image": Paint(mesh.colors, Key("The file's own colours"))}
    if not mesh.triangles.size:
        paints = paints or {"plain": Paint(np.full(points.shape, _GREY, np.uint8), Key("The file has no colours"))}
        widths = np.full(len(points), _spacing(points), np.float32)
        return Panel("Points", f"{len(points):,} of them", points.astype(np.float32), paints, widths=widths)
    normals = trimesh.Trimesh(points, mesh.triangles, process=False).vertex_normals
    paints["shape"] = Paint(shaded_picture(normals), SHADED_KEY)
    about = f"{len(mesh.triangles):,} triangles"
    return Panel("Mesh", about, points.astype(np.float32), paints, triangles=mesh.triangles.astype(np.uint32))


def mesh_scene(mesh: Mesh) -> Scene:
    up = TOP_OF_PICTURE if mesh.up is None else mesh.up
    eye_from_world = _eye_from_world(mesh, up)
    centred = mesh.points - (mesh.points.min(0) + mesh.points.max(0)) / 2
    distance = _DISTANCE * float(np.linalg.norm(centred, axis=1).max())
    points = centred @ eye_from_world.T + (0, 0, distance)
    notes = [_UP_ASSUMED] if mesh.up is None else []
    if mesh.triangles.size:
        notes.append(_CUT_AWAY)
    return Scene(notes=notes, panels=[_panel(mesh, points)], framing=framing_of(points, distance, eye_from_world @ up))


def mesh_subject(path: Path) -> Subject:
    scene = mesh_scene(read_mesh(path))
    return Subject(path.name, 1, lambda _: scene)
