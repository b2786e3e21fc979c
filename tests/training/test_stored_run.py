"""Ten steps of the `smoke` preset, as version 0.3.1 stored them on Python 3.11 with jax 0.10.2."""

import tarfile

import numpy as np
import pytest

import sphere_normals as sn
from tests.probe import corner
from tests.training.launch import ROOT, log, parameters, train


@pytest.fixture
def run(tmp_path):
    with tarfile.open(ROOT / "tests" / "stored" / "run-format-2.tar.gz") as archive:
        archive.extractall(tmp_path / "stored")
    return tmp_path / "stored"


def test_its_weights_give_the_answers_that_they_gave_then(run):
    color, depth, matrix, _ = corner()
    depth[40:100, 20:90] = 0
    result = sn.Predictor.load(run)(color, depth, matrix)
    in_the_hole = np.s_[50:100:20, 55]
    normals = [[0.32576, -0.16812, -0.93039], [0.30295, -0.26686, -0.91488], [0.24008, -0.35167, -0.90482]]
    np.testing.assert_allclose(result.normals[in_the_hole], normals, atol=1e-3)
    np.testing.assert_allclose(result.depth[in_the_hole], [2.73998, 2.28812, 2.01605], rtol=1e-4)
    np.testing.assert_allclose(result.expected_error_deg[in_the_hole], [11.64633, 10.42225, 15.64045], rtol=1e-3)


def test_it_resumes(run):
    before = parameters(run)
    assert "resuming from step 10" in train(run, "--steps", 11)
    assert [row["step"] for row in log(run)] == [10, 11]
    assert 0 < np.abs(parameters(run) - before).max() < 0.02  # One step's worth, so it did not start afresh.
