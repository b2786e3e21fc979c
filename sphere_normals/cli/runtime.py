"""Settings of the whole process, which the command may choose and the library may not."""

import ctypes
import os
import platform

import platformdirs

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def _keep_freed_memory() -> None:
    """glibc returns large buffers to the system, and faulting them in again takes a fifth of a training step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_TRIM_THRESHOLD, 2**31 - 1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def start_jax(training_batch: int | None = None) -> None:
    """Keeps compiled programs between runs. For training, makes each CPU core a device, which uses it better."""
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")  # Ray casting gains from AVX-512.
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("sphere-normals"))
    if training_batch:
        _keep_freed_memory()
        if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ["XLA_FLAGS"]:
            cores = os.cpu_count() or 1
            jax.config.update("jax_num_cpu_devices", max(n for n in range(1, cores + 1) if training_batch % n == 0))
