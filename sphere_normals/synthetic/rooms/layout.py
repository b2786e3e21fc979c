"""Furnishing a room: each piece tries a few poses that suit its place, and takes the first that is free."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.catalogue import SLOTS, Models, Slots
from sphere_normals.synthetic.rooms.plans import Place

_TRIES = 16
_TOUCH = 0.012  # Bounding boxes may overlap this far, so furniture stands on rugs.


class Layout(NamedTuple):
    """World axes: z up, with the origin in the middle of the floor. The window is in the wall at -y."""

    placed: Bool[Array, "*slots"]
    position: Float[Array, "*slots 3"]
    yaw: Float[Array, "*slots"]
    low: Float[Array, "*slots 3"]
    high: Float[Array, "*slots 3"]


class _Try(NamedTuple):
    """The random part of one try at a pose."""

    along: Array  # From -1 to 1, as are the next two.
    out: Array
    spin: Array
    side: Array  # From 0 to 1: which wall, or which side of the parent.
    top: Array  # Likewise: which of the parent's tops, by their areas.


def _pose(luck: _Try, place: Array, room: Array, model: Models, parent: Models, slot: Array) -> Array:
    """One try: (x, y, z, yaw) in the frame of the parent, or of the room, and whether the piece fits its top."""
    u = luck.along
    v = luck.out
    spin = luck.spin
    gap = (v + 1) / 2
    (width, depth, height), (parent_width, parent_depth, _) = jnp.asarray(model.high), jnp.asarray(parent.high)

    side = jnp.where(slot == 0, 0, jnp.floor(4 * luck.side))
    outline = jnp.where(place == Place.AROUND, parent.high[:2], room[:2])
    along, across = jnp.where(side % 2 == 1, outline[::-1], outline)
    turn = side * jnp.pi / 2

    def at_side(x: Array, y: Array, yaw: Array | float = 0.0) -> tuple:
        return x * jnp.cos(turn) - y * jnp.sin(turn), x * jnp.sin(turn) + y * jnp.cos(turn), 0, turn + yaw

    areas = jnp.cumsum(parent.tops[:, 0] * parent.tops[:, 1])
    top_width, top_depth, top_z, top_y, headroom = jnp.asarray(parent.tops)[(areas < luck.top * areas[-1]).sum()]
    slack_x, slack_y = top_width / 2 - width, top_depth / 2 - depth
    fits = (jnp.minimum(slack_x, slack_y) > -0.03) & (height < headroom)
    flush = depth - parent_depth  # Back to the same wall.
    upright = height > 2 * depth  # Screens and books stand at the back.

    poses = {
        Place.WALL: at_side(jnp.clip(1.15 * u, -1, 1) * (along - width - 0.1 * (slot == 0)), depth - across),
        Place.MIDDLE: at_side(u * jnp.maximum(along - width - 0.6, 0), v * jnp.maximum(across - depth - 0.7, 0)),
        Place.FLOOR: (u * room[0], v * room[1], 0, jnp.pi * spin),
        Place.CEILING: (0.7 * u * room[0], 0.7 * v * room[1], room[2] - height, turn),
        Place.BESIDE: (jnp.sign(u) * (parent_width + width + 0.02 * gap), flush, 0, 0),
        Place.OVER: (u * jnp.maximum(parent_width - width, 0), flush, 0, 0),
        Place.FACING: (0.3 * u, parent_depth + depth + 0.4 + 0.15 * v, 0, jnp.pi + 0.1 * spin),
        Place.AROUND: at_side(u * jnp.maximum(along - width, 0), -across - depth + 0.18 * v, 0.6 * spin**3),
        Place.ON: (u * slack_x, top_y + jnp.where(upright, -gap, v) * slack_y, top_z, 0.4 * spin * slack_y),
        Place.STREWN: (u * slack_x, top_y + v * slack_y, top_z, jnp.pi * spin),
    }
    pose = jnp.array([poses[option] for option in Place])[place]
    return jnp.append(pose, fits | (place < Place.ON))


def furnish(key: PRNGKeyArray, room: Float[Array, "3"], slots: Slots, models: Models) -> Layout:
    """Places a model for each slot in a room of the given half width, half depth and height."""
    luck = Luck(key)
    crowding = jnp.minimum(luck.between(0.25, 1.6), 1)  # Some tops are nearly bare.
    wanted = Luck(luck.key(), (SLOTS,)).chance(slots.chance * jnp.where(slots.place >= Place.ON, crowding, 1))

    def add(layout: Layout, row: tuple) -> tuple[Layout, None]:
        slot, place, parent, want, tries = row
        model, parent_model = (jax.tree.map(lambda x, i=i: x[i], models) for i in (slot, parent))
        x, y, z, yaw, fits = jax.vmap(lambda one: _pose(one, place, room, model, parent_model, slot))(tries).T

        free = parent < 0
        origin = jnp.where(free, 0, layout.position[parent])
        heading = jnp.where(free, 0, layout.yaw[parent])
        cos = jnp.cos(heading)
        sin = jnp.sin(heading)
        yaw = yaw + heading
        position = origin + jnp.stack([x * cos - y * sin, x * sin + y * cos, z], 1)
        cos = jnp.abs(jnp.cos(yaw))
        sin = jnp.abs(jnp.sin(yaw))
        width, depth, height = model.high
        reach = jnp.stack([width * cos + depth * sin, width * sin + depth * cos], 1)
        low = position - jnp.column_stack([reach, jnp.full(_TRIES, -model.low[2])])
        high = position + jnp.column_stack([reach, jnp.full(_TRIES, height)])

        overlaps = [
            jnp.minimum(high[:, None, axis], layout.high[:, axis])
            - jnp.maximum(low[:, None, axis], layout.low[:, axis])
            for axis in range(3)
        ]
        # Flat things that share a top or a wall would flicker, so for them any touch counts.
        touch = jnp.where(place == Place.STREWN, -0.001, _TOUCH), jnp.minimum(_TOUCH, depth / 2)
        clash = (overlaps[0] > touch[1]) & (overlaps[1] > touch[1]) & (overlaps[2] > touch[0])
        clash &= layout.placed & (jnp.arange(SLOTS) != parent)
        inside = (jnp.abs(position[:, :2]) + reach < room[:2] + 0.03).all(1)
        good = (fits > 0) & inside & ~clash.any(1) & want & (free | layout.placed[parent])
        poses = Layout(good, position, yaw, low, high)
        first = good.argmax()
        return jax.tree.map(lambda column, options: column.at[slot].set(options[first]), layout, poses), None

    points = jnp.zeros((SLOTS, 3))
    empty = Layout(jnp.zeros(SLOTS, bool), points, jnp.zeros(SLOTS), points, points)
    each = Luck(luck.key(), (SLOTS, _TRIES))
    tries = _Try(each.between(-1, 1), each.between(-1, 1), each.between(-1, 1), each.share(), each.share())
    return jax.lax.scan(add, empty, (jnp.arange(SLOTS), slots.place, slots.parent, wanted, tries))[0]
