"""Crops, flips and turns that keep intrinsics and normals right. For NumPy and JAX records alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from jax import Array

from sphere_normals.geometry.camera import Camera

_SWAP = np.array([1, 0, 2])  # Exchanges x and y.
# The places of the principal point in the matrix. An offset that is traced cannot be put into a NumPy array.
_CENTRE_X = np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]], np.float32)
_CENTRE_Y = np.array([[0, 0, 0], [0, 0, 1], [0, 0, 0]], np.float32)


class Images(Protocol):
    """A named tuple of images and their camera, such as `Example` or `Rendering`."""

    def __init__(self, **fields: Any) -> None: ...

    @property
    def camera(self) -> Camera: ...

    def _asdict(self) -> dict[str, Any]: ...


def _remade[Record: Images](
    record: Record, change: Callable, camera: Camera, turn: Callable = lambda normals: normals
) -> Record:
    images = {name: change(image) for name, image in record._asdict().items() if name != "camera"}
    images |= {name: turn(image) for name, image in images.items() if name.endswith("normals")}
    return type(record)(**images, camera=camera)


def window[Record: Images](
    record: Record, top: int | Array, left: int | Array, height: int, width: int, cut: Callable
) -> Record:
    """`cut` takes that window from an image."""
    camera = record.camera
    matrix = camera.matrix - _CENTRE_X * left - _CENTRE_Y * top
    return _remade(record, cut, replace(camera, matrix=matrix.astype(np.float32), width=width, height=height))


def mirror[Record: Images](record: Record) -> Record:
    camera = record.camera
    signs = np.array([[1, -1, -1], [1, 1, 1], [1, 1, 1]], np.float32)
    matrix = camera.matrix * signs + np.array([[0, 0, camera.width - 1], [0, 0, 0], [0, 0, 0]], np.float32)
    lens = camera.distortion
    if lens is not None:  # Of the coefficients, only p2 is odd in x.
        lens = lens * np.where(np.arange(lens.shape[-1]) == 3, np.float32(-1), np.float32(1))
    mirrored = replace(camera, matrix=matrix, distortion=lens)
    return _remade(record, lambda image: image[:, ::-1], mirrored, lambda n: n * np.array([-1, 1, 1], np.float32))


def transpose[Record: Images](record: Record) -> Record:
    """For a camera without skew or distortion."""
    camera = record.camera
    transposed = Camera(camera.matrix[_SWAP][:, _SWAP], camera.height, camera.width)
    return _remade(record, lambda image: image.swapaxes(0, 1), transposed, lambda normals: normals[..., _SWAP])
