"""One labelled RGB-D frame: what renderers make, files hold and training consumes."""

from typing import NamedTuple

from jaxtyping import Array, Float, Integer, UInt8
from numpy import ndarray

from sphere_normals.geometry.camera import Camera


class Example[Image: Array | ndarray = ndarray](NamedTuple):
    """Depths are metres; depths, normals, labels and instances are 0 where unknown.

    The images show one view. As read from files they may differ in size; in a batch they lie on the camera's grid.
    A plain `Example` holds NumPy arrays, and an `Example[Array]` is on a device.
    """

    color: UInt8[Image, "*batch h w 3"]
    depth: Float[Image, "*batch h w"]  # The sensor's.
    camera: Camera
    target_depth: Float[Image, "*batch h w"]
    target_normals: Float[Image, "*batch h w 3"]
    labels: UInt8[Image, "*batch h w"]
    instances: Integer[Image, "*batch h w"]
