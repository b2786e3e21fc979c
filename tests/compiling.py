import contextlib

import jax


@contextlib.contextmanager
def compilations():
    """The programs that are compiled meanwhile, or fetched from the cache on disk."""
    programs = []

    def listen(event, _seconds, **details):
        if event.endswith("backend_compile_duration"):
            programs.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield programs
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
