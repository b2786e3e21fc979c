"""The account of a capture's files: each that looks like part of one is used, or listed with the reason why not."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sphere_normals.captures.calibration.finding import may_be_calibration
from sphere_normals.captures.capture import Capture
from sphere_normals.captures.posing import may_be_poses
from sphere_normals.io import images
from sphere_normals.io.names import visible

_FRAME_SUFFIXES = {*images.SUFFIXES, ".raw", ".heic", ".h5", ".hdf5", ".mp4", ".mov", ".mkv", ".bag", ".mcap", ".db3"}
_LEVELS = 3  # No layout lies deeper.
_NAMED = 3  # Of the files that share a folder and a reason.


def holds_results(folder: Path) -> bool:
    return (folder / "expected_error").is_dir()


def looks_like_a_part(path: Path) -> bool:
    return path.suffix.lower() in _FRAME_SUFFIXES or may_be_calibration(path) or may_be_poses(path)


def _files(folder: Path, levels: int) -> Iterator[Path]:
    for entry in visible(folder):
        if not entry.is_dir():
            yield entry
        elif levels > 1 and not holds_results(entry):
            yield from _files(entry, levels - 1)


def unused_lines(reasons: dict[Path, str], root: Path) -> list[str]:
    """One for each folder and reason."""
    groups = defaultdict(list)
    for path, reason in reasons.items():
        groups[path.parent, reason].append(path.relative_to(root).as_posix())
    lines = []
    for (_, reason), names in groups.items():
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        lines.append(f"not used: {', '.join(names[:_NAMED])}{more}: {reason}")
    return lines


def accounted(capture: Capture, folder: Path) -> Capture:
    """With a note for the files of the folder that were not used."""
    used = {*capture.used, *(path for shot in capture.shots for path in shot.files)}
    reasons = {}
    for path in _files(folder, _LEVELS):
        reason = capture.unused.get(path) or capture.unused.get(path.parent)
        if path not in used and (reason or looks_like_a_part(path)):
            reasons[path] = reason or f"belongs to no frame of this layout ({capture.layout})"
    return capture.adding(notes=unused_lines(reasons, folder))
