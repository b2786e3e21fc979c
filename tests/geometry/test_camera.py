import cv2
import numpy as np
import pytest

from sphere_normals import Camera

MATRIX = np.array([[52, 0, 33], [0, 55, 22], [0, 0, 1]], np.float32)


@pytest.mark.parametrize("lens", [None, (0.1, -0.2, 0.002, -0.003, 0.05), (0.4, -1, 1e-3, 0, 0.5, 0.3, -0.9, 0.5)])
def test_opencv_projects_each_ray_to_its_pixel(lens):
    lens = None if lens is None else np.array(lens, np.float32)
    rays = np.asarray(Camera(MATRIX, 64, 48, lens).rays().direction.stack())
    pixels = cv2.projectPoints(rays.reshape(-1, 3), np.zeros(3), np.zeros(3), MATRIX, lens)[0].reshape(48, 64, 2)
    np.testing.assert_allclose(pixels, np.indices((48, 64))[::-1].transpose(1, 2, 0), atol=0.01)


def test_a_halved_pixel_looks_between_its_four():
    camera = Camera(MATRIX, 64, 48)
    fine, coarse = (np.asarray(one.rays().direction.stack()) for one in (camera, camera.resized(32, 24)))
    np.testing.assert_allclose(coarse, fine.reshape(24, 2, 32, 2, 3).mean((1, 3)), atol=1e-6)


def test_field_of_view_spans_the_longer_side():
    np.testing.assert_allclose(Camera.from_field_of_view(90, 30, 40).matrix, [[20, 0, 14.5], [0, 20, 19.5], [0, 0, 1]])
