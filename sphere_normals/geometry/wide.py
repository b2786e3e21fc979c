"""A wide lens as a network can take it. At its rim a pixel spans many times the angle that any did in training."""

from dataclasses import dataclass, replace

from jaxtyping import Array, Float

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.planes import normal_from_slopes, slopes_from_normal
from sphere_normals.geometry.vector import Vec3

_MOST_SPREAD = 1.2  # Of a ray's tangent against a pinhole's. Ordinary lenses stay under it.
_ROUNDING = 1e-5  # Of a tangent.


@dataclass(frozen=True)
class TamedCamera(Camera):
    """Sees as its lens does up to `_MOST_SPREAD`, and further out as a pinhole. Planes look a little bent there."""

    @staticmethod
    def of(camera: Camera) -> TamedCamera:
        return TamedCamera(camera.matrix, camera.width, camera.height, camera.distortion)

    def unproject(self, column: Float[Array, "#h #w"], row: Float[Array, "#h #w"]) -> Vec3:
        true = super().unproject(column, row)
        straight = Camera.unproject(replace(self, distortion=None), column, row)
        widest = Vec3(_MOST_SPREAD * straight.x, _MOST_SPREAD * straight.y, straight.z)
        return true.where(true.dot(true) <= widest.dot(widest), widest)


def true_normals(tamed_normals: Vec3, camera: Camera) -> Vec3:
    """The normals through `camera` of the depth map that has the given ones through its `TamedCamera`."""
    true, tamed = camera.rays(), TamedCamera.of(camera).rays()
    is_moved = (true.direction - tamed.direction).length() > _ROUNDING
    return normal_from_slopes(*slopes_from_normal(tamed_normals, tamed), true).where(is_moved, tamed_normals)
