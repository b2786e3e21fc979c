"""Choosing a camera: of several random ones, that which sees the most objects."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.raycast import cast
from sphere_normals.synthetic.rooms import INSTANCES, Room

_THUMBNAIL = (24, 18)
_NEAREST = 0.3  # Metres. Depth cameras see nothing closer.


class View(NamedTuple):
    camera: Camera
    position: Vec3
    axes: Basis  # The camera's, in the world.


def _random_view(key: PRNGKeyArray, room: Room, width: int, height: int) -> View:
    """A camera aimed near some piece, from table-top range to across the room."""
    piece_key, dice_key, bell_key = jax.random.split(key, 3)
    layout, dice, bell = room.layout, jax.random.uniform(dice_key, (6,)), jax.random.normal(bell_key, (7,))
    centers = (layout.low + layout.high) / 2
    target = centers[jax.random.categorical(piece_key, jnp.where(layout.placed, -centers[:, 2], -jnp.inf))]
    target += 0.25 * bell[:3]
    anywhere = jnp.append((2 * dice[:2] - 1) * (room.size[:2] - 0.25), 0.5 + 1.4 * jnp.sqrt(dice[2]))
    away = jnp.linalg.norm(anywhere - target)
    position = Vec3.of(target + (anywhere - target) * jnp.minimum(0.7 * 10 ** dice[3] / away, 1))

    forward = (Vec3.of(target) - position).unit()
    level = forward.cross(Vec3.of((0, 0, 1))).unit()
    roll = bell[3] * jnp.where(dice[4] < 0.75, 0.08, 0.7)
    right = level * jnp.cos(roll) + forward.cross(level) * jnp.sin(roll)

    focal = max(width, height) * 0.5 * 2.3 ** dice[5]  # From 90° to 47° along the longer side.
    center_x, center_y = (width - 1) / 2 + 0.015 * width * bell[4], (height - 1) / 2 + 0.015 * height * bell[5]
    matrix = jnp.array([[focal, 0, center_x], [0, focal * (1 + 0.005 * bell[6]), center_y], [0, 0, 1]])
    return View(Camera(matrix, width, height), position, Basis(right, forward.cross(right), forward))


def choose_view(key: PRNGKeyArray, room: Room, width: int, height: int, candidates: int) -> View:
    """Of the few views that objects fill best, that with most objects and least bare wall.

    As in PBRS, a view should show more than three objects that each cover 1% of it.
    """
    views = jax.vmap(lambda key: _random_view(key, room, width, height))(jax.random.split(key, candidates))
    rays = jax.vmap(lambda view: view.axes.outward(view.camera.resized(*_THUMBNAIL).rays().direction))(views)
    hit = cast(room.scene.shapes, views.position[:, None, None], rays)
    objects = hit.found & is_object(room.scene.labels.ravel()[hit.shape])
    instances = jnp.where(objects, room.scene.instances.ravel()[hit.shape], 0).reshape(candidates, -1)
    cover: Float[Array, "candidates instances"]
    cover = jax.vmap(lambda seen: jnp.bincount(seen, length=INSTANCES))(instances)[:, 1:] / instances.shape[1]

    enough = (cover >= 0.01).sum(1) > 3
    blocked = (hit.distance < _NEAREST).mean((1, 2))
    merit = 3 * enough - 100 * blocked
    fullest = jax.lax.top_k(merit + jnp.sqrt(cover).sum(1) + 3 * cover.sum(1), max(candidates // 32, 1))[1]
    best = fullest[(5 * merit + (cover > 0).sum(1) + 30 * cover.sum(1))[fullest].argmax()]
    return jax.tree.map(lambda field: field[best], views)
