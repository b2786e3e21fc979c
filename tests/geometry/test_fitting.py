import numpy as np

from sphere_normals import Camera
from sphere_normals.geometry.fitting import back_project, fit_normals, refit_planes
from tests.probe import angle_deg, corner

_, DEPTH, K, NORMALS = corner()
CAMERA = Camera(K, 160, 120)
NOISY = DEPTH * np.random.default_rng(0).normal(1, 0.004, DEPTH.shape).astype(np.float32)


def test_the_fit_is_the_toolboxs_written_out_for_single_pixels():
    fit, points = fit_normals(NOISY, CAMERA), np.asarray(back_project(NOISY, CAMERA), float)
    steps = np.array([-9, -6, -3, -1, 0, 1, 3, 6, 9])
    for row, column in np.random.default_rng(1).integers(9, 110, (20, 2)):
        near = points[row + steps][:, column + steps].reshape(-1, 3)
        near = near[np.abs(near[:, 2] - NOISY[row, column]) < 0.05 * NOISY[row, column]]
        _, singular, vectors = np.linalg.svd(np.column_stack([near, np.ones(len(near))]))
        assert angle_deg(fit.normals[row, column], vectors[-1, :3] * np.sign(vectors[-1, 3])) < 0.05
        assert abs(fit.confidence[row, column] - (1 - singular[-1] / singular[-2])) < 1e-3


def test_holes_and_lone_pixels_are_not_valid():
    depth = DEPTH.copy()
    depth[20:60, 80:120], depth[40, 100] = 0, 2
    fit = fit_normals(depth, CAMERA)
    assert not fit.valid[20:60, 80:120].any() and not fit.normals[40, 100].any() and fit.valid[:20].all()


def test_refitting_flattens_each_wall_even_two_under_one_label():
    rough, floor = fit_normals(NOISY, CAMERA).normals, NORMALS[..., 1] < 0
    flat = refit_planes(rough, NOISY, CAMERA, (~floor).astype(int))
    np.testing.assert_array_equal(flat[floor], rough[floor])
    assert np.percentile(angle_deg(flat, NORMALS)[~floor], 95) < 0.5 < np.median(angle_deg(rough, NORMALS)[~floor])
