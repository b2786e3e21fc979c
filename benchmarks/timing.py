"""Clocks and memory gauges."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3  # In the unit of `ru_maxrss`.


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # At the peak.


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
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MEGABYTE


def command(*arguments: object, module: str = "sphere_normals") -> Cost:
    """Runs a command of ours from a cold start."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / _MEGABYTE)
