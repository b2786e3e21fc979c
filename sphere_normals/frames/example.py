"""One labelled RGB-D frame: what renderers make, files hold and training consumes."""

from typing import NamedTuple

from jaxtyping import Array, Float, Integer, UInt8
from numpy import ndarray

from sphere_normals.geometry.camera import Camera


class Example(NamedTuple):
    """Depths are metres; depths, normals, labels and instances are 0 where unknown.

    The images show one view. As read from files they may differ in size; in a batch they lie on the camera's grid.
    """

    color: UInt8[Array | ndarray, "*batch h w 3"]
    depth: Float[Array | ndarray, "*batch h w"]  # The sensor's.
    camera: Camera
    target_depth: Float[Array | ndarray, "*batch h w"]
    target_normals: Float[Array | ndarray, "*batch h w 3"]
    labels: UInt8[Array | ndarray, "*batch h w"]
    instances: Integer[Array | ndarray, "*batch h w"]
