import jax
import numpy as np
import pytest

from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.light.raycast import cast
from sphere_normals.synthetic.rooms.materials import Finish
from sphere_normals.synthetic.rooms.parts import turned
from sphere_normals.synthetic.rooms.room import random_room
from sphere_normals.synthetic.rooms.shapes import FAR, Profile, Shapes, intersect, local_normal


@pytest.mark.parametrize(
    ("radius", "offset", "distance"),
    [
        ((1e-3, 1e-3, 1e-3), (0.9, 0.9), 4),
        ((1, 1, 1), (0.6, 0), 4.2),
        ((1, 1, 1), (0.8, 0.8), FAR),
        ((1, 1e-3, 1), (0.6, 0.9), 4.2),
        ((0.5, 0.5, 0.5), (0.8, 0.2), 4.1),
        ((1e-3, 1e-3, 1e-3), (1.1, 0), FAR),
    ],
)
def test_box_ball_cylinder_and_cushion_are_hit_where_geometry_says(radius, offset, distance):
    shape = Shapes(Vec3.of((0, 0, 5)), Basis.of(np.eye(3)), Vec3.of((1, 1, 1)), Vec3.of(radius))
    assert intersect(shape, Vec3.of((*offset, 0)), Vec3.of((0, 0, 1))) == pytest.approx(distance, abs=1e-4)


def on_a_lathe(radii, **hollow):
    part = turned(Finish.PAINT, radii, 2, (0, 0, -1), **hollow)
    return Shapes(
        Vec3.of(part.center), Basis.of(part.rotation), Vec3.of(part.half), Vec3.of(part.radius), Profile(*part.profile)
    )


CUP, PIPE = on_a_lathe((1, 1, 1), wall=0.2), on_a_lathe((1, 1, 1), wall=0.2, pipe=True)
CONE, BALL = on_a_lathe((1, 0.5, 0)), on_a_lathe((0, 1, 0))


@pytest.mark.parametrize(
    ("shape", "origin", "direction", "distance", "normal"),
    [
        (CUP, (5, 0, 0), (-1, 0, 0), 4, (1, 0, 0)),
        (CUP, (0.9, 0, 5), (0, 0, -1), 4, (0, 0, 1)),  # Its lip.
        (CUP, (0.5, 0, 5), (0, 0, -1), 5.8, (0, 0, 1)),  # Its floor.
        (CUP, (0.5, 0, -5), (0, 0, 1), 4, (0, 0, -1)),
        (CUP, (-1, 0, 2.9), (0.6, 0, -0.8), 3, (-1, 0, 0)),  # The far wall, from inside.
        (PIPE, (0.5, 0, 5), (0, 0, -1), FAR, None),
        (CONE, (0.5, 0, 5), (0, 0, -1), 5, (2 / 5**0.5, 0, 1 / 5**0.5)),
        (CONE, (5, 0.6, 0), (-1, 0, 0), FAR, None),
        (BALL, (0.6, 0, 5), (0, 0, -1), 4.2, (0.6, 0, 0.8)),
    ],
)
def test_cup_pipe_cone_and_ball_are_hit_where_geometry_says(shape, origin, direction, distance, normal):
    origin, direction = Vec3.of(origin), Vec3.of(direction)
    found = intersect(shape, origin, direction)
    assert found == pytest.approx(distance, abs=3e-3)
    if normal:
        np.testing.assert_allclose(local_normal(shape, origin + direction * found, direction).parts, normal, atol=1e-3)


def test_culling_finds_what_testing_every_shape_finds():
    shapes = jax.jit(random_room)(jax.random.key(3)).scene.shapes
    random = np.random.default_rng(0)
    origin = Vec3.of(random.uniform((-1, -1, 0.2), (1, 1, 2), (1500, 3)))
    direction, active = Vec3.of(random.normal(size=(1500, 3))).unit(), random.random(1500) < 0.9
    every = np.asarray(jax.jit(intersect)(jax.tree.map(np.ravel, shapes), origin[:, None], direction[:, None]))
    hit = jax.jit(cast)(shapes, origin, direction, active)

    np.testing.assert_allclose(hit.distance[active], every.min(1)[active], rtol=1e-4, atol=1e-5)
    found = np.asarray(hit.found)
    np.testing.assert_allclose(every[np.arange(1500), hit.shape][found], hit.distance[found], rtol=1e-4, atol=1e-5)
    assert not found[~active].any()
