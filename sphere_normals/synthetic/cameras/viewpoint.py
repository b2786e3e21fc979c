"""Choosing a camera: of several random ones, that which sees the most objects."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sphere_normals.geometry.camera import Camera
from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.synthetic.labels import is_object
from sphere_normals.synthetic.light.raycast import cast
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.room import INSTANCES, Room

_THUMBNAIL = (24, 18)
_NEAREST = 0.25  # Metres. Depth cameras see nothing closer.
_WALL_CLEARANCE = 0.25  # Metres.
_LEAST_COVER = 0.01  # PBRS counts an object that covers this share of a view,
_FEW_OBJECTS = 3  # and wants more than so many of them.
_CANDIDATES_A_FINALIST = 32


class Viewpoint(NamedTuple):
    camera: Camera
    position: Vec3
    axes: Basis  # The camera's, in the world.


def _aim(luck: Luck, room: Room) -> tuple[Vec3, Vec3]:
    """A place in the room, and a point near some piece to look at from there. Low pieces are likelier."""
    layout = room.layout
    centers = (layout.low + layout.high) / 2
    wanted = layout.placed & (room.strewn | ~room.close_up | ~(layout.placed & room.strewn).any())
    piece = Vec3.of(centers[jax.random.categorical(luck.key(), jnp.where(wanted, -centers[:, 2], -jnp.inf))])
    target = piece + Vec3(luck.normal(), luck.normal(), luck.normal()) * jnp.where(room.close_up, 0.05, 0.25)

    free = room.size[:2] - _WALL_CLEARANCE
    anywhere = Vec3(luck.between(-free[0], free[0]), luck.between(-free[1], free[1]), 0.5 + 1.4 * luck.share() ** 0.5)
    away = anywhere - target
    across_the_room = away * jnp.minimum(luck.log_between(0.8, 8) / away.length(), 1)
    rise = jnp.tan(luck.between(0.1, 1.2))
    leaning_over = (Vec3(away.x, away.y, 0 * away.z).unit() + Vec3.of((0, 0, 1)) * rise).unit()
    return target + (leaning_over * luck.log_between(0.4, 1.3)).where(room.close_up, across_the_room), target


def _random_view(key: PRNGKeyArray, room: Room, config: RenderConfig) -> Viewpoint:
    luck = Luck(key)
    width = config.width
    height = config.height
    position, target = _aim(luck, room)
    forward = (target - position).unit()
    level = forward.cross(Vec3.of((0, 0, 1))).unit()
    quarter_turns = jnp.floor(luck.between(1, 4)) * luck.chance(config.any_roll)
    roll = luck.normal() * jnp.where(luck.chance(0.82), 0.08, 0.7) + quarter_turns * jnp.pi / 2
    right = level * jnp.cos(roll) + forward.cross(level) * jnp.sin(roll)

    # From 90° along the longer side to 43°, or in a close-up from 75° to 30°.
    zoom = jnp.where(room.close_up, luck.log_between(1.3, 3.7), luck.log_between(1, 2.5))
    focal = max(width, height) / 2 * zoom
    center_x = (width - 1) / 2 + 0.02 * width * luck.normal()
    center_y = (height - 1) / 2 + 0.02 * height * luck.normal()
    matrix = jnp.array([[focal, 0, center_x], [0, focal * (1 + 0.005 * luck.normal()), center_y], [0, 0, 1]])
    return Viewpoint(Camera(matrix, width, height), position, Basis(right, forward.cross(right), forward))


def choose_view(key: PRNGKeyArray, room: Room, config: RenderConfig) -> Viewpoint:
    """Of the few views that objects fill best, that with most objects and least bare wall.

    As in PBRS, a view should show more than three objects that each cover 1% of it.
    """
    candidates = config.views
    views = jax.vmap(lambda key: _random_view(key, room, config))(jax.random.split(key, candidates))
    rays = jax.vmap(lambda view: view.axes.outward(view.camera.resized(*_THUMBNAIL).rays().direction))(views)
    hit = cast(room.scene.shapes, views.position[:, None, None], rays)
    objects = hit.found & is_object(room.scene.labels.ravel()[hit.shape])
    instances = jnp.where(objects, room.scene.instances.ravel()[hit.shape], 0).reshape(candidates, -1)
    cover: Float[Array, "candidates instances"]
    cover = jax.vmap(lambda seen: jnp.bincount(seen, length=INSTANCES))(instances)[:, 1:] / instances.shape[1]

    # The weights rank the aims: nothing against the lens first, then enough objects, and then many and large ones.
    enough = (cover >= _LEAST_COVER).sum(1) > _FEW_OBJECTS
    blocked = (hit.distance < _NEAREST).mean((1, 2))
    merit = 3 * enough - 100 * blocked
    fullness = merit + jnp.sqrt(cover).sum(1) + 3 * cover.sum(1)
    _, finalists = jax.lax.top_k(fullness, max(candidates // _CANDIDATES_A_FINALIST, 1))
    variety = 5 * merit + (cover > 0).sum(1) + 30 * cover.sum(1)
    best = finalists[variety[finalists].argmax()]
    return jax.tree.map(lambda field: field[best], views)
