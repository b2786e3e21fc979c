"""The record that light hands to the cameras."""

from typing import NamedTuple

from jaxtyping import Array, Float, UInt8

from sphere_normals.frames.example import Example
from sphere_normals.geometry.camera import Camera


class Rendering(NamedTuple):
    """What a perfect camera sees. Depth and normals are 0 where it sees the sky."""

    color: UInt8[Array, "h w 3"]
    depth: Float[Array, "h w"]
    normals: Float[Array, "h w 3"]
    labels: UInt8[Array, "h w"]
    instances: UInt8[Array, "h w"]
    dropout: Float[Array, "h w"]  # How badly the material returns a depth camera's light, 0 to 1.
    phantom_depth: Float[Array, "h w"]  # Of what lies behind glass, or seems to lie behind a mirror. 0 elsewhere.
    camera: Camera

    def seen_as(self, color: UInt8[Array, "h w 3"], depth: Float[Array, "h w"]) -> Example[Array]:
        """The example whose inputs are a real camera's images, and whose targets are this rendering."""
        return Example(color, depth, self.camera, self.depth, self.normals, self.labels, self.instances)
