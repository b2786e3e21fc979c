"""Options for the outermost `jax.jit` of a network."""

# XLA's default order on a CPU keeps twice the memory live, which then leaves the cache and is paged in on each call.
LEAN = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
