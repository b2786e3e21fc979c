import cv2
import jax
import numpy as np
import pytest

from sphere_normals import Camera
from sphere_normals.geometry.vector import Vec3
from tests.probe import WIDE_CAMERA

MATRIX = np.array([[52, 0, 33], [0, 55, 22], [0, 0, 1]], np.float32)
rays_of = jax.jit(lambda camera: [field.stack() for field in camera.rays()])


def with_lens(*coefficients):
    return Camera(MATRIX, 64, 48, np.pad(np.float32(coefficients), (0, 8 - len(coefficients))))


def opencv_pixels(points, camera):
    flat, still = np.asarray(points, float).reshape(-1, 3), np.zeros(3)
    pixels = cv2.projectPoints(flat, still, still, camera.matrix.astype(float), camera.distortion)[0]
    return pixels.reshape(*points.shape[:-1], 2)


CAMERAS = {
    "pinhole": Camera(MATRIX, 64, 48),
    "five terms": Camera(MATRIX, 64, 48, np.float32([0.1, -0.2, 0.002, -0.003, 0.05])),
    "rational": with_lens(0.4, -1, 1e-3, 0, 0.5, 0.3, -0.9, 0.5),
    "barrel": with_lens(-0.4, 0.12, 0.004, -0.003),
    "pincushion": with_lens(2.5, 1),
    "pincushion that folds just outside": with_lens(1.6, -2.2),
    "wide": WIDE_CAMERA,
}


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_opencv_projects_each_ray_to_its_pixel_and_so_do_we(camera):
    rays, right, down = map(np.float64, rays_of(camera))
    pixels = np.indices(rays.shape[:2])[::-1].transpose(1, 2, 0)
    np.testing.assert_allclose(opencv_pixels(rays, camera), pixels, atol=0.002)
    np.testing.assert_allclose(np.dstack(jax.jit(Camera.project)(camera, Vec3.of(rays))), pixels, atol=0.002)
    for step, way in ((right, (1, 0)), (down, (0, 1))):
        moved = opencv_pixels(rays + 0.001 * step, camera) - opencv_pixels(rays, camera)
        assert np.abs(moved / 0.001 - way).max() < 0.01


def test_rays_go_on_outward_where_a_lens_model_does_not_reach_the_corners():
    rays, right, _ = rays_of(with_lens(-0.5))
    assert np.isfinite(right).all()
    assert (np.diff(rays[..., 0], axis=1) > 0).all() and np.abs(rays).max() < 1.1


def test_a_point_beyond_the_fold_of_a_lens_casts_no_ghost():
    camera, point = with_lens(-0.5), np.float32([[[1.4, 0, 1]]])
    assert 0 < opencv_pixels(point, camera)[0, 0, 0] < camera.width
    assert camera.project(Vec3.of(point))[0] > camera.width


def test_a_crop_keeps_its_rays():
    camera = CAMERAS["pinhole"]
    np.testing.assert_allclose(rays_of(camera.cropped(9, 4, 20, 30))[0], rays_of(camera)[0][4:34, 9:29], atol=1e-6)


def test_a_halved_pixel_looks_between_its_four():
    camera = Camera(MATRIX, 64, 48)
    fine, coarse = (np.asarray(one.rays().direction.stack()) for one in (camera, camera.resized(32, 24)))
    np.testing.assert_allclose(coarse, fine.reshape(24, 2, 32, 2, 3).mean((1, 3)), atol=1e-6)


def test_field_of_view_spans_the_longer_side():
    np.testing.assert_allclose(Camera.from_field_of_view(90, 30, 40).matrix, [[20, 0, 14.5], [0, 20, 19.5], [0, 0, 1]])
