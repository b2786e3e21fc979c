"""Clocks and memory gauges."""

import resource
import statistics
import sys
import time
from collections.abc import Callable


def median_seconds(work: Callable[[], object], repeats: int = 9) -> float:
    """After one call to warm up. `work` must wait for its result."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes() -> float:
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
