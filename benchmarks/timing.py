"""Clocks and memory gauges."""

import contextlib
import functools
import itertools
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

type Size = tuple[int, int]  # Width and height.
type Work = Callable[[], object]  # It must wait for its result.
SIZES: tuple[Size, ...] = ((256, 192), (640, 480), (1280, 720), (1920, 1440))

_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3  # In the unit of `ru_maxrss`.
_TURN_SECONDS = 0.3  # Several calls, so that the first one, which finds cold caches, is not the median.
_PREPARED: list[Work] = []  # In a contender's process.


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # At the peak.


def median_cost(costs: Sequence[Cost]) -> Cost:
    """With the highest of the peaks."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def median_seconds(work: Work, repeats: int = 9) -> float:
    """After one call to warm up."""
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


def _small_process() -> ProcessPoolExecutor:
    """An ordinary child's peak memory would count its parent's."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"))


def _turn(prepare: Callable[[], Sequence[Work]], case: int) -> Cost:
    if not _PREPARED:
        _PREPARED.extend(prepare())
        for work in _PREPARED:
            work()
    times = []
    end = time.perf_counter() + _TURN_SECONDS
    while (start := time.perf_counter()) < end:
        _PREPARED[case]()
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times), peak_megabytes())


def race_on_cases(
    contenders: Mapping[str, Callable[[], Sequence[Work]]], cases: int, rounds: int
) -> dict[str, list[Cost]]:
    """Each contender prepares its work in its own process. They take turns, so a machine's slow spell hits them all."""
    turns: dict[tuple[str, int], list[Cost]] = defaultdict(list)
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(_small_process()) for name in contenders}
        for _, case, name in itertools.product(range(rounds), range(cases), contenders):
            turns[name, case].append(processes[name].submit(_turn, contenders[name], case).result())
    return {name: [median_cost(turns[name, case]) for case in range(cases)] for name in contenders}


def _one_case(prepare: Callable[[], Work]) -> list[Work]:
    return [prepare()]


def race(contenders: Mapping[str, Callable[[], Work]], rounds: int) -> dict[str, Cost]:
    """On one case."""
    alone = {name: functools.partial(_one_case, prepare) for name, prepare in contenders.items()}
    return {name: cost for name, (cost,) in race_on_cases(alone, 1, rounds).items()}


def _run(line: list[str], environment: dict[str, str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), line)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / _MEGABYTE)


def command(*arguments: object, module: str = "sphere_normals") -> Cost:
    """Runs a command of ours from a cold start."""
    line = [sys.executable, "-m", module, *map(str, arguments)]
    with _small_process() as process:
        return process.submit(_run, line, dict(os.environ)).result()


def print_table(rows: Iterable[Iterable[object]]) -> None:
    """As Markdown, row by row. The first is the heading."""
    for number, cells in enumerate(map(list, rows)):
        print("| " + " | ".join(map(str, cells)) + " |" + f"\n{'|---' * len(cells)}|" * (number == 0), flush=True)
    print()
