import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sphere_normals.geometry import sphere
from sphere_normals.geometry.vector import Vec3

SINGULAR = [(0, 0, 1), (0, 0, -1), (-1, 0, 0), (-1, -1e-12, 0), (1, 0, 0), (0, 0, 0)]


@given(st.floats(-3.14, 3.14), st.floats(-1.55, 1.55))
def test_angles_survive_a_round_trip(azimuth, elevation):
    vector = sphere.vector_from_angles(jnp.float32(azimuth), jnp.float32(elevation))
    np.testing.assert_allclose(sphere.angles_from_vector(vector), (azimuth, elevation), atol=1e-5)


def test_equation_2_on_a_worked_example():
    vector = sphere.vector_from_angles(jnp.radians(60.0), jnp.radians(30.0))
    np.testing.assert_allclose(vector.stack(), (3**0.5 / 4, 0.75, 0.5), atol=1e-6)


@pytest.mark.parametrize("point", SINGULAR)
def test_gradients_are_finite_at_the_poles_the_seam_and_zero_error(point):
    point = jnp.array(point, jnp.float32)
    gradients = [jax.grad(lambda v: sum(sphere.angles_from_vector(Vec3.of(v))))(point)]
    if point.any():
        for other in (point, -point):
            gradients.append(jax.grad(lambda v, o=other: sphere.angular_distance(Vec3.of(v), Vec3.of(o)))(point))
    assert np.isfinite(gradients).all()


@pytest.mark.parametrize("angle", [1e-4, 0.3, np.pi / 2, np.pi - 1e-3])
def test_distance_is_accurate_at_any_angle(angle):
    distance = sphere.angular_distance(Vec3.of((2, 0, 0)), Vec3.of((np.cos(angle), np.sin(angle), 0)))
    assert distance == pytest.approx(angle, rel=1e-5)


@given(st.floats(-2, 2), st.floats(-2, 2), st.floats(-1.5, 1.5), st.floats(-1.5, 1.5))
def test_the_ray_chart_holds_visible_unit_normals(x, y, azimuth, elevation):
    ray = Vec3.of((x, y, 1))
    normal = sphere.ray_chart(ray).outward(sphere.vector_from_angles(jnp.float32(azimuth), jnp.float32(elevation)))
    assert normal.dot(ray) < 0
    assert normal.length() == pytest.approx(1, abs=1e-5)


def test_facing_is_judged_by_the_ray_and_not_by_z():
    rim, wall = Vec3.of((-1, 0, 1)), Vec3.of((0.8, 0, 0.6))
    np.testing.assert_allclose(sphere.face_camera(wall, rim).stack(), wall.stack(), atol=1e-6)
    assert sphere.face_camera(-wall, rim).dot(rim) < 0
