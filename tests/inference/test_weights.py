from dataclasses import replace

import jax
import numpy as np
import pytest
import safetensors.numpy

from sphere_normals import InputError
from sphere_normals.inference import weights
from sphere_normals.training.presets import PRESETS


@pytest.fixture(scope="module")
def bundled():
    return weights.load_weights(weights.BUNDLED["fast"])


@pytest.mark.parametrize(("name", "most_bytes"), [("fast", 10_000_000), ("sharp", 25_000_000)])
def test_the_bundled_weights_are_small_and_say_what_they_learned_from(name, most_bytes):
    bundled = weights.load_weights(name)
    assert weights.BUNDLED[name].stat().st_size <= most_bytes
    assert bundled.config == PRESETS[name][1].network and "backbone" not in bundled.params
    assert bundled.examples > 0 and all("simulated by sphere-normals" in leg.data for leg in bundled.legs)


@pytest.mark.parametrize("name", ["fast", "sharp"])
def test_weights_survive_a_round_trip(name, tmp_path):
    """Opening the copy also checks the bundled parameters, which opening the original skips."""
    bundled = weights.load_weights(name)
    weights.save_weights(tmp_path / "w", bundled)
    again = weights.load_weights(tmp_path / "w")
    assert (again.config, again.legs) == (bundled.config, bundled.legs)
    assert jax.tree.all(jax.tree.map(np.array_equal, again.params, bundled.params))


def test_loading_is_strict(bundled, tmp_path):
    params = bundled.params
    faults = {
        "should be absent": replace(bundled, config=replace(bundled.config, fusion=False)),
        "is absent": replace(bundled, params={"params": params["params"] | {"depth_head": {}}}),
        "is float16": replace(bundled, params=jax.tree.map(np.float16, params)),
        "not finite": replace(bundled, params=jax.tree.map(lambda x: x * np.nan, params)),
    }
    for message, faulty in faults.items():
        weights.save_weights(tmp_path / "w", faulty)
        with pytest.raises(InputError, match=message):
            weights.load_weights(tmp_path / "w")


def test_cut_foreign_and_newer_files_are_refused(tmp_path):
    files = {
        "cannot be read": weights.BUNDLED["fast"].read_bytes()[:-100],
        "not a sphere-normals": safetensors.numpy.save({"x": np.zeros(1)}),
        "format 4 need a newer": safetensors.numpy.save(
            {"x": np.zeros(1)}, {"sphere-normals": '{"format_version": 4}'}
        ),
    }
    for message, content in files.items():
        (tmp_path / "w").write_bytes(content)
        with pytest.raises(InputError, match=message):
            weights.load_weights(tmp_path / "w")
