"""One labelled RGB-D frame: what renderers make, files hold and training consumes."""

from typing import NamedTuple

from jaxtyping import Array, Float, UInt8

from sphere_normals.geometry.camera import Camera


class Example(NamedTuple):
    """All images share one grid. Depths are metres; depths, normals, labels and instances are 0 where unknown."""

    color: UInt8[Array, "*batch h w 3"]
    depth: Float[Array, "*batch h w"]  # The sensor's.
    camera: Camera
    target_depth: Float[Array, "*batch h w"]
    target_normals: Float[Array, "*batch h w 3"]
    labels: UInt8[Array, "*batch h w"]
    instances: UInt8[Array, "*batch h w"]
