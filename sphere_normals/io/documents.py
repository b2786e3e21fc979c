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

type Tree = dict[str, Tree] | np.ndarray | str
SUFFIXES = (".txt", ".csv", ".tsv", ".ini", ".pincam", ".json", ".yaml", ".yml", ".xml", ".npy", ".npz", ".mat")

_MAX_BYTES, _MAX_TEXT_BYTES, _MAX_NODES = 2**25, 2**18, 2**20
_UNITS = ("px", "pixel", "pixels", "in")
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_FAULTS = (
    *(EOFError, MemoryError, OverflowError, RecursionError, NotImplementedError, LookupError, TypeError),
    *(yaml.YAMLError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error),
)


def _pieces(line: str) -> list[str]:
    return re.findall(r"[^\s,;:=|\[\](){}\"']+", line)


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    for row, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        line = re.split("#|//|%", line)[0]
        if re.search(r"\d,\d", line) and re.search(r"[\d\"][\s;]+[-\"\d]|\"-?\d+,\d+\"|[:=;]\s*-?\d+,\d+\s*$", line):
            raise InputError(f"{path}: line {row} seems to have decimal commas; write numbers as 525.5")
        if pieces := _pieces(line.replace("\N{MINUS SIGN}", "-")):
            yield row, pieces


def _pairs_from_table(path: Path, lines: list[list[str]]) -> list[list[str]]:
    """A header with fx in it, and the one row of numbers below it, become a line for each column."""
    for place, line in enumerate(lines):
        header = [name for name in line if name.lower() not in _UNITS]
        if len(header) > 3 and "fx" in map(str.lower, header) and not any(map(_NUMBER.fullmatch, header)):
            rows = [row for row in lines[place + 1 :] if any(map(_NUMBER.fullmatch, row))]
            numbers = [piece for row in rows for piece in row]
            if len(numbers) != len(header):
                raise InputError(f"{path}: the header has {len(header)} columns, but {len(numbers)} values follow it")
            return lines[:place] + [list(pair) for pair in zip(header, numbers, strict=True)]
    return lines


def _text(path: Path) -> dict[str, Any]:
    """Words name the numbers that follow them. A line that only names a camera begins a section."""
    lines = _pairs_from_table(path, [pieces for _, pieces in _lines(path)])
    sections: dict[str, dict[str, list[str]]] = {"": {"": []}}
    section = sections[""]
    values = section[""]
    for line in lines:
        runs = [(numeric, list(run)) for numeric, run in itertools.groupby(line, lambda x: bool(_NUMBER.fullmatch(x)))]
        if len(runs) == 1 and not runs[0][0]:
            if line[0].lower().endswith(("model", "distorsion")) and len(line) > 1:
                section["model"] = [" ".join(line[1:])]
                continue
            if re.search(r"colou?r|rgb|depth", " ".join(line), re.IGNORECASE):
                section = sections.setdefault(" ".join(line), {})
        for numeric, run in runs:
            if numeric:
                values += run
            else:
                name = " ".join(run)
                values = section.setdefault(f"{name}{'.' * sum(key.rstrip('.') == name for key in section)}", [])
    return sections.pop("") | sections


def _xml(element: ElementTree.Element) -> Any:
    children = {child.tag: _xml(child) for child in element}
    return (element.attrib | children) if children or not (element.text or "").strip() else element.text


def _parse(path: Path) -> Any:
    suffix = path.suffix.lower()
    if path.stat().st_size > (_MAX_BYTES if suffix in (".json", ".npz", ".mat", "") else _MAX_TEXT_BYTES):
        raise InputError(f"{path}: too large for a calibration")
    match suffix:
        case ".json":
            return json.loads(path.read_bytes())
        case ".yaml" | ".yml":  # The base loader passes over the tags of OpenCV and ROS, and builds no object.
            text = re.sub(r"\A%YAML:.*", "", path.read_text("utf-8-sig"))
            return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), {})
        case ".xml":
            return _xml(ElementTree.parse(path).getroot())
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


def as_tree(value: Any, budget: Iterator[int] | None = None) -> Tree:
    """Whatever is numeric becomes an array of floats, OpenCV's {rows, cols, data} too; other lists become dicts."""
    budget = budget or itertools.count()
    if next(budget) > _MAX_NODES:  # YAML's aliases can make a small file endless.
        raise ValueError("it has too many entries")
    if isinstance(value, dict):
        tree = {str(key): as_tree(child, budget) for key, child in value.items()}
        return tree["data"] if "data" in tree and "rows" in tree else tree
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        return np.array(value, float)
    if isinstance(value, list | tuple):
        items = [as_tree(item, budget) for item in value]
        if all(isinstance(item, np.ndarray) for item in items) and len({np.shape(x) for x in items}) <= 1:  # type: ignore[arg-type]
            return np.array(items, float)
        return items[0] if len(items) == 1 else {str(index): item for index, item in enumerate(items)}
    pieces = _pieces(str(value))
    return np.array(pieces, float).squeeze() if pieces and all(map(_NUMBER.fullmatch, pieces)) else str(value)


def read_document(path: Path, what: str) -> dict[str, Tree]:
    """Numbers that the file gives no name are under the empty one."""
    with reading(path, what, *_FAULTS):
        tree = as_tree(_parse(path))
    return tree if isinstance(tree, dict) else {"": tree}


def branches(tree: dict[str, Tree], trail: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], dict[str, Tree]]]:
    """Every dict in the tree, with the keys that lead to it."""
    yield trail, tree
    for key, child in tree.items():
        if isinstance(child, dict):
            yield from branches(child, (*trail, key))


def read_rows(path: Path, what: str) -> list[list[float]]:
    """The lines of numbers in a table. Titles and a header may stand above them."""
    rows: list[list[float]] = []
    with reading(path, what):
        for row, pieces in _lines(path):
            if all(map(_NUMBER.fullmatch, pieces)):
                rows.append(list(map(float, pieces)))
            elif rows:
                raise InputError(f"{path}: line {row} has words among the numbers; expected {what}")
    return rows
