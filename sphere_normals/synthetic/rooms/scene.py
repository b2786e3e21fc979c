"""A scene: shapes, what they are made of and called, and its lights."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from sphere_normals.geometry.vector import Vec3
from sphere_normals.synthetic.rooms.materials import Materials
from sphere_normals.synthetic.rooms.shapes import Shapes


class Lights(NamedTuple):
    """The boxes that light comes from: glowing shapes, the sun among them, and openings to the sky."""

    boxes: Shapes  # (lights,)
    intensity: Vec3  # Radiance times mean projected area: the strength of a point light that stands in for it.
    share: Float[Array, "lights"]  # How often the path tracer aims at it. Sums to 1.


class Scene(NamedTuple):
    """Shapes, materials, labels and instances are (pieces, parts)."""

    shapes: Shapes
    materials: Materials
    labels: Int[Array, "pieces parts"]
    instances: Int[Array, "pieces parts"]
    lights: Lights
    sky: Vec3  # The radiance of every ray that leaves.

    def opaque(self) -> "Scene":
        return self._replace(shapes=self.shapes.only(self.materials.clarity == 0))

    def glass(self) -> "Scene":
        return self._replace(shapes=self.shapes.only(self.materials.clarity > 0))


def take[Record](record: Record, index: Int[Array, "..."]) -> Record:
    """Indexes every field of a record, flattened, in one gather."""
    fields, layout = jax.tree.flatten(record)
    rows = jnp.stack([field.ravel() for field in fields], 1).at[index].get(mode="clip")
    return jax.tree.unflatten(layout, jnp.unstack(rows, axis=-1))
