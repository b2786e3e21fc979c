"""What a loop on a robot needs of the call."""

import gc
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import jax
import numpy as np
import pytest
from jax.extend.backend import get_backend

import sphere_normals as sn
from sphere_normals.inference import programs
from tests.compiling import compilations
from tests.networks import random_weights
from tests.probe import angle_deg, corner

COLOR, DEPTH, K, NORMALS = corner()
MILLIMETRES = np.round(1000 * DEPTH).astype(np.uint16)
PATCH = np.zeros(DEPTH.shape, bool)
PATCH[20:50, 90:130] = True
LENS = np.array([-0.25, 0.05, 0.003, 0, 0])

PLAIN = {"color": COLOR, "depth": MILLIMETRES, "intrinsics": K}
FORMS = {
    "big-endian": {"depth": MILLIMETRES.astype(">u2"), "color": (257 * COLOR.astype(np.uint16)).astype(">u2")},
    "a channel axis": {"depth": MILLIMETRES[..., None]},
    "float millimetres": {"depth": MILLIMETRES.astype(">f8"), "units_per_metre": 1000},
    "another unit": {"depth": 4 * MILLIMETRES.astype(np.int64), "units_per_metre": 4000},
    "float colour": {"color": COLOR / 255},
    "strided": {"depth": np.asfortranarray(MILLIMETRES), "color": COLOR[..., ::-1].copy()[..., ::-1]},
    "JAX's arrays": {name: jax.device_put(array) for name, array in PLAIN.items()},
    "a flat K": {"intrinsics": K.ravel().tolist()},
    "an empty D": {"intrinsics": sn.Camera(K.ravel(), 160, 120, [])},
    "a D of zeros": {"intrinsics": sn.Camera(K, 160, 120, np.zeros((1, 5)))},
}


def assert_same(result, expected):
    for field, expected_field in zip(result, expected, strict=True):
        np.testing.assert_array_equal(field, expected_field)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_frame_gives_the_same_answer_from_the_same_program(predictor, form):
    expected = predictor(**PLAIN)
    with compilations() as compiled:
        assert_same(predictor(**PLAIN | form), expected)
    assert not compiled


def test_nothing_compiles_after_warming_up(predictor):
    predictor.warm_up((160, 120), (160, 120))
    with compilations() as compiled:
        bent = predictor(COLOR, DEPTH, sn.Camera(K, 160, 120, LENS))
        for lens in (LENS[:4], LENS[:, None], np.pad(LENS, (0, 9))):
            assert_same(predictor(COLOR, DEPTH, sn.Camera(K, 160, 120, lens)), bent)
        predictor(None, DEPTH, K)
        predictor(COLOR, None, K)
        predictor(np.stack([COLOR] * 3), np.stack([DEPTH] * 3)[..., None], sn.Camera(K, 160, 120, LENS))
    assert not compiled


def test_what_a_mask_hides_is_a_hole(predictor):
    masked = np.ma.array(np.where(PATCH, 0.4, DEPTH), mask=PATCH)
    assert_same(predictor(COLOR, masked, K), predictor(COLOR, DEPTH * ~PATCH, K))
    np.testing.assert_array_equal(predictor([COLOR], [masked], K).measured[0], ~PATCH)


@pytest.mark.parametrize("limit", [-np.inf, np.inf])
def test_what_is_out_of_the_sensors_range_is_never_a_sure_surface(predictor, limit):
    result, hole = (predictor(COLOR, np.where(PATCH, value, DEPTH), K) for value in (limit, 0))
    assert np.isfinite(sn.points_of(hole, K)[PATCH]).any()
    assert np.isnan(sn.points_of(result, K)[PATCH]).all()
    assert (result.expected_error_deg[PATCH] == 90).all() and not np.isfinite(result.expected_depth_error[PATCH]).any()
    np.testing.assert_array_equal(result.depth, hole.depth * ~PATCH if limit < 0 else hole.depth)


def test_a_changing_region_of_interest_compiles_nothing_and_keeps_its_border(predictor):
    color, depth, matrix, normals = corner(320, 240)
    noisy = np.random.default_rng(0).normal(depth, 0.002 * depth)
    whole = predictor(color, noisy, matrix)
    sn.points_of(whole, matrix)
    for left, top, width, height in [(0, 0, 301, 199), (130, 90, 150, 131), (10, 100, 99, 77)]:
        window = np.s_[top : top + height, left : left + width]
        camera = sn.Camera(matrix, 320, 240).cropped(left, top, width, height)
        with compilations() as compiled:
            result = predictor(color[window], noisy[window], camera)
            sn.surface_of(result, camera, color[window])
        assert not compiled and result.measured.all() and result.doubtful_share < 0.3
        border = np.pad(np.zeros((height - 3, width - 3), bool), (0, 3), constant_values=True)
        assert angle_deg(result.normals, normals[window])[border].mean() < 2.5
        assert np.abs(result.depth / depth[window] - 1)[border].mean() < 0.005


def test_an_off_centre_crop_may_have_depth_of_half_the_size(predictor):
    large, window = corner(320, 240), np.s_[60:240, 84:318]
    camera = sn.Camera(large.matrix, 320, 240).cropped(84, 60, 234, 180)
    camera = replace(camera, matrix=camera.matrix.tolist())
    result = predictor(large.color[window], DEPTH[30:120, 42:159], camera)
    assert angle_deg(result.normals, large.normals[window]).mean() < 2
    assert np.abs(result.depth - large.depth[window]).mean() < 0.005


def test_programs_that_are_no_longer_used_are_freed(monkeypatch):
    monkeypatch.setattr(programs, "MOST_PROGRAMS", 2)
    double = programs.Programs(lambda gain, x: (gain * x,), None)

    def held_after(*sizes):
        for size in sizes:
            assert double(np.float32(2), np.ones(size, np.float32))[0].shape == (size,)
        gc.collect()
        return len(get_backend().live_executables())

    assert held_after(1, 2) >= held_after(3, 4, 5, 6)
    with compilations() as compiled:
        held_after(5, 6, 1, 6)
    assert len(compiled) == 1


def test_threads_may_share_a_predictor(predictor):
    depths = [DEPTH, DEPTH * ~PATCH] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda depth: predictor(COLOR, depth, K), depths))
    for result, depth in zip(results, depths, strict=True):
        assert_same(result, predictor(COLOR, depth, K))


def test_a_predictor_can_be_pickled(predictor):
    for original in (predictor, sn.ColorPredictor(random_weights("unet-small"))):
        copy = pickle.loads(pickle.dumps(original))
        assert type(copy) is type(original) and copy.config == original.config
        jax.tree.map(np.testing.assert_array_equal, copy.params, original.params)


def test_unpickled_copies_compile_once_between_them(predictor):
    expected = pickle.loads(pickle.dumps(predictor))(**PLAIN)
    with compilations() as compiled:
        assert_same(pickle.loads(pickle.dumps(predictor))(**PLAIN), expected)
    assert not compiled


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_told_why_it_cannot_predict(predictor):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            with pytest.raises(RuntimeError, match=r"forked.*spawn"):
                pool.submit(predictor, COLOR, DEPTH, K).result(timeout=120)
        finally:
            pool.kill_workers()


@pytest.mark.parametrize("units", [0, -1000, np.nan])
def test_a_unit_must_be_positive(predictor, units):
    with pytest.raises(sn.InputError, match="units_per_metre must be positive"):
        predictor(COLOR, DEPTH, K, units_per_metre=units)
