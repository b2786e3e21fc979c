import jax
import numpy as np

from sphere_normals.synthetic.cameras import stereo


def test_a_match_is_carried_across_a_bare_patch_but_yields_to_evidence():
    costs = np.zeros((8, 1, 12), np.float32)
    costs[:, 0, :3] = (np.arange(8) != 5)[:, None]  # Three pixels match at 5, and nine match anywhere.
    along_paths = jax.jit(stereo._along_paths)
    assert along_paths(costs, 0.1).argmin(0).tolist() == [[5] * 12]
    costs[:, 0, -1] = np.arange(8) != 1
    assert along_paths(costs, 0.1).argmin(0)[0, [0, -1]].tolist() == [5, 1]


def test_speckles_are_dropped_and_a_large_wrong_patch_stays():
    disparity = np.full((40, 80), 10.0, np.float32)
    disparity[10:30, 10:30] = 20
    disparity[10:30, 50:70] = np.random.default_rng(0).uniform(0, 30, (20, 20))
    is_speckle = jax.jit(stereo._is_speckle)(disparity, 1.0)
    assert not is_speckle[12:28, 12:28].any()
    assert is_speckle[12:28, 52:68].all()
