"""Lines and tables of numbers, as programs, people and spreadsheets write them."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sphere_normals.errors import InputError
from sphere_normals.io.files import reading

MAX_TABLE_BYTES = 2**26  # An hour of poses at 100 Hz is half of this.

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_WINDOWS_NAN = re.compile(r"-?1\.#(?:INF|IND|QNAN)0*|-?nan\(ind\)")
_CELL_WITH_COMMA = re.compile(r'(?<![^;\t" ])([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)(?![^;\t" ])')
_COMMA_IN_A_NUMBER = re.compile(r"\d,\d")
# Numbers are set apart by spaces or by quotes, or there is one only: so a comma between digits separates nothing.
_OTHER_SEPARATOR = re.compile(r'[\d"]\s+[-"\d]|"-?\d+,\d+"|[:=;]\s*-?\d+,\d+\s*$')
_ACCOUNTING_MINUS = re.compile(r'(?:^|[,;\t])[ "]*(\(\d+\.?\d*\))(?=[ "]*(?:[,;\t]|$))|(?<![\w-])(\d+\.\d+-)(?![\w-])')
_UNIT = re.compile(r"\s*[(\[]\s*([^\d()\[\]][^()\[\]]{0,15})?[)\]]")
_PLAIN_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{NO-BREAK SPACE}": " "})


class Line(NamedTuple):
    number: int
    text: str
    comment: str


class Row(NamedTuple):
    line: int
    cells: list[str]  # An empty cell keeps its place.

    @property
    def numbers(self) -> list[float]:
        return [float(cell) for cell in self.cells if is_number(cell)]

    @property
    def is_numeric(self) -> bool:
        return all(is_number(cell) for cell in self.cells if cell)


class Table(NamedTuple):
    titles: list[list[str]]  # The words of each line above the rows, comments too. One of them may be a header.
    rows: list[Row]


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def pieces(text: str) -> list[str]:
    """The words and numbers, without any punctuation."""
    return re.findall(r"[^\s,;:=|\[\](){}\"']+", text)


def read_text(path: Path, most_bytes: int) -> str:
    """UTF-8, or the UTF-16 of Windows. Other encodings differ from these only outside names and numbers."""
    if path.stat().st_size > most_bytes:
        raise InputError(f"{path}: too large; the limit for such a file is {most_bytes:,} bytes")
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content), errors="replace")


def read_lines(path: Path, most_bytes: int) -> Iterator[Line]:
    """Decimal commas are read where semicolons, tabs or quotes set the cells apart, and are refused elsewhere."""
    text = _WINDOWS_NAN.sub("nan", read_text(path, most_bytes).translate(_PLAIN_SIGNS))
    parts = [[*re.split("#|//|%", line, maxsplit=1), ""] for line in text.splitlines()]
    has_points = any(re.search(r'(?:^|[;\t" ])[-+]?\d+\.\d+(?:$|[;\t" eE])', part[0]) for part in parts)
    for number, (content, comment, *_) in enumerate(parts, 1):
        if not has_points and re.search('[;\t"]', content):
            content = _CELL_WITH_COMMA.sub(r"\1.\2", content)
        if _COMMA_IN_A_NUMBER.search(content) and _OTHER_SEPARATOR.search(content) and not _has_date(content):
            raise InputError(f"{path}: line {number} seems to have decimal commas; write numbers as 1525.5")
        if found := _ACCOUNTING_MINUS.search(content):
            raise InputError(f"{path}: line {number} has {found[1] or found[2]}; write a negative number as -0.5")
        yield Line(number, content, comment)


def _has_date(text: str) -> bool:
    return bool(re.search(r"\d{4}-\d\d-\d\d \d", text))


def _delimited(text: str) -> list[str]:
    """The cells between semicolons, tabs or commas, if there are any; else between spaces."""
    for delimiter in ";\t,|":
        if delimiter in text:
            return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
    return [cell.strip("\"'") for cell in text.split()]


def _cells(text: str) -> list[str]:
    """Brackets are dropped, and a cell of several numbers is as many cells."""
    cells = []
    for cell in _delimited(re.sub(r"[\[\]()]", " ", text)):
        inner = pieces(cell)
        cells += inner if inner and all(map(is_number, inner)) else [cell]
    return cells


def column_names(text: str) -> list[str]:
    """`format: t, x (mm)` is ["t", "x_mm"]."""
    return _delimited(_UNIT.sub(r"_\1", text.lstrip("#%/ ").rpartition(": ")[2]))


def read_table(path: Path, what: str) -> Table:
    """A row is a line of which half the cells are numbers. Below the first row, any other line is refused."""
    table = Table([], [])
    with reading(path, what, csv.Error):
        for line in read_lines(path, MAX_TABLE_BYTES):
            cells = _cells(line.text)
            numeric = sum(map(is_number, cells))
            filled = sum(map(bool, cells))
            # A title may hold a number too, as in "Take 2".
            is_all_numbers = numeric > 0 and numeric == filled
            if is_all_numbers or numeric >= max(filled / 2, 3):
                table.rows.append(Row(line.number, cells))
            elif not table.rows:
                table.titles.append(column_names(line.text if filled else line.comment))
            elif filled and column_names(line.text) not in table.titles:  # Joined files repeat their header.
                raise InputError(f"{path}: line {line.number} has words among the numbers; expected {what}")
    return table
