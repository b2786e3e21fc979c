"""The frames that are timed: varied rendered ones, or a user's."""

from collections.abc import Sequence
from pathlib import Path

import sphere_normals as sn
from benchmarks.timing import command
from sphere_normals.frames.frame import Frame

DEMO = Path(sn.__file__).parent / "cli" / "demo"
_SEED = 1  # No bundled weights learned from its rooms.
_CLOSE_UPS = 0.3  # Open3D's time follows the surface in view, so table-tops must be among the rooms.


def rendered(folder: Path, count: int) -> Path:
    command(
        "render", "--count", count, "--seed", _SEED, "--quality", "training", "--close-ups", _CLOSE_UPS, "--out", folder
    )
    return folder


def spread_over(folders: Sequence[Path], count: int) -> list[Frame]:
    """About so many frames, as many from each capture, at even steps through it."""
    each = max(count // len(folders), 1)
    frames = []
    for capture in map(sn.open_capture, folders):
        places = {part * len(capture) // each for part in range(each)}
        frames += [capture[place] for place in sorted(places)]
    return frames


def repeated(folder: Path, out: Path, count: int) -> Path:
    """A frame folder of so many frames, which goes through those of `folder` again and again."""
    for kind in (path.name for path in folder.iterdir() if path.is_dir()):
        (out / kind).mkdir(parents=True)
        files = sorted((folder / kind).iterdir())
        for index in range(count):
            file = files[index % len(files)]
            (out / kind / f"{index}{file.suffix}").hardlink_to(file)
    return out
