import functools
import subprocess
import sys
from pathlib import Path
from unittest import mock

import flax.linen as nn
import jax
import pytest

from sphere_normals.geometry.camera import Camera
from sphere_normals.inference import predictor as predictor_module
from sphere_normals.inference.live_code import live_digest
from sphere_normals.models import pipeline


def scaled(original, gain):
    @functools.wraps(original)
    def patched(*arguments):
        return gain * original(*arguments)

    return patched


@pytest.mark.parametrize(
    ("owner", "name", "patches"),
    [
        (predictor_module, "predict", [scaled(pipeline.predict, gain) for gain in (1, -1)]),
        (pipeline, "upsample", [jax.jit(scaled(pipeline.upsample, gain)) for gain in (1, -1)]),
        (pipeline, "invert", [mock.Mock(return_value=value) for value in (1, -1)]),
        (pipeline, "_FACTORS", [(1,), (2,)]),
        (Camera, "unproject", [scaled(Camera.unproject, gain) for gain in (1, -1)]),
        (nn.Dense, "__call__", [scaled(nn.Dense.__call__, gain) for gain in (1, -1)]),
        (jax.image, "resize", [functools.partial(jax.image.resize, antialias=flag) for flag in (True, False)]),
    ],
)
def test_each_patch_of_the_pipeline_is_another_program(predictor, monkeypatch, owner, name, patches):
    digests = [live_digest(predictor.apply)]
    for patch in patches:
        with monkeypatch.context() as patching:
            patching.setattr(owner, name, patch)
            digests.append(live_digest(predictor.apply))
    assert len(set(digests)) == 3 and live_digest(predictor.apply) == digests[0]


def test_a_spy_may_hold_the_tracers_that_it_saw():
    seen = []
    jax.eval_shape(spy := lambda x: seen.append(x), 1.0)
    assert live_digest(spy) == live_digest(spy) != live_digest(scaled)


def test_another_process_has_the_same_digest():
    """Else no trace would ever be found again."""
    script = (
        "import sphere_normals as sn; from sphere_normals.inference.live_code import live_digest;"
        "print(live_digest(sn.Predictor.load().apply, sn.ColorPredictor).hex())"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", start + script], cwd=Path(__file__).parents[2], text=True)
        for start in ("", "import sphere_normals.cli.main, sphere_normals.jobs.predict;")
    )
    assert first == second and len(bytes.fromhex(first)) == 32
