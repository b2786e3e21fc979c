import os
from pathlib import Path

import hypothesis
import jax
import pytest

import sphere_normals as sn

# Tests run each program on little data, so compiling is most of their time. This flag shortens it.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning"  # In subprocesses too.
# Long enough for a slow mirror. An inherited timeout of over 24 days would overflow in httpcore2.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "3600"
# Workers and subprocesses share compiled programs, and leave the user's own cache alone.
_CACHE = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "jax"))
jax.config.update("jax_compilation_cache_dir", _CACHE)
jax.config.update("jax_platforms", "cpu")
hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# The first two compile programs that many other files then find in the cache.
_LONGEST_FILES = (
    "training/test_loop.py",
    "synthetic/cameras/test_depth.py",
    "synthetic/light/test_pathtracer.py",
    "synthetic/test_render.py",
    "training/test_stopping.py",
    "torch_twin/test_torch_twin.py",
)


def pytest_collection_modifyitems(items):
    """The files that take minutes go first, so that no worker ends on one while the other idles."""
    places = {Path(__file__).parent / name: place for place, name in enumerate(_LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.fixture(scope="session")
def predictor():
    return sn.Predictor.load()


@pytest.fixture
def here(tmp_path, monkeypatch, predictor):
    """Commands run in an empty folder, and share one compiled predictor."""
    load = sn.Predictor.load
    monkeypatch.setattr(
        sn.Predictor, "load", lambda path=None, backbone=None: load(path, backbone) if path else predictor
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path
