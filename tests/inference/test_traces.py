import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from sphere_normals.geometry import planes
from sphere_normals.inference import traces


@pytest.fixture
def run(tmp_path):
    """Calls a new `compiled` function, as a new process would, and says whether it was traced."""

    def run(gain, x=(1.0, 2.0)):
        traced = []
        (result,) = traces.compiled(lambda x: traced.append(1) or (gain * x,), gain)(np.float32(x))
        np.testing.assert_array_equal(result, gain * np.float32(x))
        return bool(traced)

    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "cache"))
    yield run
    jax.config.update("jax_compilation_cache_dir", before)
    compilation_cache.reset_cache()


def test_a_trace_is_reused_until_something_that_shaped_it_changes(run, monkeypatch):
    assert run(2) and not run(2)
    assert run(3) and run(2, [1.0]) and not run(2)
    with jax.default_matmul_precision("highest"):
        assert run(2)
    monkeypatch.setattr(traces, "_SOURCE", b"edited")
    assert run(2)


def test_a_patched_function_neither_leaves_its_trace_to_others_nor_takes_theirs(run, monkeypatch):
    def call():
        return traces.compiled(lambda x: (planes.invert(x),), None)(np.float32(4))[0]

    for _ in range(2):
        with monkeypatch.context() as patch:
            patch.setattr(planes, "invert", lambda x: -x)
            assert call() == -4
        assert call() == 0.25


def test_a_damaged_or_unwritable_cache_only_costs_time(run, tmp_path):
    run(2)
    (path,) = (tmp_path / "cache" / "traces").iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:-200], b"", whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]):
        path.write_bytes(damaged)
        assert run(2) and not run(2)
    path.unlink()
    path.mkdir()
    assert run(2) and run(2)


def test_only_the_first_use_says_that_it_is_compiling(run, caplog):
    with caplog.at_level("INFO", "sphere_normals"):
        run(2)
        run(2)
    assert ["compiling" in record.message for record in caplog.records] == [True]
