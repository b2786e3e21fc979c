"""Traced programs kept on disk. JAX's own cache spares a new process the compiling, but not the second before it."""

import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax
import jax

from sphere_normals.compiling import FOR_PREDICTION
from sphere_normals.inference.kept import cache_folder, heal_compiled_programs, keep, read_kept
from sphere_normals.inference.live_code import live_digest

type Function = Callable[..., tuple[Any, ...]]  # From trees of arrays to arrays.
# Read on import, so that it is the source that runs, whatever is edited later.
_SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("[!.]*.py"))))).digest()


def _traced(function: Function, config: object, *arguments: Any) -> tuple[jax.Array, ...]:
    if (folder := cache_folder()) is None:
        return tuple(function(*arguments))
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    facts = config, structure, shapes, jax.__version__, flax.__version__, jax.default_backend(), jax.config.values
    name = hashlib.sha256(_SOURCE + live_digest(function) + repr(facts).encode()).hexdigest()
    path = folder / "traces" / name
    if kept := read_kept(path):
        return jax.export.deserialize(bytearray(kept)).call(*leaves)
    logging.getLogger(__name__).info("compiling the network for this frame size; that takes some seconds, and is kept")
    flat = jax.jit(lambda *leaves: tuple(function(*jax.tree.unflatten(structure, leaves))))
    trace = jax.export.export(flat)(*shapes)
    keep(path, trace.serialize())
    return trace.call(*leaves)


def compiled(function: Function, config: object) -> Function:
    """`jax.jit` for a function that depends on `config` and on its arguments alone.

    Where JAX has a compilation cache, the trace is kept there too, for processes with the same code and settings.
    """
    heal_compiled_programs()
    return jax.jit(functools.partial(_traced, function, config), compiler_options=FOR_PREDICTION)
