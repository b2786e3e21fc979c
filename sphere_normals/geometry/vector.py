"""Fields of 3-vectors, held as three arrays.

A trailing axis of length 3 defeats the CPU's vector units, so inner loops use `Vec3`, and only the public
interface is channels last.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from types import EllipsisType

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from sphere_normals.compiling import stack_last

type Index = int | slice | Array | EllipsisType | None

LEAST_SQUARED_LENGTH = 1e-24  # Keeps the gradient of a length finite at the zero vector.
_CLEAR_OF_AXIS = 0.7  # A unit vector with less than this along an axis is over 45° from it.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Vec3:
    """Vectors or RGB colours. Arithmetic is per component, and a plain array acts on all three."""

    x: Float[Array, "..."]
    y: Float[Array, "..."]
    z: Float[Array, "..."]

    @staticmethod
    def of(array: Float[ArrayLike, "... 3"] | tuple[float, float, float]) -> Vec3:
        return Vec3(*jnp.unstack(jnp.asarray(array, jnp.float32), axis=-1))

    def stack(self) -> Float[Array, "... 3"]:
        return stack_last(self.parts)

    @property
    def parts(self) -> tuple[Array, Array, Array]:
        return self.x, self.y, self.z

    def map(self, function: Callable[..., Array], *others: Vec3 | ArrayLike) -> Vec3:
        columns = [other.parts if isinstance(other, Vec3) else (other,) * 3 for other in others]
        return Vec3(*map(function, self.parts, *columns, strict=True))

    def __add__(self, other: Vec3 | ArrayLike) -> Vec3:
        return self.map(operator.add, other)

    def __sub__(self, other: Vec3 | ArrayLike) -> Vec3:
        return self.map(operator.sub, other)

    def __mul__(self, other: Vec3 | ArrayLike) -> Vec3:
        return self.map(operator.mul, other)

    def __truediv__(self, other: Vec3 | ArrayLike) -> Vec3:
        return self.map(operator.truediv, other)

    def __neg__(self) -> Vec3:
        return self.map(operator.neg)

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Vec3:
        return self.map(lambda part: part[index])

    def where(self, keep: ArrayLike, otherwise: Vec3 | ArrayLike) -> Vec3:
        return self.map(lambda mine, other: jnp.where(keep, mine, other), otherwise)

    def sum(self) -> Array:
        return self.x + self.y + self.z

    def max(self) -> Array:
        return jnp.maximum(jnp.maximum(self.x, self.y), self.z)

    def min(self) -> Array:
        return jnp.minimum(jnp.minimum(self.x, self.y), self.z)

    def dot(self, other: Vec3) -> Array:
        return (self * other).sum()

    def cross(self, other: Vec3) -> Vec3:
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def length(self) -> Array:
        return jnp.sqrt(jnp.maximum(self.dot(self), LEAST_SQUARED_LENGTH))

    def unit(self) -> Vec3:
        return self * (1 / self.length())


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Basis:
    """Three orthonormal axes, each given in the outer frame."""

    x: Vec3
    y: Vec3
    z: Vec3

    @staticmethod
    def of(outer_from_inner: Float[Array, "... 3 3"]) -> Basis:
        return Basis(*(Vec3.of(outer_from_inner[..., column]) for column in range(3)))

    @staticmethod
    def around(z: Vec3) -> Basis:
        """Some basis whose third axis is the unit vector `z`."""
        helper = Vec3.of((1, 0, 0)).where(jnp.abs(z.x) < _CLEAR_OF_AXIS, Vec3.of((0, 1, 0)))
        x = helper.cross(z).unit()
        return Basis(x, z.cross(x), z)

    def inward(self, vector: Vec3) -> Vec3:
        return Vec3(self.x.dot(vector), self.y.dot(vector), self.z.dot(vector))

    def outward(self, vector: Vec3) -> Vec3:
        return self.x * vector.x + self.y * vector.y + self.z * vector.z
