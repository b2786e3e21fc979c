import os
from pathlib import Path

import hypothesis
import jax
import pytest

import sphere_normals as sn

# Workers and subprocesses share compiled programs, and leave the user's own cache alone.
_CACHE = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "jax"))
jax.config.update("jax_compilation_cache_dir", _CACHE)
hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def predictor():
    return sn.Predictor.load()
