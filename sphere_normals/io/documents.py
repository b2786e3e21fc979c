"""Small files of named numbers, in any usual notation, as one kind of tree."""

import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading
from sphere_normals.io.text import Line, is_number, pieces, read_lines, read_text

type Tree = dict[str, Tree] | np.ndarray | str
SUFFIXES = (".txt", ".csv", ".tsv", ".ini", ".pincam", ".json", ".yaml", ".yml", ".xml", ".npy", ".npz", ".mat")

_MAX_BYTES = 2**25  # A file with a camera for each of 100,000 frames.
_MAX_TEXT_BYTES = 2**18  # YAML and free text are slow to parse.
_MAX_NODES = 2**20
_PIXEL_UNITS = ("px", "pixel", "pixels", "in")
_FOCAL_NAMES = {"fx", "fu", "flx"}
_FAULTS = (
    *(EOFError, MemoryError, OverflowError, RecursionError, NotImplementedError, LookupError, TypeError),
    *(yaml.YAMLError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error),
)


def _is_header(names: list[str]) -> bool:
    has_focal = any(name.lower().replace("_", "") in _FOCAL_NAMES for name in names)
    return len(names) > 3 and has_focal and not any(map(is_number, names))


def _under_header(path: Path, lines: list[Line]) -> list[list[str]]:
    """The pieces of each line. Below a header with fx in it, each value gets its column's name before it."""
    split = [pieces(line.text) for line in lines]
    for place, line in enumerate(lines):
        heading = split[place] or pieces(line.comment.rpartition(":")[2])
        header = [name for name in heading if name.lower() not in _PIXEL_UNITS]
        if not _is_header(header):
            continue
        rows = [row for row in split[place + 1 :] if any(map(is_number, row))]
        values = [piece for row in rows for piece in row]
        if len(values) == len(header) or {len(row) for row in rows} == {len(header)}:
            pairs = [[name, value] for name, value in zip(itertools.cycle(header), values)]
            if blank := [name for name, value in pairs if re.fullmatch(r"[kp]\d", name) and not is_number(value)]:
                raise InputError(f"{path}: has no number for {blank[0]}")
            return split[:place] + pairs
        if split[place] or len(values) == 4:  # A comment above a matrix may be mere prose.
            raise InputError(f"{path}: the header has {len(header)} columns, but {len(values)} values follow it")
    return split


def _text(path: Path) -> dict[str, Any]:
    """Words name the numbers that follow them. A section begins at a camera's name, and where a name repeats."""
    section: dict[str, list[str]] = {"": []}
    tree: dict[str, Any] = section
    values = section[""]
    title = ""
    for number, line in enumerate(_under_header(path, list(read_lines(path, _MAX_TEXT_BYTES)))):
        runs = [(numeric, list(run)) for numeric, run in itertools.groupby(line, is_number)]
        if len(runs) == 1 and not runs[0][0]:
            if found := re.fullmatch(r"(.*model|distor[st]ion) (.+)", " ".join(line), re.IGNORECASE):
                section[found[1]] = [found[2]]
                continue
            if re.search(r"colou?r|rgb|depth", " ".join(line), re.IGNORECASE):
                title = " ".join(line)
                section = tree[f"{title}, line {number}"] = {}
        for numeric, run in runs:
            if numeric:
                values += run
                continue
            if (name := " ".join(run)) in section:
                section = tree[f"{title}, line {number}, {len(tree)}"] = {}
            values = section[name] = []
    return tree


def _xml(element: ElementTree.Element) -> Any:
    repeated = len({child.tag for child in element}) < len(element)
    children = {f"{child.tag} {place}" if repeated else child.tag: _xml(child) for place, child in enumerate(element)}
    return (element.attrib | children) if children or not (element.text or "").strip() else element.text


def _parse(path: Path) -> Any:
    suffix = path.suffix.lower()
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: too large; the limit for such a file is {_MAX_BYTES:,} bytes")
    match suffix:
        case ".json":
            return json.loads(read_text(path, _MAX_BYTES))
        case ".yaml" | ".yml":  # The base loader passes over the tags of OpenCV and ROS, and builds no object.
            text = re.sub(r"\A%YAML:.*", "", read_text(path, _MAX_TEXT_BYTES))
            return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), {})
        case ".xml":
            return _xml(ElementTree.fromstring(read_text(path, _MAX_TEXT_BYTES).lstrip()))
        case ".npy":
            return np.load(path, mmap_mode="r")
        case ".npz":
            with np.load(path) as arrays:
                return {name: arrays[name] for name in arrays if arrays.zip.getinfo(f"{name}.npy").file_size < 2**16}
        case ".mat":
            from scipy.io import loadmat, matlab

            with reading(path, "a MATLAB file of version 7 or older", matlab.MatReadError):
                return {key: x for key, x in loadmat(path, simplify_cells=True).items() if not key.startswith("__")}
    return _text(path)


def _as_tree(value: Any, budget: Iterator[int] | None = None) -> Tree:
    """Whatever is numeric becomes an array of floats, OpenCV's {rows, cols, data} too; other lists become dicts."""
    budget = budget or itertools.count()
    if next(budget) > _MAX_NODES:  # YAML's aliases can make a small file endless.
        raise ValueError("it has too many entries")
    if isinstance(value, dict):
        tree = {str(key): _as_tree(child, budget) for key, child in value.items()}
        return tree["data"] if "data" in tree and "rows" in tree else tree
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return np.array(value, float)
    if isinstance(value, list | tuple):
        items = [_as_tree(item, budget) for item in value]
        if all(isinstance(item, np.ndarray) for item in items) and len({np.shape(x) for x in items}) <= 1:  # type: ignore[arg-type]
            return np.array(items, float)
        return items[0] if len(items) == 1 else {str(index): item for index, item in enumerate(items)}
    inner = pieces(str(value))
    return np.array(inner, float).squeeze() if inner and all(map(is_number, inner)) else str(value)


def as_document(value: Any) -> dict[str, Tree]:
    """Numbers that have no name are under the empty one."""
    tree = _as_tree(value)
    return tree if isinstance(tree, dict) else {"": tree}


def read_document(path: Path, what: str) -> dict[str, Tree]:
    with reading(path, what, *_FAULTS):
        return as_document(_parse(path))


def branches(tree: dict[str, Tree], trail: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, Tree]]]:
    """Every dict in the tree, with the keys that lead to it."""
    yield trail, tree
    for key, child in tree.items():
        if isinstance(child, dict):
            yield from branches(child, (*trail, key))
