"""A random furnished room with its shell, materials and lights."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.labels import LABELS
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.rooms.catalogue import PARTS, SLOTS, VARIANTS, Models, catalogue
from sphere_normals.synthetic.rooms.layout import Layout, furnish
from sphere_normals.synthetic.rooms.materials import Finish, Materials, draw_materials
from sphere_normals.synthetic.rooms.parts import SHARP
from sphere_normals.synthetic.rooms.plans import CLOSE_UPS, HALLS, PLANS, ROOMS, Place
from sphere_normals.synthetic.rooms.scene import Lights, Scene, take
from sphere_normals.synthetic.rooms.shapes import BOXY, Profile, Shapes

INSTANCES = PARTS + SLOTS + 1  # Instance numbers stay under this; 0 is nothing.
WINDOW_INSTANCE = PARTS + 1
_WALL = 0.2
_SUN = PARTS - 1  # The sun is a glowing ball, the last part of the shell.
_SUN_DISTANCE = 60.0
_SUN_RADIUS = 0.8
_LAMPS = 4


class Room(NamedTuple):
    scene: Scene
    size: Float[Array, "3"]  # Half width, half depth and height.
    layout: Layout
    strewn: Bool[Array, "slots"]  # Which pieces are small things on a top.
    close_up: Bool[Array, ""]  # Whether the room is set up for a close look at those.


class _Parts(NamedTuple):
    center: Array
    rotation: Array
    half: Array
    radius: Array
    profile: Array
    finish: Array
    identity: Array
    label: Array
    instance: Array


def _shell(key: PRNGKeyArray, kind: Array, size: Array, opening: tuple[Array, Array]) -> _Parts:
    """Floor, ceiling, walls around the window's opening, skirting boards, the ground outside, and the sun."""
    luck = Luck(key)
    floor = jax.random.choice(luck.key(), jnp.array([plan.floors for plan in PLANS.values()])[kind])
    wall = jax.random.choice(luck.key(), jnp.array([plan.walls for plan in PLANS.values()])[kind])
    (x, y, z), (left, _, sill), (right, _, head) = size, *opening
    far_x, far_y, top = x + _WALL, y + _WALL, z + _WALL
    skirt = luck.between(0.04, 0.14)  # The skirting's height.
    board = 0.012  # Its thickness.
    fence = -y - luck.between(2.3, 8.3)
    azimuth, elevation = luck.between(-1.3, 1.3), luck.between(0.2, 1)
    sun = jnp.array([jnp.sin(azimuth), -jnp.cos(azimuth), jnp.tan(elevation)]) * jnp.cos(elevation) * _SUN_DISTANCE
    accent_wall = jnp.where(luck.chance(0.3), 4, 2)
    rows = [  # Lowest corner, highest corner, finish, the part whose material it takes, class, instance.
        ((-far_x, -far_y, -_WALL), (far_x, far_y, 0), floor, 0, "floor", 1),
        ((-far_x, -far_y, z), (far_x, far_y, top), Finish.CERAMIC, 1, "ceiling", 2),
        ((-far_x, -far_y, -_WALL), (-x, far_y, top), wall, 2, "wall", 3),
        ((x, -far_y, -_WALL), (far_x, far_y, top), wall, 2, "wall", 4),
        ((-far_x, y, -_WALL), (far_x, far_y, top), wall, accent_wall, "wall", 5),
        ((-far_x, -far_y, -_WALL), (left, -y, top), wall, 2, "wall", 6),
        ((right, -far_y, -_WALL), (far_x, -y, top), wall, 2, "wall", 6),
        ((left - 0.05, -far_y, -_WALL), (right + 0.05, -y, sill), wall, 2, "wall", 6),
        ((left - 0.05, -far_y, head), (right + 0.05, -y, top), wall, 2, "wall", 6),
        ((-far_x, -y, -_WALL), (board - x, y, skirt), Finish.PAINT, 9, "wall", 3),
        ((x - board, -y, -_WALL), (far_x, y, skirt), Finish.PAINT, 9, "wall", 4),
        ((-x, y - board, -_WALL), (x, far_y, skirt), Finish.PAINT, 9, "wall", 5),
        ((-x, -far_y, -_WALL), (x, board - y, skirt), Finish.PAINT, 9, "wall", 6),
        ((-9, -y - 9, -0.3), (9, -y - 0.1, -0.05), Finish.TILE, 13, "window", WINDOW_INSTANCE),
        ((-9, fence - 0.2, -0.3), (9, fence, 1.8), Finish.TILE, 14, "window", WINDOW_INSTANCE),
        (sun - _SUN_RADIUS, sun + _SUN_RADIUS, Finish.GLOW, _SUN, "window", WINDOW_INSTANCE),
    ]
    lows, highs, finish, identity, classes, instance = zip(*rows, strict=True)
    low, high = (jnp.stack([jnp.array(corner) for corner in corners]) for corners in (lows, highs))
    return _Parts(
        (low + high) / 2,
        jnp.broadcast_to(jnp.eye(3), (PARTS, 3, 3)),
        (high - low) / 2,
        jnp.full((PARTS, 3), SHARP).at[_SUN].set(_SUN_RADIUS),
        jnp.broadcast_to(jnp.array(BOXY), (PARTS, len(BOXY))),
        jnp.array(finish).at[1].set(Finish.PLASTER),
        jnp.array(identity),
        jnp.array([LABELS[name] for name in classes]),
        jnp.array(instance),
    )


def _contents(models: Models, matches: Array, layout: Layout) -> _Parts:
    cos = jnp.cos(layout.yaw)
    sin = jnp.sin(layout.yaw)
    zero = jnp.zeros(SLOTS)
    turn = jnp.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).reshape(SLOTS, 3, 3)
    each = jnp.ones(PARTS, jnp.int32)
    return _Parts(
        layout.position[:, None] + jnp.einsum("sij,spj->spi", turn, models.center, precision="highest"),
        jnp.einsum("sij,spjk->spik", turn, models.rotation, precision="highest"),
        layout.placed[:, None, None] * models.half,
        jnp.asarray(models.radius),
        jnp.asarray(models.profile),
        jnp.asarray(models.finish),
        # A pillar is painted like the walls.
        jnp.where(models.label[:, None] == LABELS["wall"], 2, (1 + matches[:, None]) * PARTS + models.matches),
        each * models.label[:, None],
        each * (WINDOW_INSTANCE + jnp.arange(SLOTS)[:, None]),
    )


def _lights(shapes: Shapes, materials: Materials, sky: Vec3, opening: tuple[Array, Array]) -> Lights:
    """The window, the sun and the strongest lamps."""
    half = shapes.half
    intensity = materials.emission * 2 * (half.x * half.y + half.y * half.z + half.z * half.x) * 0.8
    strongest = jax.lax.top_k(intensity.sum().ravel(), _LAMPS + 1)[1]
    boxes, intensity = take((shapes, intensity), strongest)
    low, high = opening
    window = Shapes(
        Vec3.of((low + high) / 2), Basis.of(jnp.eye(3)), Vec3.of((high - low) / 2), Vec3.of((SHARP, SHARP, SHARP))
    )
    daylight = sky * 2 * window.half.x * window.half.z
    boxes, intensity = jax.tree.map(jnp.append, (window, daylight), (boxes, intensity))
    # The sun reaches few points of a room, however strong it is.
    share = jnp.sqrt(jnp.minimum(intensity.sum(), 3 * daylight.sum()))
    return Lights(boxes, intensity, share / share.sum())


def _plan_odds(halls: float, close_ups: float) -> Float[Array, "plans"]:
    groups = (ROOMS, (1 - close_ups) * (1 - halls)), (HALLS, (1 - close_ups) * halls), (CLOSE_UPS, close_ups)
    odds = {name: share / len(group) for group, share in groups for name in group}
    return jnp.array([odds[name] for name in PLANS])


def random_room(key: PRNGKeyArray, lamps_on: bool = True, halls: float = 0, close_ups: float = 0) -> Room:
    """A close-up with the chance `close_ups`, else a hall with the chance `halls`, else any of `ROOMS`.

    The lamps' state changes nothing else.
    """
    luck = Luck(key)
    all_models, all_slots = jax.tree.map(jnp.asarray, catalogue())
    kind = jax.random.categorical(luck.key(), jnp.log(_plan_odds(halls, close_ups)))
    shortest, longest = jnp.array([plan.side for plan in PLANS.values()])[kind]
    size = jnp.stack(
        [luck.between(shortest, longest) / 2, luck.between(shortest, longest) / 2, luck.between(2.45, 3.1)]
    )

    slots = jax.tree.map(lambda column: column[kind], all_slots)
    choice = jax.random.categorical(luck.key(), jnp.log(slots.odds))[slots.matches]
    variant = jax.random.randint(luck.key(), (SLOTS,), 0, VARIANTS)[slots.matches]
    strewn = slots.place == Place.STREWN
    stretch = Luck(luck.key(), (SLOTS,)).between(-1, 1)[slots.matches]
    scale = jnp.where(strewn, 1.3, 1.08) ** stretch  # Furniture has to fit people.
    models = jax.tree.map(lambda column: column[choice, variant], all_models)
    lengths = {name: getattr(models, name) for name in ("low", "high", "tops", "center", "half", "radius")}
    models = models._replace(**jax.vmap(lambda sizes, by: jax.tree.map(by.__mul__, sizes))(lengths, scale))

    layout = furnish(luck.key(), size, slots, models)
    opening = layout.low[0] + jnp.array([0.02, -_WALL, 0.02]), layout.high[0] - 0.02
    shell = _shell(luck.key(), kind, size, opening)
    contents = _contents(models, slots.matches, layout)
    parts = jax.tree.map(lambda first, rest: jnp.concatenate([first[None], rest]), shell, contents)
    profile = Profile(*jnp.unstack(parts.profile, axis=-1))
    shapes = Shapes(
        Vec3.of(parts.center), Basis.of(parts.rotation), Vec3.of(parts.half), Vec3.of(parts.radius), profile
    )

    materials = draw_materials(luck.key(), parts.finish, parts.identity)
    sky = (Vec3.of((-0.3, -0.1, 0.15)) * luck.share() + 1) * luck.log_between(2, 12)
    sunshine = jnp.maximum(luck.between(-10, 14), 0)  # As irradiance. Under 0 the day is overcast.
    sunlight = Vec3.of((1, 0.93, 0.8)) * sunshine * (_SUN_DISTANCE / _SUN_RADIUS) ** 2 / jnp.pi
    emission = (materials.emission * lamps_on).map(lambda lamps, sun: lamps.at[0, _SUN].set(sun), sunlight)
    materials = materials._replace(emission=emission)
    scene = Scene(shapes, materials, parts.label, parts.instance, _lights(shapes, materials, sky, opening), sky)
    return Room(scene, size, layout, strewn, jnp.array([name in CLOSE_UPS for name in PLANS])[kind])
