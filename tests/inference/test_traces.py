import jax
import numpy as np
import pytest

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


def test_a_trace_is_reused_until_something_that_shaped_it_changes(run, monkeypatch):
    assert run(2) and not run(2)
    assert run(3) and run(2, [1.0]) and not run(2)
    with jax.default_matmul_precision("highest"):
        assert run(2)
    monkeypatch.setattr(traces, "_SOURCE", b"edited")
    assert run(2)


def test_a_damaged_or_unwritable_cache_only_costs_time(run, tmp_path):
    run(2)
    (path,) = (tmp_path / "cache" / "traces").iterdir()
    for damaged in (path.read_bytes()[:-200], b""):
        path.write_bytes(damaged)
        assert run(2) and not run(2)
    path.unlink()
    path.mkdir()
    assert run(2) and run(2)
