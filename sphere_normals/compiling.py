"""What XLA must be told to run our programs well on a CPU. None of it changes a result."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

# Options for the outermost `jax.jit` of a network.
_LEAN = {
    # The default order keeps twice the memory live, which then leaves the cache and is paged in on each call.
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_prefer_vector_width": 512,  # By default only half of an AVX-512 register is used.
}
FOR_PREDICTION = FOR_TRAINING = _LEAN


def stored[Tree](arrays: Tree) -> Tree:
    """Computes the arrays once. Else XLA may repeat the work inside each reader, and there one number at a time."""
    return jax.lax.optimization_barrier(arrays)


def stack_last(maps: Sequence[Array]) -> Array:
    """Broadcasts, and stacks along a new last axis. That loop is not vectorised, so no arithmetic may move into it."""
    return jnp.stack(jnp.broadcast_arrays(*stored(maps)), -1)


def stack_first(maps: Sequence[Array]) -> Array:
    """Stacks a few maps by selection, which unlike `jnp.stack` stays vectorised when a transposition follows."""
    stack, *others = stored(maps)
    places = jnp.arange(len(maps)).reshape(-1, *[1] * stack.ndim)
    for place, other in enumerate(others, 1):
        stack = jnp.where(places == place, other, stack)
    return stack
