"""Running a job for each frame on a few threads, so that reading, computing and writing overlap."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sphere_normals.io.progress import progress_bar

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(job: Callable[[Item], Result], items: Sequence[Item], title: str, threads: int) -> Iterator[Result]:
    """The results in order, under a progress bar. On an interrupt, jobs that have begun finish."""
    pool = ThreadPoolExecutor(threads)
    try:
        with progress_bar() as bar:
            yield from bar.track(pool.map(job, items), len(items), description=title)
    finally:
        pool.shutdown(cancel_futures=True)
