import jax
import numpy as np
import pytest

from sphere_normals import Camera
from sphere_normals.geometry.filters import RIGHT, Gates, gated_integral, gated_mean, spread_along
from sphere_normals.geometry.planes import fit_planes, normal_from_slopes, slopes_from_normal
from sphere_normals.geometry.pooling import fill_holes, pool_inverse_depth
from sphere_normals.geometry.vector import Vec3
from tests.probe import angle_deg

CAMERA = Camera(np.array([[60, 0, 25], [0, 66, 14], [0, 0, 1]], np.float32), 48, 36)
NORMAL = np.array([0.36, -0.48, -0.8], np.float32)


def plane(camera=CAMERA):
    return -np.asarray(camera.rays().direction.stack()) @ NORMAL / 2


def test_a_plane_with_holes_is_fitted_exactly():
    kept = np.random.default_rng(0).random((36, 48)) > 0.4
    fit = fit_planes(plane() * kept, CAMERA.rays(), radius=3)
    assert angle_deg(fit.normal.stack(), NORMAL).max() < 0.2
    assert fit.support.mean() == pytest.approx(0.57, abs=0.03)


def test_an_empty_window_faces_the_camera_with_finite_gradients():
    rays, empty = CAMERA.rays(), np.zeros((36, 48), np.float32)
    assert (fit_planes(empty, rays, 1).normal.dot(rays.direction) < 0).all()
    assert np.isfinite(jax.grad(lambda x: fit_planes(x, rays, 1).normal.sum().sum())(empty)).all()


def test_slopes_and_normals_are_inverses():
    rays = CAMERA.rays()
    assert angle_deg(normal_from_slopes(*slopes_from_normal(Vec3.of(NORMAL), rays), rays).stack(), NORMAL).max() < 0.01


@pytest.mark.parametrize("factor", [2, 3, 6])
def test_pooling_a_plane_is_not_biased_by_cracks(factor):
    cracked = plane() * (np.arange(48) % 5 > 0)
    coarse = plane(CAMERA.resized(48 // factor, 36 // factor))
    np.testing.assert_allclose(pool_inverse_depth(cracked, factor), coarse, rtol=2e-3)


def test_pooling_mixes_neither_holes_nor_the_sides_of_a_step():
    step = np.where(np.arange(48) < 23, 1, 1 / 3) * (np.indices((36, 48)).sum(0) % 2)
    assert set(np.round(np.asarray(pool_inverse_depth(step, 2), float), 4).ravel()) == {1, 0.3333}


def test_filling_keeps_measurements_and_reaches_every_hole():
    known = np.zeros((36, 48), np.float32)
    known[3, 4] = 1
    np.testing.assert_allclose(fill_holes(7 * known, known), 7, rtol=1e-5)
    known[20:] = 1
    np.testing.assert_array_equal(fill_holes(plane(), known)[20:], plane()[20:])


def test_spreading_equals_the_sum_over_paths():
    values, gate = np.random.default_rng(0).random((2, 7))
    paths = np.array([[gate[min(i, j) : max(i, j)].prod() for j in range(7)] for i in range(7)])
    np.testing.assert_allclose(spread_along(values[None, None], gate[None], RIGHT)[0, 0], paths @ values, rtol=1e-5)


def test_a_closed_gate_divides_the_mean():
    values, open_gates = np.arange(24.0).reshape(4, 6), np.ones((4, 6))
    (mean,) = gated_mean([values], open_gates, Gates(open_gates * (np.arange(6) != 2), open_gates))
    np.testing.assert_allclose(mean, np.tile(np.repeat([10.0, 13.0], 3), (4, 1)), rtol=1e-6)


def test_integrating_its_slopes_continues_a_plane_through_a_hole():
    exact, weight = -np.log(plane()), np.full((36, 48), 1e-9, np.float32)
    weight[:5, :5] = 1
    slopes, gates = slopes_from_normal(Vec3.of(NORMAL), CAMERA.rays()), Gates(*np.ones((2, 36, 48), np.float32))
    np.testing.assert_allclose(gated_integral(exact * (weight == 1), weight, slopes, gates), exact, atol=1e-4)
