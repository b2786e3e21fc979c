"""Settings of the whole process, which the command may choose and the library may not."""

import ctypes
import gc
import os
import platform
from dataclasses import dataclass

import platformdirs

from sphere_normals.errors import InputError, require_range

_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8


@dataclass(frozen=True)
class Hosts:
    """To train on several hosts, run the same command on each."""

    distributed: bool = False
    """Let JAX find the other processes, on a TPU slice or under Slurm or Open MPI."""
    coordinator: str | None = None
    """Or name them yourself: HOST:PORT of process 0, which listens there."""
    processes: int = 1
    process_id: int = 0

    def __post_init__(self) -> None:
        require_range("--process-id", self.process_id, 0, self.processes - 1)
        if self.processes > 1 and not self.coordinator:
            raise InputError("several processes need a --coordinator")


def _keep_freed_memory() -> None:
    """glibc returns large buffers to the system, and faulting them in again takes a fifth of a training step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_TRIM_THRESHOLD, 2**31 - 1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def start_jax(training_batch: int | None = None, hosts: Hosts = Hosts()) -> None:
    """Keeps compiled programs between runs. For training, makes each CPU core a device, which uses it better."""
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")  # Ray casting gains from AVX-512.
    gc.set_threshold(50_000)  # Importing and tracing make many objects, and little garbage.
    import jax

    from sphere_normals.inference.kept import heal_compiled_programs

    heal_compiled_programs()
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("sphere-normals"))
    if training_batch:
        _keep_freed_memory()
        if jax.config.values["jax_num_cpu_devices"] < 0 and "device_count" not in os.environ["XLA_FLAGS"]:
            cores = 1 if hosts.distributed else os.process_cpu_count() or 1
            share = training_batch // hosts.processes
            jax.config.update("jax_num_cpu_devices", max(n for n in range(1, cores + 1) if share % n == 0))
    if hosts.coordinator:
        jax.distributed.initialize(
            hosts.coordinator,
            hosts.processes,
            hosts.process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=hosts.coordinator,
        )
    elif hosts.distributed:
        jax.distributed.initialize()
