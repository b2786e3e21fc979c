"""Files of poses. Each form is a reader that recognises its input or passes."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from sphere_normals.captures.poses import Poses, from_matrices, from_quaternions, with_positions_scaled
from sphere_normals.errors import InputError
from sphere_normals.io import colmap
from sphere_normals.io.documents import read_document
from sphere_normals.io.names import spelled
from sphere_normals.io.text import Row, Table, is_number, read_table

TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".log", ".tum", ".freiburg")
DOCUMENT_SUFFIXES = (".npy", ".npz", ".json", ".yaml", ".yml", ".mat")
EXPECTED = "rows of (time,) position and quaternion xyzw, a table whose header names these, or 4x4 matrices"

_POSITION = ("tx", "ty", "tz")
_QUATERNION = ("qx", "qy", "qz", "qw")
_POSITION_WORDS = {"", "t", "p", "pos", "position", "trans", "translation", "loc", "location"}
_QUATERNION_WORDS = {"q", "quat", "quaternion", "o", "ori", "orientation", "rot", "rotation"}
_SCALAR_FIRST = {"q0": "qw", "q1": "qx", "q2": "qy", "q3": "qz", "w": "qw"}
_KEY_PATTERNS = {
    "id": r"(frame|image|img)_?(id|idx|index|no|num|number)?|id|idx|index|no|number",
    "name": r"(file|image|img|frame)?_?(file|name|path)(_?name)?",
    "time": r"t|ts|(.*_)?(time|stamp|timestamp)(_?(s|sec|secs|seconds|ms|us|ns))?",
}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_BACKWARDS = r"\bw 2 c\b|world (to|2) cam|cam(era)? from world"
_W_FIRST = r"\bwxyz\b|\bq ?w q ?x\b"


class Trajectory(NamedTuple):
    """Each of `times`, `ids` and `names` has an entry for every pose, or none."""

    form: str
    poses: Poses
    times: tuple[float, ...] = ()  # As written. Where no header names them, they may be the frames' numbers.
    ids: tuple[float, ...] = ()
    names: tuple[str, ...] = ()


def _title(table: Table) -> str:
    return spelled(*(word for title in table.titles for word in title))


def _meaning(column: str) -> tuple[str, float]:
    """What a column of this name holds, and the metres in its unit. `p_RS_R_x_mm` is ("tx", 0.001)."""
    name = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column)).strip("_").lower()
    rest, _, unit = name.rpartition("_")
    name, metres = (rest, _METRES[unit]) if rest and unit in _METRES else (name, 1.0)
    if key := next((key for key, pattern in _KEY_PATTERNS.items() if re.fullmatch(pattern, name)), None):
        return key, metres
    if name in _SCALAR_FIRST or not name.endswith(tuple("xyzw")):
        return _SCALAR_FIRST.get(name, ""), metres
    lead = name[:-1].strip("_").split("_")
    if {lead[0], lead[-1]} & _QUATERNION_WORDS or lead == ["r"]:
        return f"q{name[-1]}", metres
    return f"t{name[-1]}" if {lead[0], lead[-1]} & _POSITION_WORDS else "", metres


def _column(rows: list[Row], place: int, name: str) -> Float[np.ndarray, "n"]:
    for row in rows:
        if not is_number(row.cells[place]):
            raise ValueError(f"line {row.line} has no number for {name}")
    return np.array([row.cells[place] for row in rows], float)


def _under_header(rows: list[Row], header: list[str]) -> list[Row]:
    """The rows, if each has a cell for every column."""
    while not header[-1]:
        header = header[:-1]
    for row in rows:
        if any(row.cells[len(header) :]) or len(row.cells) < len(header):
            raise ValueError(f"the header has {len(header)} columns, but line {row.line} has {len(row.cells)}")
    return rows


def _with_header(table: Table) -> Trajectory | None:
    headers = [title for title in table.titles if set(_POSITION) <= {_meaning(name)[0] for name in title}]
    if not headers:
        return None
    header = headers[-1]
    if len(telling := [name for name in header if _meaning(name)[0]]) == len(table.rows[0].cells):
        header = telling  # The rest is prose.
    meanings, units = zip(*map(_meaning, header), strict=True)
    if not set(_QUATERNION) <= set(meanings):
        names_each_column = len(header) == len(table.rows[0].cells)
        if names_each_column and len(header) < 12:  # Too few for a 3x4 matrix.
            raise ValueError("its header names no qx, qy, qz and qw, and angles have too many conventions to be read")
        return None  # Prose, or the entries of a matrix.
    if twice := [name for name in (*_POSITION, *_QUATERNION) if meanings.count(name) > 1]:
        raise ValueError(f"its header has two columns for {twice[0]}")
    rows = _under_header(table.rows, header)

    def columns(*names: str) -> Float[np.ndarray, "n k"]:
        return np.stack([_column(rows, meanings.index(name), name) for name in names], -1)

    keys = {key: [row.cells[meanings.index(key)] for row in rows] for key in _KEY_PATTERNS if key in meanings}
    numeric = {key: tuple(columns(key).ravel().tolist()) for key, cells in keys.items() if any(map(is_number, cells))}
    names = keys.get("name") or (keys.get("id", []) if "id" not in numeric else [])
    poses = from_quaternions(columns(*_POSITION), columns(*_QUATERNION))
    poses = with_positions_scaled(poses, units[meanings.index("tx")])
    return Trajectory("a table with a header", poses, numeric.get("time", ()), numeric.get("id", ()), tuple(names))


def _grid(table: Table) -> tuple[Float[np.ndarray, "n k"], tuple[str, ...]]:
    """The rows' numbers, and the file names that may lead them."""
    names = tuple(row.cells[0] for row in table.rows if row.cells[0] and not is_number(row.cells[0]))
    numbers = [row.numbers for row in table.rows]
    for row, own in zip(table.rows, numbers, strict=True):
        if len(own) != len(numbers[0]) or sum(map(bool, row.cells)) - len(own) != bool(names):
            raise ValueError(f"line {row.line} has {len(own)} numbers, or words among them, unlike a row of the others")
    return np.array(numbers), names


def _stacked_matrices(table: Table) -> Trajectory | None:
    """Four rows each. In Open3D's logs a short line before each counts the frames, from 0 whatever their names."""
    rows = [row.numbers for row in table.rows]
    if not all(row.is_numeric for row in table.rows) or sum(len(row) == 4 for row in rows) < 3:
        return None
    ids = tuple(row[0] for row in rows if len(row) < 4)
    lines = [row for row in rows if len(row) >= 4]
    count = 1 if len(lines) == 3 else len(lines) / 4
    if count % 1 or any(len(line) > 4 for line in lines) or len(ids) not in (0, count):
        raise ValueError(f"its {len(rows)} rows are not whole 4x4 matrices")
    return Trajectory("4x4 matrices", from_matrices(np.reshape(lines, (int(count), -1))), ids)


def _from_grid(grid: Float[np.ndarray, "n k"], w_first: bool = False) -> Trajectory | None:
    width = grid.shape[1]
    if width in (12, 13, 16, 17):
        lead = width % 4
        return Trajectory("a matrix a row", from_matrices(grid[:, lead:]), tuple(grid[:, :lead].ravel().tolist()))
    if width < 7:
        return None
    lead = min(width - 7, 1)  # Further columns come last.
    quaternions = grid[:, lead + 3 : lead + 7]
    if w_first:
        quaternions = np.roll(quaternions, -1, axis=1)
    poses = from_quaternions(grid[:, lead : lead + 3], quaternions)
    form = f"rows of {'time, ' if lead else ''}position and quaternion {'wxyz' if w_first else 'xyzw'}"
    return Trajectory(form, poses, tuple(grid[:, :lead].ravel().tolist()))


def _bare_rows(table: Table) -> Trajectory | None:
    grid, names = _grid(table)
    trajectory = _from_grid(grid, w_first=bool(re.search(_W_FIRST, _title(table))))
    return trajectory and trajectory._replace(names=names)


_TABLE_FORMS: tuple[Callable[[Table], Trajectory | None], ...] = (_with_header, _stacked_matrices, _bare_rows)


def _from_document(path: Path) -> Trajectory | None:
    """One array of poses; or one matrix for each frame, under its name."""
    arrays = {key: value for key, value in read_document(path, "poses").items() if isinstance(value, np.ndarray)}
    if len(arrays) > 1 and {array.shape for array in arrays.values()} in ({(4, 4)}, {(16,)}):
        poses = from_matrices(np.reshape(list(arrays.values()), (-1, 16)))
        return Trajectory("matrices by name", poses, names=tuple(arrays))
    if len(arrays) != 1:
        return None
    (array,) = arrays.values()
    if array.shape[-2:] in ((4, 4), (3, 4)):
        return Trajectory("an array of matrices", from_matrices(array.reshape(-1, 4 * array.shape[-2])))
    return (
        _from_grid(np.atleast_2d(array)) if array.ndim < 3 and array.shape[-1:] in ((7,), (8,), (12,), (16,)) else None
    )


def _from_colmap(path: Path) -> Trajectory:
    images = colmap.read_images(path)
    rows = np.reshape([image.camera_from_world for image in images], (-1, 7))
    poses = from_quaternions(rows[:, 4:], np.roll(rows[:, :4], -1, -1))
    return Trajectory("COLMAP's images", np.linalg.inv(poses), names=tuple(image.name for image in images))


def _as_written(path: Path) -> tuple[Trajectory | None, str]:
    """And the words above it."""
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return _from_document(path), ""
    table = read_table(path, EXPECTED)
    if not table.rows:
        raise ValueError("it has no rows of numbers")
    if not (trajectory := next(filter(None, (form(table) for form in _TABLE_FORMS)), None)):
        raise ValueError(f"its rows have {len(table.rows[0].numbers)} numbers")
    return trajectory, _title(table)


def read_trajectory(path: Path) -> Trajectory | None:
    """World from camera, also where the file's name or title says the reverse. None for a document of other things."""
    try:
        if path.name in colmap.IMAGE_FILES:
            return _from_colmap(path)
        trajectory, title = _as_written(path)
    except InputError:
        raise
    except ValueError as fault:
        raise InputError(f"{path}: {fault}; expected {EXPECTED}") from fault
    if trajectory and re.search(_BACKWARDS, f"{spelled(path.stem)} {title}"):
        return trajectory._replace(form=f"{trajectory.form}, camera from world", poses=np.linalg.inv(trajectory.poses))
    return trajectory
