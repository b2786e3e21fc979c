import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from sphere_normals.inference.kept import heal_compiled_programs, read_kept
from tests.disk import no_room_beyond

pytestmark = pytest.mark.filterwarnings("error")  # JAX warns of every entry that it cannot read or write.


@pytest.fixture
def run(tmp_path):
    """Compiles a program anew, as a new process would, and says whether it came from the cache."""
    hits = []

    def listen(event, **_):
        hits.append(event.endswith("cache_hits"))

    def run():
        hits.clear()
        assert jax.jit(lambda x: 3 * x)(np.float32(2)) == 6
        return any(hits)

    settings = {"jax_compilation_cache_dir": str(tmp_path), "jax_persistent_cache_min_compile_time_secs": 0}
    before = {name: jax.config.values[name] for name in settings}

    def use(values):
        for name, value in values.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()

    heal_compiled_programs()
    use(settings)
    jax.monitoring.register_event_listener(listen)
    yield run
    jax.monitoring.unregister_event_listener(listen)
    use(before)


def test_a_damaged_program_is_compiled_again_once(run, tmp_path):
    assert not run() and run()
    (path,) = tmp_path.glob("*lambda*")
    whole = path.read_bytes()
    changed = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(100, len(whole), len(whole) // 5)]
    for damaged in (b"", whole[:-100], *changed):
        path.write_bytes(damaged)
        assert not run() and run()


def test_a_program_that_a_full_disk_cut_only_costs_time(run, tmp_path):
    with no_room_beyond(100):
        assert not run()
    assert [read_kept(path) for path in tmp_path.glob("*lambda*")] == [None]
    assert not run() and run()
