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

# The files of a row run on one worker, where they share what takes minutes to trace or to render.
# The rows go first, so that no worker ends on one while the other idles.
_LONGEST_FILES = (
    ("training/test_loop.py", "training/test_stored_run.py"),
    ("synthetic/cameras/test_depth.py", "synthetic/test_rooms.py", "inference/test_quality.py"),
    ("synthetic/light/test_pathtracer.py",),
    ("training/test_stopping.py",),
    ("torch_twin/test_torch_twin.py",),
    ("synthetic/test_render.py",),
)


def pytest_collection_modifyitems(items):
    rows = {Path(__file__).parent / name: row for row, names in enumerate(_LONGEST_FILES) for name in names}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(str(rows.get(item.path, item.path))))
    items.sort(key=lambda item: rows.get(item.path, len(_LONGEST_FILES)))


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
