import subprocess
import sys

import jax
import numpy as np
import pytest

import sphere_normals as sn
from sphere_normals.geometry.fitting import back_project
from tests.probe import WIDE_CAMERA, angle_deg, corner

PROBE = corner()
COLOR, DEPTH, K, NORMALS = PROBE
NOISY = DEPTH * np.random.default_rng(0).normal(1, 0.004, DEPTH.shape).astype(np.float32)
NOISY[70:100, 30:70] = 0


def assert_sound(result, matrix):
    height, width = result.depth.shape
    has_scale = result.measured.any()
    assert (np.isfinite(result.expected_depth_error) == has_scale).all() and (result.expected_depth_error > 0).all()
    assert all(np.isfinite(field).all() for field in result._replace(expected_depth_error=0))
    np.testing.assert_allclose(np.linalg.norm(result.normals, axis=-1), 1, atol=1e-4)
    assert ((result.normals * sn.Camera(matrix, width, height).rays().direction.stack()).sum(-1) < 0).all()
    assert 0 <= result.confidence.min() <= result.confidence.max() <= 1 + 1e-6


@pytest.mark.parametrize("size", [(160, 120), (640, 480)])
def test_a_clean_corner_is_recovered(predictor, size):
    probe = corner(*size)
    result = predictor(probe.color, probe.depth, probe.matrix)
    assert_sound(result, probe.matrix)
    assert angle_deg(result.normals, probe.normals).mean() < 1.5
    assert np.abs(result.depth - probe.depth).mean() < 0.004


def test_noise_is_removed_and_a_hole_filled(predictor):
    result, hole = predictor(COLOR, NOISY, K), NOISY == 0
    np.testing.assert_array_equal(result.measured, ~hole)
    assert angle_deg(result.normals, NORMALS).mean() < 3
    assert np.abs(result.depth - DEPTH)[~hole].mean() < 0.6 * np.abs(NOISY - DEPTH)[~hole].mean()
    assert np.abs(result.depth - DEPTH)[hole].mean() < 0.05
    assert not result.confidence[hole].any() and result.confidence[~hole].mean() > 0.8
    assert result.expected_error_deg[hole].mean() > result.expected_error_deg[~hole].mean()
    assert 0 < result.doubtful_share < 1


def test_the_expected_depth_error_is_in_the_unit_of_depth_and_higher_in_a_hole(predictor):
    result, hole = predictor(COLOR, NOISY, K), NOISY == 0
    assert result.expected_depth_error[hole].mean() > 1.5 * result.expected_depth_error[~hole].mean()
    assert 0.001 < np.median(result.expected_depth_error[~hole]) < 0.015  # The noise is 8 mm.
    np.testing.assert_allclose(
        predictor(COLOR, 2 * NOISY, K).expected_depth_error, 2 * result.expected_depth_error, 0.01
    )


@pytest.mark.parametrize("scale", [5, 0.01])
def test_the_unit_of_depth_does_not_matter(predictor, scale):
    plain, scaled = predictor(COLOR, NOISY, K), predictor(COLOR, NOISY * scale, K, units_per_metre=1)
    change = angle_deg(plain.normals, scaled.normals)
    assert change.mean() < 0.005 and change.max() < 0.5
    np.testing.assert_allclose(scaled.depth, scale * plain.depth, rtol=1e-3)


@pytest.mark.parametrize("hole", [-1, np.nan, np.inf, -np.inf, 65535, 65.535])
def test_every_spelling_of_a_hole_is_one(predictor, hole):
    spelled = predictor(COLOR, np.where(NOISY > 0, NOISY, hole), K)
    np.testing.assert_array_equal(spelled.normals, predictor(COLOR, NOISY, K).normals)


def test_other_number_types_give_the_same_answer(predictor):
    millimetres = np.round(1000 * NOISY).astype(np.uint16)
    expected, result = predictor(COLOR, millimetres / 1000, K), predictor(COLOR / 255, millimetres, K.tolist())
    assert angle_deg(result.normals, expected.normals).max() < 0.1
    np.testing.assert_allclose(result.depth, expected.depth, rtol=1e-3)


def test_alpha_is_dropped_and_grey_repeated(predictor):
    grey, expected = COLOR[..., 0], predictor(COLOR[..., [0, 0, 0]], NOISY, K).normals
    for color in (grey, np.dstack([grey, grey, grey, 255 - grey])):
        np.testing.assert_array_equal(predictor(color, NOISY, K).normals, expected)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_or_mirrored_frame_gives_its_own_normals(predictor, turns, mirrored):
    turn = np.linalg.matrix_power([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], turns) @ np.diag([1 - 2 * mirrored, 1, 1])
    probe = corner(rays=np.asarray(sn.Camera(K, 160, 120).rays().direction.stack()) @ turn)
    assert angle_deg(predictor(probe.color, probe.depth, probe.matrix).normals, probe.normals @ turn.T).mean() < 1.5


def test_a_wall_at_the_rim_of_a_wide_view_has_a_normal_that_points_away(predictor):
    camera, normal = sn.Camera.from_field_of_view(90, 160, 120), np.array([-0.95, 0, 0.312])
    facing = -np.asarray(camera.rays().direction.stack()) @ normal
    result = predictor(COLOR * 0 + 128, (0.5 / np.maximum(facing, 0.1)).astype(np.float32), camera)
    assert angle_deg(result.normals, normal)[facing > 0.3].mean() < 3


def test_a_still_noisy_wall_does_not_flicker(predictor):
    random = np.random.default_rng(0)
    answers = np.array([predictor(COLOR, random.normal(DEPTH, 0.003).astype(np.float32), K).normals for _ in range(5)])
    assert angle_deg(answers[1:], answers[:-1]).mean() < 0.7


@pytest.mark.parametrize("density", [0, 0.01, 0.5])
def test_sparse_or_absent_depth_still_gives_sound_normals(predictor, density):
    result = predictor(COLOR, DEPTH * (np.random.default_rng(0).random(DEPTH.shape) < density), K)
    assert_sound(result, K)
    assert np.median(np.abs(result.depth - DEPTH * (density > 0))) < 0.08


def test_one_outlier_moves_nothing_else(predictor):
    spiked = NOISY.copy()
    spiked[30, 110] = 60
    plain, result = predictor(COLOR, NOISY, K), predictor(COLOR, spiked, K)
    assert np.percentile(angle_deg(plain.normals, result.normals), 99) < 1
    assert result.confidence[30, 110] < 0.5


def test_a_step_stays_on_its_column(predictor):
    near = np.indices((480, 640))[1] < 301
    result = predictor(
        np.where(near[..., None], COLOR[0, 0], COLOR[-1, -1]), np.where(near, 1.0, 3.0), corner(640, 480).matrix
    )
    assert (np.abs(result.depth - np.where(near, 1, 3)) < 0.05).mean() > 0.9995


@pytest.mark.parametrize("size", [(53, 37), (9, 1)])
def test_depth_alone_works_at_odd_sizes(predictor, size):
    probe = corner(*size)
    result = predictor(None, probe.depth, probe.matrix)
    assert result.normals.shape == probe.normals.shape
    assert_sound(result, probe.matrix)


def test_larger_colour_sets_the_grid_and_a_camera_knows_its_size(predictor):
    large = corner(604, 453)
    result = predictor(large.color, DEPTH, large.matrix)
    assert angle_deg(result.normals, large.normals).mean() < 2
    assert np.abs(result.depth - large.depth).mean() < 0.005
    assert angle_deg(predictor(large.color, DEPTH, sn.Camera(K, 160, 120)).normals, result.normals).max() < 0.1


def test_lens_distortion_bends_the_rays(predictor):
    camera = sn.Camera(K, 160, 120, np.array([-0.25, 0.05, 0.003, 0, 0]))
    bent = corner(rays=np.asarray(camera.rays().direction.stack()))
    told, untold = (
        angle_deg(predictor(bent.color, bent.depth, given).normals, bent.normals).mean() for given in (camera, K)
    )
    assert told < min(1.5, 0.7 * untold)


@pytest.mark.parametrize("normal", [(0, 0, -1), (-0.28, 0, -0.96)])
def test_a_wall_is_flat_into_the_corner_of_a_wide_lens(predictor, normal):
    camera = WIDE_CAMERA.resized(320, 200).cropped(160, 80, 160, 120)
    depth = -2 / (np.asarray(back_project(np.float32(1), camera)) @ normal)
    result = predictor(COLOR * 0 + 128, depth, camera)
    assert angle_deg(result.normals, normal).mean() < 3
    assert np.percentile(np.abs(result.depth / depth - 1), 99) < 0.03


def test_a_frame_is_the_same_alone_in_a_batch_and_under_vmap(predictor):
    colors, depths, alone = np.stack([COLOR, COLOR]), np.stack([DEPTH, NOISY]), predictor(COLOR, NOISY, K)
    np.testing.assert_array_equal(predictor(colors, depths, K).normals[1], alone.normals)
    mapped = jax.jit(jax.vmap(predictor.apply, (None, 0, 0, None)))(predictor.params, colors, depths, K)
    assert angle_deg(mapped.normals[1], alone.normals).max() < 0.1


@pytest.mark.slow
def test_gradients_reach_the_depth_and_are_finite_in_holes(predictor):
    def objective(depth):
        result = predictor.apply(predictor.params, COLOR, depth, K)
        return result.normals[..., 1].mean() + result.depth.mean()

    gradient = jax.jit(jax.grad(objective))(np.where(NOISY > 0, NOISY, np.nan))
    assert np.isfinite(gradient).all() and gradient[NOISY > 0].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DEPTH, COLOR, K), "depth must be"),
        ((COLOR.transpose(2, 0, 1), DEPTH, K), "channels last"),
        ((COLOR[:90], DEPTH, K), "160x90 and depth is 160x120"),
        ((COLOR * 1.0, DEPTH, K), "between 0 and 1"),
        ((COLOR, DEPTH.astype(np.uint8), K), "picture of depth"),
        ((COLOR, DEPTH, K.T), "transposed"),
        ((COLOR, DEPTH, K * 0), "focal lengths"),
        ((COLOR, DEPTH, K / [[160], [120], [1]]), "normalised"),
        ((corner(320, 240).color, DEPTH, K), "the depth's"),
        ((None, DEPTH[..., None, None, None], K), "depth must be"),
        ((None, "depth.png", K), "real numbers"),
        ((COLOR, 1000 * DEPTH, K), r"units_per_metre \(.*1000 gives"),
        ((COLOR, DEPTH.astype(int), K), "units_per_metre"),
        ((COLOR, DEPTH, corner(80, 60).matrix), "not 160x120"),
        ((COLOR, DEPTH, corner(320, 240).matrix), "not 160x120"),
        ((None, np.ones((480, 640)), sn.Camera.from_field_of_view(70, 1280, 720).matrix), "1280 wide and 720 high"),
        ((None, np.ones((480, 640)), sn.Camera.from_field_of_view(70, 848, 480).matrix), "848 wide and 480 high"),
        ((COLOR, DEPTH, sn.Camera(K, 160, 90)), "the camera is 160x90"),
        ((COLOR, DEPTH, sn.Camera(K, 160, 120, np.full(14, 0.01))), "only zeros after"),
        ((COLOR, DEPTH, sn.Camera(K, 160, 120, np.full(3, 0.01))), "4, 5 or 8"),
        ((COLOR, DEPTH, sn.Camera(K, 160, 120, np.full((2, 5), 0.01))), "one for each frame"),
        ((COLOR, DEPTH, np.eye(4)), "3x3"),
        ((None, np.broadcast_to(np.float32(1), (9000, 9000)), K), "outside the limit"),
    ],
)
def test_what_cannot_be_a_frame_is_refused(predictor, arguments, message):
    with pytest.raises(sn.InputError, match=message):
        predictor(*arguments)


def test_prediction_imports_no_training_library():
    script = (
        "import sys, sphere_normals as sn; sn.Predictor.load(); print({'orbax', 'optax', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
