"""The sensors and the glass, on rendered rooms."""

import jax
import numpy as np
import pytest

from sphere_normals.synthetic.cameras.depth import quantise, with_plain_noise
from sphere_normals.synthetic.cameras.holes import shadows
from sphere_normals.synthetic.cameras.sensor import DEPTH_CAMERAS
from sphere_normals.synthetic.labels import LABELS
from sphere_normals.synthetic.luck import Luck
from sphere_normals.synthetic.render import room_key
from tests.rooms import CLOSE_UP, CONFIG, pictured, rendered, sensed, staged


@pytest.fixture(scope="module")
def frames():
    return [rendered(index) for index in range(24)]


@pytest.fixture(scope="module")
def glassware():
    """The number of the close-up that shows the most glass."""
    return max(range(8), key=lambda index: (rendered(index, CLOSE_UP).phantom_depth > 0).mean())


def measured_by(kind, frames):
    depth = np.array([sensed(frame, kind, seed) for seed, frame in enumerate(frames)])
    return depth, np.array([frame.depth for frame in frames])


@pytest.mark.parametrize("kind", DEPTH_CAMERAS)
def test_cameras_are_noisy_but_near_the_truth(frames, kind):
    depth, exact = measured_by(kind, frames[:12])
    both = (depth > 0) & (exact > 0)
    assert np.isfinite(depth).all() and (depth >= 0).all()
    assert 1e-3 < np.median(np.abs(depth[both] / exact[both] - 1)) < 0.02
    least, most = (0, 0.1) if kind == "phone-lidar" else (0.08, 0.4)
    assert least < (depth == 0).mean() < most


def test_clean_depth_is_exact_to_its_rounding(frames):
    depth, exact = measured_by("clean", frames)
    assert np.abs(depth - exact)[depth > 0].max() < 5.1e-4 and (depth > 0).mean() > 0.8


def test_a_quantised_ramp_has_hard_stairs_in_some_frames_and_soft_ones_in_most():
    ramp = np.tile(np.linspace(10, 14, 200, dtype=np.float32), (50, 1))
    keys = jax.random.split(jax.random.key(0), 40)
    stairs = np.array(jax.vmap(lambda key: quantise(Luck(key), ramp, np.float32(0.5)))(keys)) / 0.5
    assert (4 * stairs % 1 == 0).all()  # Each is the mean of four whole steps.
    assert stairs.mean((1, 2)) == pytest.approx(24, abs=0.02)
    assert 0.6 < (stairs % 1 != 0).any((1, 2)).mean() < 0.95


def test_plain_noise_is_slight_and_leaves_outlines_and_holes_in_place():
    exact = np.tile(np.float32([0, 1, 2]).repeat(20), (50, 1))
    noisy = np.array(with_plain_noise(Luck(jax.random.key(0)), exact))
    np.testing.assert_allclose(noisy, exact, rtol=0.03)
    assert noisy[:, -20:].std() > 1e-4


def test_scan_lines_and_points_leave_most_pixels_out(frames):
    lines, points = ((measured_by(kind, frames)[0] > 0).mean((1, 2)) for kind in ("scan-lines", "sparse-points"))
    assert 0.02 < np.median(lines) < 0.15 and points.min() < 0.001 and points.max() > 0.1


def test_a_phone_loses_what_lies_between_its_dots(frames):
    wall = frames[0]._replace(depth=np.full((240, 320), 2, np.float32), phantom_depth=np.zeros((240, 320), np.float32))
    with_a_wire = wall._replace(depth=np.where(np.arange(320) == 151, 1, wall.depth))
    assert np.median([sensed(with_a_wire, "phone-lidar", seed)[:, 151] for seed in range(9)]) > 1.6


def test_holes_follow_the_material(frames):
    lost, dropout = measured_by("structured-light", frames)[0] == 0, np.array([frame.dropout for frame in frames])
    assert lost[dropout > 0.8].mean() > 2 * lost[dropout < 0.1].mean()


def with_and_without_glass(index):
    scene, view = staged(room_key(1, index), CLOSE_UP)
    return [jax.device_get(pictured(room_key(1, index), one, view)) for one in (scene, scene.opaque())]


def test_glass_is_the_target_and_what_is_behind_it_the_phantom(glassware):
    frame, bare = with_and_without_glass(glassware)
    glass = frame.depth < bare.depth
    assert glass.mean() > 0.03
    np.testing.assert_allclose(frame.phantom_depth[glass], bare.depth[glass], 1e-4)


def test_glass_can_be_seen_and_seen_through():
    likeness, change = [], []
    for frame, bare in map(with_and_without_glass, range(8)):
        if (glass := frame.depth < bare.depth).mean() > 0.002:
            seen, behind = frame.color[glass].mean(1), bare.color[glass].mean(1)
            likeness.append(np.corrcoef(seen, behind)[0, 1])
            change.append(np.abs(seen - behind).mean())
    assert np.median(likeness) > 0.4 and np.median(change) > 4, (likeness, change)


def test_on_glass_a_camera_gives_holes_and_the_depth_behind(glassware):
    frame = rendered(glassware, CLOSE_UP)
    glass = frame.phantom_depth > 1.05 * frame.depth
    depth = np.array([sensed(frame, "active-stereo", seed)[glass] for seed in range(12)])
    behind = depth > (frame.depth + frame.phantom_depth)[glass] / 2
    assert (depth == 0).mean() > 0.2 and behind[depth > 0].mean() > 0.6


def test_a_mirror_seems_as_deep_as_the_way_to_what_it_shows():
    scene, view = staged(room_key(1, 0), CONFIG)
    is_floor = scene.labels == LABELS["floor"]
    materials = scene.materials._replace(gloss=np.where(is_floor, np.float32(0.95), scene.materials.gloss))
    frame = pictured(room_key(1, 0), scene._replace(materials=materials), view)
    floor = frame.labels == LABELS["floor"]
    seeming = view.position + view.axes.outward(frame.camera.rays().direction * frame.phantom_depth)
    below = -seeming.z[floor & (frame.phantom_depth < 20)]  # As far under the floor as the real thing is above it.
    assert -1e-2 < below.min() < 0.05 and 0.1 < below.max() < 3.2


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("onward", [True, False])
def test_a_shadow_lies_on_the_far_surface_and_is_as_wide_as_the_parallax(axis, onward):
    disparity = np.full((20, 20), 1.0)
    disparity[8:12, 8:12] = 5
    expected = np.zeros((20, 20), bool)
    expected[slice(12, 15) if onward else slice(5, 8), 8:12] = True
    np.testing.assert_array_equal(shadows(disparity, axis, onward), expected.T if axis else expected)
