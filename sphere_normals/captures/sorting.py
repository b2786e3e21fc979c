"""Telling a folder's colour images from its depth maps, and both from masks, previews and the like."""

from pathlib import Path
from typing import NamedTuple

from sphere_normals.captures.calibration.extrinsics import EXTRINSIC_WORDS
from sphere_normals.captures.calibration.finding import CALIBRATION_WORDS
from sphere_normals.captures.posing import POSE_WORDS
from sphere_normals.errors import InputError
from sphere_normals.io.images import images_in, is_preview
from sphere_normals.io.names import COLOR_WORDS, DEPTH_WORDS, says_aligned, tokens, visible, words

PICTURE_WORDS = COLOR_WORDS | {"image", "images", "img", "imgs", "frames", "photos", "gray", "grey"}
_ARRAY_SUFFIXES = (".exr", ".pfm", ".pgm", ".npy", ".npz")
_OTHER_WORDS = {
    *("normal", "normals", "mask", "masks", "label", "labels", "instance", "instances", "seg", "conf", "confidence"),
    *("vis", "viz", "visual", "preview", "colormap", "colorized", "colored", "coloured", "ir", "infrared"),
    *("target", "gt", "truth", "mono", "filled", "render", "disparity", "disp"),
    *("k", "dist", "mtx", *CALIBRATION_WORDS, *POSE_WORDS, *EXTRINSIC_WORDS),
}
_PLAIN_COLOR = ("color", "colour", "rgb", "images", "image")
_PLAIN_DEPTH = ("depth", "depths")


class Sorted(NamedTuple):
    colors: list[Path]
    depths: list[Path]
    unused: dict[Path, str]


def _marked(paths: list[Path]) -> dict[Path, str]:
    """Those whose names mark them as something else, with that reason."""
    marks = {path: words(path.name) & _OTHER_WORDS for path in paths}
    return {path: f'the name says "{min(found)}"' for path, found in marks.items() if found}


def _rest_of_name(path: Path) -> tuple[str | int, ...]:
    return tuple(token for token in tokens(path.stem) if token not in PICTURE_WORDS | DEPTH_WORDS)


def _others(files: list[Path]) -> dict[Path, str]:
    """A word that both a picture and a depth map bear is only part of their frame's name: target_rgb, target_depth."""
    marked = _marked(files)
    pictures = {_rest_of_name(path) for path in marked if words(path.stem) & PICTURE_WORDS - {"image", "img"}}
    depths = {_rest_of_name(path) for path in marked if words(path.stem) & DEPTH_WORDS and not is_preview(path)}
    return {path: why for path, why in marked.items() if _rest_of_name(path) not in pictures & depths}


def loose_images(folder: Path) -> Sorted:
    """The files of the folder itself."""
    others = _others(images_in(folder))
    files = [path for path in images_in(folder) if path not in others]
    jpegs = {path.stem for path in files if path.suffix.lower() in (".jpg", ".jpeg")}
    unnamed = [path for path in files if not words(path.stem) & PICTURE_WORDS]
    depths = (
        [path for path in files if words(path.stem) & DEPTH_WORDS]
        or [path for path in unnamed if path.suffix.lower() in _ARRAY_SUFFIXES]
        or [path for path in files if path.suffix.lower() == ".png" and path.stem in jpegs]
        or (unnamed if words(folder.resolve().name) & DEPTH_WORDS else [])
    )
    if aligned := [path for path in depths if says_aligned(path.stem)]:
        others |= dict.fromkeys(set(depths) - set(aligned), "aligned depth comes first")
    taken = set(depths)
    colors = [path for path in files if path not in taken]
    return Sorted([path for path in colors if words(path.stem) & PICTURE_WORDS] or colors, aligned or depths, others)


def _choose(offers: list[Path], plain: tuple[str, ...]) -> tuple[Path | None, dict[Path, str]]:
    best = [path for name in plain for path in offers if path.name.lower() == name][:1] or offers
    if len(best) > 1:
        raise InputError(f"{' and '.join(map(str, best))}: which is meant? Pass COLOR_FOLDER DEPTH_FOLDER")
    return next(iter(best), None), {path: f"{best[0].name}/ comes first" for path in offers if path not in best}


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir() and not _marked([path])]


def color_folder(folder: Path) -> tuple[Path | None, dict[Path, str]]:
    """And why other such folders were passed over."""
    named = [path for path in _subfolders(folder) if words(path.name) & PICTURE_WORDS]
    return _choose([path for path in named if not words(path.name) & DEPTH_WORDS and images_in(path)], _PLAIN_COLOR)


def depth_folder(folder: Path) -> tuple[Path | None, dict[Path, str]]:
    """Measurements come before 8-bit previews, and aligned depth before raw."""
    offers = [path for path in _subfolders(folder) if words(path.name) & DEPTH_WORDS and images_in(path)]
    measured = [path for path in offers if not all(map(is_preview, images_in(path)[:2]))] or offers
    best, _ = _choose([path for path in measured if says_aligned(path.name)] or measured, _PLAIN_DEPTH)
    return best, {path: f"{best.name}/ comes first" for path in offers if best and path != best}


def other_folders(folder: Path) -> dict[Path, str]:
    return _marked([path for path in visible(folder) if path.is_dir()])
