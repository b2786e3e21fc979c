"""A reconstructed scene's files: its mesh as PLY or GLB, and the camera's path."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8
from scipy.spatial.transform import Rotation

from sphere_normals.captures.pairing import number_in, times_in
from sphere_normals.errors import InputError
from sphere_normals.frames.frame import Pose
from sphere_normals.geometry.mesh import Mesh

_FAR = 1000.0  # Metres from the origin, past which single precision is coarser than a tenth of a millimetre.
_GLTF_UP = (0, 1, 0)


def _encode_ply(mesh: Mesh, up: Float[np.ndarray, "3"]) -> bytes:
    """In the mesh's own axes. A comment says which way is up."""
    name, dtype = ("double", "<f8") if np.abs(mesh.vertices).max() > _FAR else ("float", "<f4")
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment up {:.6f} {:.6f} {:.6f}".format(*up),
        f"element vertex {len(mesh.vertices)}",
        *(f"property {name} {axis}" for axis in "xyz"),
        *(f"property float n{axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        f"element face {len(mesh.triangles)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    vertices = np.empty(len(mesh.vertices), [("point", dtype, 3), ("normal", "<f4", 3), ("color", "u1", 3)])
    vertices["point"], vertices["normal"], vertices["color"] = mesh.vertices, mesh.normals, mesh.colors
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, mesh.triangles
    return b"".join(["\n".join(header).encode(), vertices.data, faces.data])


def _linear(srgb: UInt8[np.ndarray, "n 3"]) -> UInt8[np.ndarray, "n 3"]:
    """As glTF wants the colours of vertices."""
    level = np.arange(256) / 255
    light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    return np.round(255 * light).astype(np.uint8)[srgb]


def _encode_glb(mesh: Mesh, up: Float[np.ndarray, "3"]) -> bytes:
    """Turned about the origin, by the least angle that makes it upright."""
    import trimesh

    # A picture's top is -y, and glTF looks along -z: half a turn about x keeps the first view in front.
    turn = Rotation.align_vectors([_GLTF_UP, (1, 0, 0)], [up, np.eye(3)[int(abs(up[0]) > 0.9)]], [np.inf, 1])[0]
    vertices = turn.apply(mesh.vertices)
    placement = np.eye(4)
    placement[:3, 3] = _FAR * np.round(vertices[0] / _FAR)
    shape = trimesh.Trimesh(
        vertices - placement[:3, 3],
        mesh.triangles,
        vertex_normals=turn.apply(mesh.normals),
        vertex_colors=_linear(mesh.colors),
        process=False,
    )
    scene = trimesh.Scene()
    scene.add_geometry(shape, transform=placement)
    return trimesh.exchange.gltf.export_glb(scene, include_normals=True)


_ENCODERS = {".ply": _encode_ply, ".glb": _encode_glb}


def require_mesh_name(path: Path) -> None:
    if path.suffix.lower() not in _ENCODERS:
        raise InputError(f"{path}: a scene's name must end in .ply or .glb")


def encode_mesh(path: Path, mesh: Mesh, up: Float[np.ndarray, "3"]) -> bytes:
    """In the format that the name asks for."""
    require_mesh_name(path)
    return _ENCODERS[path.suffix.lower()](mesh, up)


def _row_keys(stems: Sequence[str]) -> tuple[str, Sequence[str]]:
    """What names a frame in a trajectory, and each frame's value of it."""
    if times := times_in(stems):
        return "timestamp", [f"{time:.6f}" for time in times]
    numbers = list(map(number_in, stems))
    if None not in numbers and len(set(numbers)) == len(numbers):
        return "frame", list(map(str, numbers))
    return "name", stems


def encode_trajectory(poses: Mapping[str, Pose]) -> bytes:
    """In TUM's format, which `--poses` and most tools read. The poses are world from camera, by stem."""
    heading, keys = _row_keys(list(poses))
    lines = [f"# {heading} tx ty tz qx qy qz qw"]
    for key, pose in zip(keys, poses.values(), strict=True):
        numbers = (*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat())
        lines.append(" ".join([key, *(f"{number:.7f}" for number in numbers)]))
    return "\n".join([*lines, ""]).encode()
