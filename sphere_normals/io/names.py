"""What the names of files and keys say, and what a folder holds."""

import itertools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

Role = Literal["color", "depth"]
COLOR_WORDS, DEPTH_WORDS = {"color", "colour", "rgb"}, {"depth", "depths"}


def tokens(name: str) -> list[str | int]:
    """`rgbFrame_07` is ["rgb", "frame", 7]."""
    parts = re.findall(
        r"[0-9]{1,30}|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name).lower()
    )
    return [int(part) if part.isdecimal() else part for part in parts]


def spelled(*names: str) -> str:
    """Their tokens with spaces between, for a pattern to search: `depth2Color` is "depth 2 color"."""
    return " ".join(map(str, tokens(" ".join(names))))


def words(name: str) -> set[str]:
    """Less what a thing was aligned to: `color_aligned_to_depth` is colour."""
    pairs = itertools.pairwise(["", *tokens(name)])
    return {token for before, token in pairs if isinstance(token, str) and before != "to"}


def role_of(name: str) -> Role | None:
    found = words(name)
    if found & DEPTH_WORDS:
        return "depth"
    return "color" if found & COLOR_WORDS else None


def says_aligned(name: str) -> bool:
    """Whether a name says that depth is in the colour camera's view."""
    affirmed = re.search(r"(?<!\bnot )(?<!\bnon )\b(aligned|registered)\b|depth (to|2) (colou?r|rgb)", spelled(name))
    return bool(affirmed)


def says_rectified(name: str) -> bool:
    return bool(words(name) & {"rect", "rectified", "undist", "undistorted"})


def counting_order(name: object) -> list[int | str]:
    """A sort key under which 2 comes before 10."""
    return [int(run) if place % 2 else run for place, run in enumerate(re.split(r"([0-9]+)", str(name)))]


def visible(folder: Path) -> list[Path]:
    """What a folder holds, if it exists, less the litter of operating systems."""
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in entries if not path.name.startswith((".", "__MACOSX"))), key=counting_order)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in visible(folder) if path.suffix.lower() in suffixes]
