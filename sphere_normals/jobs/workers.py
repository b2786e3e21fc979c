"""Running a job for each frame on a few threads, so that reading, computing and writing overlap."""

import os
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor

from sphere_normals.io.progress import progress_bar

CORES = min(os.cpu_count() or 1, 8)  # Each thread holds a frame, so the memory must not grow with the machine.


def each[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], title: str, threads: int = CORES
) -> Generator[Result]:
    """The results in order, under a progress bar, never more than a few ahead. On an interrupt, begun jobs finish."""
    pool = ThreadPoolExecutor(threads)
    try:
        with progress_bar() as bar:
            task = bar.add_task(title, total=len(items) if isinstance(items, Sized) else None)
            for result in pool.map(job, items, buffersize=threads):
                yield result
                bar.advance(task)
    finally:
        pool.shutdown(cancel_futures=True)
