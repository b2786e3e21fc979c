"""Other tools' axes for normals, and normals as integer pictures."""

import re

import numpy as np
from jaxtyping import Float, Integer

from sphere_normals.errors import InputError

# Each of the tool's components in terms of ours: x right, y down, z forward, facing the camera.
CONVENTIONS = {
    "opencv": "x,y,z",  # Also Omnidata, MonoSDF, dn-splatter's default and MoGe's arrays.
    "opengl": "x,-y,-z",  # Also Marigold, MoGe's pictures and Matterport3D.
    "directx": "x,y,-z",
    "dsine": "-x,-y,-z",  # Also StableNormal and kornia.
    "deep-completion": "x,z,-y",  # Also HFM-Net's outputs.
}
type Normals = Float[np.ndarray, "*shape 3"]


def axes_of(convention: str) -> Float[np.ndarray, "3 3"]:
    """Theirs from ours, for a name in `CONVENTIONS` or for axes such as `-x,z,y`."""
    axes = CONVENTIONS.get(convention, convention)
    if not re.fullmatch(r"-?[xyz],-?[xyz],-?[xyz]", axes) or not set("xyz") <= set(axes):
        raise InputError(f"the convention {convention!r} is none of {', '.join(CONVENTIONS)}, nor axes like x,-y,-z")
    matrix = np.zeros((3, 3), np.float32)
    for row, part in enumerate(axes.split(",")):
        matrix[row, "xyz".index(part[-1])] = -1 if part.startswith("-") else 1
    return matrix


def name_of(axes: Float[np.ndarray, "3 3"]) -> str:
    """The inverse of `axes_of`."""
    spelled = ",".join(("-" if row.sum() < 0 else "") + "xyz"[np.abs(row).argmax()] for row in axes)
    return next((name for name, known in CONVENTIONS.items() if known == spelled), spelled)


def to_convention(normals: Normals, convention: str) -> Normals:
    return normals if convention == "opencv" else normals @ axes_of(convention).T


def from_convention(normals: Normals, convention: str) -> Normals:
    return normals if convention == "opencv" else normals @ axes_of(convention)


def encode_normals(normals: Normals, dtype: type[np.unsignedinteger] = np.uint16) -> Integer[np.ndarray, "*shape 3"]:
    """(normal + 1) / 2 over the whole range of the type, and black for the zero vector."""
    coded = ((normals.clip(-1, 1) + 1) * np.float32(np.iinfo(dtype).max / 2) + 0.5).astype(dtype)
    coded[~is_known(normals)] = 0
    return coded


def decode_normals(coded: Integer[np.ndarray, "*shape 3"]) -> Normals:
    """Whatever is far from unit length, as black and mid grey are, becomes the zero vector."""
    return unit_or_zero(coded * np.float32(2 / np.iinfo(coded.dtype).max) - 1)


def _squared_lengths(vectors: Normals) -> np.ndarray:
    """By components: NumPy is slow along an axis of length 3."""
    x, y, z = np.moveaxis(np.square(vectors), -1, 0)
    return x + y + z


def unit_or_zero(vectors: Normals) -> Normals:
    squares = _squared_lengths(vectors)
    gain = ((squares > 0.25) & (squares < 2.25)) / np.sqrt(squares.clip(0.25))
    return vectors * np.stack([gain] * 3, -1)


def is_known(normals: Normals) -> np.ndarray:
    return _squared_lengths(normals) > 0.25
