"""The compiled programs that a process holds: few enough that it can run for ever."""

import functools
import os
from typing import Any

import jax
from jax._src import xla_bridge

from sphere_normals.inference.traces import Function, compiled

# A program takes some thousand memory mappings, of the 65,530 that Linux allows a process before it aborts. This is
# room for the five sizes that crops of a 720p frame are padded to, with and without a lens, and for two more.
MOST_PROGRAMS = 12
_of_copies: dict[object, Programs] = {}  # By their network's config.
_forked_with_jax: set[int] = set()  # The processes, of this one and its ancestors, that forked while JAX ran.


def _note_fork() -> None:
    if xla_bridge.backends_are_initialized():
        _forked_with_jax.add(os.getpid())


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_note_fork)


def _refuse_fork() -> None:
    """JAX's threads do not survive a fork, and a child would wait for them for ever."""
    if _forked_with_jax - {os.getpid()}:
        raise RuntimeError(
            "this process was forked after JAX had started, and a prediction would hang; "
            'start it with multiprocessing.get_context("spawn"), and pass the predictor as an argument'
        )


class Programs:
    """`function(params, *arrays)`, compiled for each shape of the arrays. The longest unused program makes way."""

    def __init__(self, function: Function, config: object) -> None:
        self._config = config
        self._program_for = functools.lru_cache(MOST_PROGRAMS)(lambda _: compiled(function, config))

    def shared_by_copies(self) -> Programs:
        """A pool unpickles a predictor for each task. The copies then compile once between them."""
        return _of_copies.setdefault(self._config, self)

    def __call__(self, params: Any, *arrays: Any) -> tuple[jax.Array, ...]:
        _refuse_fork()
        leaves, structure = jax.tree.flatten(arrays)
        form = structure, *((leaf.shape, leaf.dtype) for leaf in leaves)
        return self._program_for(form)(params, *arrays)
