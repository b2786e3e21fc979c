import numpy as np
import pytest

from sphere_normals.reconstruction.cleaning import Witnesses, without_floaters
from sphere_normals.reconstruction.volume import Volume
from tests.captures.scene import pose_of
from tests.reconstruction.corner import wall

VOXEL = 0.02
HERE = np.eye(4)


def fused(*scans, pose=HERE):
    volume, witnesses = Volume(VOXEL, 100), Witnesses(VOXEL)
    for scan in scans:
        volume.add(scan, pose)
        witnesses.offer(scan, pose)
    volume.drop_unsure()
    return cleaned(volume, witnesses)


def cleaned(volume, witnesses):
    mesh = volume.mesh()
    return without_floaters(mesh, witnesses, volume.skirts(mesh))


def test_a_wall_comes_back_in_its_place_and_colour_facing_the_camera():
    pose = pose_of((0.3, -0.2, 0.1), (0.4, 0.7, -0.2))
    mesh = fused(wall(1.507), pose=pose)
    np.testing.assert_allclose((mesh.vertices - pose[:3, 3]) @ pose[:3, 2], 1.507, atol=1e-4)
    assert (mesh.colors == (200, 100, 50)).all()
    first, second, third = mesh.vertices[mesh.triangles.T]
    assert (np.cross(second - first, third - first) @ pose[:3, 2] <= 0).all()
    assert np.median(mesh.normals @ pose[:3, 2]) < -0.999


def test_pixels_count_by_the_inverse_square_of_their_error():
    weights = 1 / (1 + (np.array([0.004, 0.012]) / 0.002) ** 2)
    mesh = fused(wall(1.5, error=0.004), wall(1.514, error=0.012))
    assert np.median(mesh.vertices[:, 2]) == pytest.approx(np.average([1.5, 1.514], weights=weights), abs=1e-4)


@pytest.mark.parametrize("guessed", [1.52, 1.2])
def test_no_number_of_sure_guesses_overrules_one_poor_measurement(guessed):
    guess = wall(guessed, error=0.001, is_measured=False)
    depths = fused(wall(1.5, error=0.03), *[guess] * 20).vertices[:, 2]
    assert np.mean(np.abs(depths - 1.5) < 0.001) > 0.95


@pytest.mark.parametrize(("error", "is_filled"), [(0.01, True), (0.2, False)])
def test_a_guess_fills_a_gap_unless_it_is_poor(error, is_filled):
    scan = wall(1.507)
    scan.is_measured[40:80, 60:100], scan.expected_depth_error[40:80, 60:100] = False, error
    assert (np.abs(fused(scan).vertices[:, :2]).max(1).min() < VOXEL) == is_filled


def test_what_other_views_looked_through_is_taken_away():
    ghost = wall(1.507)
    ghost.depth[30:90, 40:120] = 1.0
    volume, witnesses = Volume(VOXEL, 100), Witnesses(VOXEL)
    for scan, across in ((ghost, 0), (wall(1.507), 0.2), (wall(1.507), -0.2)):
        volume.add(scan, pose_of((across, 0, 0)))
        witnesses.offer(scan, pose_of((across, 0, 0)))
    assert volume.mesh().vertices[:, 2].min() < 1.01
    assert cleaned(volume, witnesses).vertices[:, 2].min() > 1.4


def test_no_skirt_hangs_back_from_the_outline_of_a_board():
    scan = wall(1.707)
    scan.depth[30:90, 40:120] = 1.507
    volume = Volume(VOXEL, 100)
    volume.add(scan, HERE)

    def counts(mesh):
        depths = mesh.vertices[:, 2]
        return {"board": np.sum(np.abs(depths - 1.507) < 1e-3), "skirt": np.sum((depths > 1.515) & (depths < 1.69))}

    whole, trimmed = counts(volume.mesh()), counts(fused(scan))
    assert whole["skirt"] > 100
    assert trimmed["skirt"] == 0
    assert trimmed["board"] > 0.9 * whole["board"]


def test_a_small_thing_stays_when_its_skirt_goes():
    scan = wall(1.707)
    scan.depth[50:68, 70:88] = 1.507
    assert np.sum(np.abs(fused(scan).vertices[:, 2] - 1.507) < 1e-3) > 50


def test_seeing_a_scene_again_takes_no_more_blocks():
    volume = Volume(VOXEL, 100)
    volume.add(wall(1.5), HERE)
    blocks = len(volume)
    volume.add(wall(1.5), HERE)
    assert len(volume) == blocks > 100
