"""Pairing files by name or by time. Never by position."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sphere_normals.captures.capture import Capture, left_out
from sphere_normals.captures.shot import Shot
from sphere_normals.io.images import is_preview
from sphere_normals.io.names import COLOR_WORDS, DEPTH_WORDS, counting_order, tokens

MAX_GAP_SECONDS = 0.02  # As TUM's tools pair: a little over half a frame at 30 Hz.
_EARLIEST_UNIX_SECONDS = 1e8  # 1973.


def as_seconds(stamp: float) -> float:
    """Unix time may be in any of s, ms, µs and ns."""
    return stamp / next((unit for unit in (1e9, 1e6, 1e3) if stamp > _EARLIEST_UNIX_SECONDS * unit), 1)


def number_in(name: str) -> int | None:
    """The last whole number in a name."""
    return next((token for token in reversed(tokens(name)) if isinstance(token, int)), None)


def time_in(name: str) -> float | None:
    """The time stamp in a name, in seconds."""
    if not (stamps := re.findall(r"[0-9]+\.[0-9]{2,}|(?<![0-9])1[0-9]{9}(?:[0-9]{3}){1,3}(?![0-9])", name)):
        return None
    return as_seconds(float(stamps[-1]))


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
    common = set.intersection(*({token for token in tokens(path.stem) if isinstance(token, str)} for path in files))
    marks = common - {token for path in others for token in tokens(path.stem)}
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


def own_files(shots: Sequence[Shot], files: Sequence[Path]) -> dict[str, Path]:
    """By stem, the one of `files` that is named for each frame."""
    stand_ins = {Path(f"{shot.stem}.frame"): shot.stem for shot in shots}
    return {stand_ins[name]: path for name, path in partner(list(stand_ins), files).items()}


def _previews(depths: Sequence[Path]) -> set[Path]:
    """8-bit pictures that lie beside a depth map of their name."""
    by_stem = defaultdict(list)
    for path in depths:
        by_stem[path.stem].append(path)
    twins = (paths for paths in by_stem.values() if len(paths) > 1 and not all(map(is_preview, paths)))
    return {path for paths in twins for path in paths if is_preview(path)}


def pair_up(layout: str, colors: Sequence[Path], depths: Sequence[Path]) -> Capture:
    """Streams with time stamps drop frames as a rule, so there a lone file is no fault."""
    previews = _previews(depths)
    depths = [path for path in depths if path not in previews]
    unused = dict.fromkeys(previews, "an 8-bit preview, beside the depth map itself")
    if not colors:
        return Capture(layout, [Shot(path.stem, None, path) for path in depths], unused=unused)

    forth, back = partners(colors, depths), partners(depths, colors)
    shots = []
    for color, found in forth.items():
        if found and len(twins := found if len(found) > 1 else back[found[0]]) > 1:
            shots.append(Shot.broken(color.stem, f"{' and '.join(map(str, twins))}: two files for one frame"))
            unused |= dict.fromkeys([color, *found], "one of two files for one frame")
        elif found:
            shots.append(Shot(color.stem, color, found[0]))

    lone = {path: "depth map" for path in colors if not forth[path]}
    lone |= {path: "colour image" for path in depths if not back[path]}
    if are_timed(colors, depths):
        why = f"with no partner within {MAX_GAP_SECONDS:g} s"
        return Capture(layout, shots, notes=left_out(len(lone), why), unused=unused | dict.fromkeys(lone, why))
    shots += [Shot.broken(path.stem, f"{path}: has no {missing} of its name") for path, missing in lone.items()]
    shots.sort(key=lambda shot: _place_of(shot.stem))
    return Capture(layout, shots, unused=unused | dict.fromkeys(lone, "with no partner of its name"))


def _place_of(stem: str) -> list[int | str]:
    """A sort key under which a lone depth_7 falls between rgb_6 and rgb_8."""
    return counting_order(re.sub("(?i)depths?|colou?r|rgb|frame|image|img", "", stem))
