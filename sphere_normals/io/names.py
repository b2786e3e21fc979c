"""What the names of files and keys say, and pairing files by name or by time. Never by position."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

Role = Literal["color", "depth"]
COLOR_WORDS, DEPTH_WORDS = {"color", "colour", "rgb"}, {"depth", "depths"}
MAX_GAP_SECONDS = 0.02


def tokens(name: str) -> list[str | int]:
    """`rgbFrame_07` is ["rgb", "frame", 7]."""
    parts = re.findall(r"[0-9]{1,30}|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [int(part) if part.isdecimal() else part for part in parts]


def words(name: str) -> set[str]:
    """Less what a thing was aligned to: `color_aligned_to_depth` is colour."""
    pairs = itertools.pairwise(["", *tokens(name)])
    return {token for before, token in pairs if isinstance(token, str) and before != "to"}


def role_of(name: str) -> Role | None:
    found = words(name)
    return "depth" if found & DEPTH_WORDS else "color" if found & COLOR_WORDS else None


def counting_order(name: object) -> list[int | str]:
    """A sort key under which 2 comes before 10."""
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"([0-9]+)", str(name)))]


def visible(folder: Path) -> list[Path]:
    """What a folder holds, if it exists, less the litter of operating systems."""
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in entries if not path.name.startswith((".", "__MACOSX"))), key=counting_order)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in visible(folder) if path.suffix.lower() in suffixes]


def time_in(name: str) -> float | None:
    """The time stamp in a name, in seconds. Unix time may be in any of s, ms, µs and ns."""
    if not (stamps := re.findall(r"[0-9]+\.[0-9]{2,}|(?<![0-9])1[0-9]{9}(?:[0-9]{3}){1,3}(?![0-9])", name)):
        return None
    time = float(stamps[-1])
    return time / next((unit for unit in (1e9, 1e6, 1e3) if time > 1e8 * unit), 1)


def nearest_in_time(times: Sequence[float], others: Sequence[float], gap: float = MAX_GAP_SECONDS) -> dict[int, int]:
    """One-to-one pairs of indices, at most `gap` seconds apart. The closest pairs choose first."""
    order = np.argsort(others).tolist()
    places = np.searchsorted(np.sort(others), times).tolist()
    offers = [
        (abs(others[other] - time), index, other)
        for index, (time, place) in enumerate(zip(times, places, strict=True))
        for other in order[max(place - 1, 0) : place + 1]
    ]
    pairs: dict[int, int] = {}
    taken = set()
    for distance, index, other in sorted(offers):
        if distance <= gap and index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return pairs


def _keys(files: Sequence[Path], others: Sequence[Path]) -> list[tuple[str | int, ...]]:
    """Names without the words that only mark the kind of file, such as `frame_` beside `depth_`."""
    marks = set.intersection(*(words(path.stem) for path in files)) - set().union(*(words(p.stem) for p in others))
    marks |= COLOR_WORDS | DEPTH_WORDS
    return [tuple(token for token in tokens(path.stem) if token not in marks) for path in files]


def times_in(names: Iterable[str]) -> list[float]:
    """Empty unless each name has a time stamp of its own; a date that all share is none."""
    times = list(map(time_in, names))
    return [time for time in times if time is not None] if None not in times and len(set(times)) == len(times) else []


def are_timed(*streams: Sequence[Path]) -> bool:
    return all(times_in(path.stem for path in files) for files in streams)


def partners(files: Sequence[Path], others: Sequence[Path], gap: float = MAX_GAP_SECONDS) -> dict[Path, list[Path]]:
    """For each of `files`, those of `others` that belong to the same frame."""
    if not files or not others:
        return {path: [] for path in files}
    if are_timed(files, others):
        pairs = nearest_in_time(times_in(path.stem for path in files), times_in(path.stem for path in others), gap)
        return {path: [others[pairs[index]]] if index in pairs else [] for index, path in enumerate(files)}
    keys: Sequence[object] = [path.stem for path in files]
    other_keys: Sequence[object] = [path.stem for path in others]
    if not set(keys) & set(other_keys):
        keys, other_keys = _keys(files, others), _keys(others, files)
    if len(files) == len(others) == 1 and not (keys[0] and other_keys[0]):
        other_keys = keys
    found = defaultdict(list)
    for key, path in zip(other_keys, others, strict=True):
        found[key].append(path)
    return {path: found[key] for key, path in zip(keys, files, strict=True)}


def partner(files: Sequence[Path], others: Sequence[Path], gap: float = MAX_GAP_SECONDS) -> dict[Path, Path]:
    """`partners`, for those files that have exactly one."""
    return {path: found[0] for path, found in partners(files, others, gap).items() if len(found) == 1}
