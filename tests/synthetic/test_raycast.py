import jax
import numpy as np
import pytest

from sphere_normals.geometry.vector import Basis, Vec3
from sphere_normals.synthetic.raycast import cast
from sphere_normals.synthetic.rooms import random_room
from sphere_normals.synthetic.shapes import FAR, Shapes, intersect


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
