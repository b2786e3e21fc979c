"""Crops, flips and turns that keep intrinsics and normals right. For NumPy and JAX records alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sphere_normals.geometry.camera import Camera

_SWAP = np.array([1, 0, 2])


def _remade(record: Any, change: Callable, camera: Camera, turn: Callable = lambda normals: normals) -> Any:
    images = {name: change(image) for name, image in record._asdict().items() if name != "camera"}
    images |= {name: turn(image) for name, image in images.items() if name.endswith("normals")}
    return type(record)(**images, camera=camera)


def window[Record](record: Record, top: Any, left: Any, height: int, width: int, cut: Callable) -> Record:
    """`record` is a named tuple of images and a `camera`, such as `Example`. `cut` takes that window from an image."""
    camera: Camera = record.camera  # type: ignore[attr-defined]
    column, row = np.zeros((2, 3, 3), np.float32)
    column[0, 2] = row[1, 2] = 1
    matrix = camera.matrix - column * left - row * top
    return _remade(record, cut, replace(camera, matrix=matrix.astype(np.float32), width=width, height=height))


def mirror[Record](record: Record) -> Record:
    camera: Camera = record.camera  # type: ignore[attr-defined]
    signs = np.array([[1, -1, -1], [1, 1, 1], [1, 1, 1]], np.float32)
    matrix = camera.matrix * signs + np.array([[0, 0, camera.width - 1], [0, 0, 0], [0, 0, 0]], np.float32)
    lens = camera.distortion
    if lens is not None:  # Of the coefficients, only p2 is odd in x.
        lens = lens * np.where(np.arange(lens.shape[-1]) == 3, np.float32(-1), np.float32(1))
    mirrored = replace(camera, matrix=matrix, distortion=lens)
    return _remade(record, lambda image: image[:, ::-1], mirrored, lambda n: n * np.array([-1, 1, 1], np.float32))


def transpose[Record](record: Record) -> Record:
    """For a camera without skew or distortion."""
    camera: Camera = record.camera  # type: ignore[attr-defined]
    transposed = Camera(camera.matrix[_SWAP][:, _SWAP], camera.height, camera.width)
    return _remade(record, lambda image: image.swapaxes(0, 1), transposed, lambda normals: normals[..., _SWAP])
