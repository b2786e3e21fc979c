"""Traced programs kept on disk. JAX's own cache spares a new process the compiling, but not the second before it."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax
import jax

from sphere_normals.compiling import FOR_PREDICTION
from sphere_normals.io.files import write_whole

type Function = Callable[..., tuple[Any, ...]]  # From trees of arrays to arrays.
# Read on import, so that it is the source that runs, whatever is edited later.
_SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("[!.]*.py"))))).digest()


def _traced(function: Function, config: object, *arguments: Any) -> tuple[jax.Array, ...]:
    cache = jax.config.values["jax_compilation_cache_dir"]
    if not cache or "://" in cache:
        return tuple(function(*arguments))
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    facts = config, structure, shapes, jax.__version__, flax.__version__, jax.default_backend(), jax.config.values
    path = Path(cache, "traces", hashlib.sha256(_SOURCE + repr(facts).encode()).hexdigest())
    try:
        trace = jax.export.deserialize(bytearray(path.read_bytes()))
    except Exception:  # Absent or damaged.
        flat = jax.jit(lambda *leaves: tuple(function(*jax.tree.unflatten(structure, leaves))))
        trace = jax.export.export(flat)(*shapes)
        with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
            write_whole(path, trace.serialize())
    return trace.call(*leaves)


def compiled(function: Function, config: object) -> Function:
    """`jax.jit` for a function of this package that depends on `config` and on its arguments alone.

    Where JAX has a compilation cache, the trace is kept there too, until the package's source or a setting changes.
    """
    return jax.jit(functools.partial(_traced, function, config), compiler_options=FOR_PREDICTION)
