"""Tables in text files, as programs write them and as spreadsheets save them."""

import csv
import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...errors import InputError

MAX_LINE_LENGTH = 10_000
MAX_COLUMNS = 64

_SEPARATORS = (";", "\t", "|", ",", None)  # None is white space
_BLANK = re.compile(r'[\s\ufeff\x1a,;|"]*')
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[,.' \xa0\u202f\u2019])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")


@dataclass(frozen=True)
class Table:
    path: Path
    values: np.ndarray  # (rows, columns); NaN where a cell is text or missing
    texts: dict[int, dict[int, str]]  # the cells that are not numbers, by column and row
    widths: np.ndarray  # how many cells each row has
    lines: np.ndarray  # each row's line in the file, from 1
    headings: list[list[str]]  # the cells of each line above the first row

    def __len__(self) -> int:
        return len(self.lines)

    def numbers(self, column: int) -> np.ndarray:
        """A column in which every row must have a number."""
        self.reject(self.widths <= column, f"the row ends before column {column + 1}")
        for row, text in self.texts.get(column, {}).items():
            cause = f"{text[:30]!r} is not a number" if text else f"column {column + 1} is empty"
            _fail(self.path, self.lines[row], cause)
        return self.values[:, column].copy() if len(self) else np.empty(0)

    def has_words(self, column: int) -> bool:
        return any(self.texts.get(column, {}).values())

    def words(self, column: int) -> list[str]:
        """A column as text, in which no cell may be empty."""
        self.reject(self.widths <= column, f"the row ends before column {column + 1}")
        texts = self.texts.get(column, {})
        words = [texts.get(row, f"{value:.15g}") for row, value in enumerate(self.values[:, column : column + 1].flat)]
        self.reject(np.array([not word for word in words]), f"column {column + 1} is empty")
        return words

    def reject(self, bad: np.ndarray, cause: str) -> None:
        """Raise for the first row marked in ``bad``, if any."""
        if bad.any():
            _fail(self.path, self.lines[bad.argmax()], cause)


def read_table(path: Path) -> Table:
    """Read rows of cells. Empty rows, ``#`` comments and repeats of the header are passed over."""
    lines = read_lines(path)
    sample = list(islice(lines, 100))
    separator = max(_SEPARATORS, key=lambda each: sum(_count_numbers(_split(line, each)) for _, line in sample))
    values, widths, numbers = array("d"), array("q"), array("q")
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    headings: list[list[str]] = []
    notation = _Notation(path)
    for number, line in chain(sample, lines):
        cells = _split(line, separator)
        if line.startswith("#") or cells in headings[-3:] or not (widths or _is_data(cells)):
            if not widths:
                headings.append(cells)
            continue
        if len(cells) > MAX_COLUMNS:
            _fail(path, number, f"{len(cells)} columns are past the limit of {MAX_COLUMNS}")
        try:
            values.extend([float(cell) for cell in cells])
            if "." in line:
                notation.marks.setdefault(".", number)
        except ValueError:
            for column, cell in enumerate(cells):
                value = notation.parse(cell, number)
                values.append(np.nan if value is None else value)
                if value is None:
                    texts[column][len(widths)] = sys.intern(cell.strip())
        widths.append(len(cells))
        numbers.append(number)
    notation.check()
    padded = np.full((len(widths), max(widths, default=0)), np.nan)
    padded[np.arange(padded.shape[1]) < np.array(widths)[:, None]] = values
    return Table(path, padded, dict(texts), np.array(widths), np.array(numbers), headings)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, with their numbers."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
                if "\0" in line:
                    raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
                if len(line) > MAX_LINE_LENGTH:
                    _fail(path, number, f"the line is past the limit of {MAX_LINE_LENGTH:,} characters")
                if not _BLANK.fullmatch(line):
                    yield number, line.strip(" \n\ufeff")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


class _Notation:
    """Reads numbers with either decimal mark, and refuses a file in which 1,234 could mean two things."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks: dict[str, int] = {}  # the first line in which . or , is clearly a decimal mark
        self.doubtful: tuple[int, str] | None = None  # the first line and cell like 1,234

    def parse(self, cell: str, line: int) -> float | None:
        cell = cell.strip().replace("\u2212", "-")
        if _is_percentage(cell):
            return float(cell.rstrip("%").replace(",", ".")) / 100
        grouped = _GROUPED.fullmatch(cell)
        if not _NUMBER.fullmatch(cell):
            if not grouped:
                return None
            cell = cell.replace(grouped["mark"], "")
        elif grouped and "," in cell:
            self.doubtful = self.doubtful or (line, cell)
            return float(cell.replace(",", "."))
        for mark in ".,":
            if mark in cell:
                self.marks.setdefault(mark, line)
        return float(cell.replace(",", "."))

    def check(self) -> None:
        if len(self.marks) == 2:
            cause = f"decimal commas (line {self.marks[',']}) and points (line {self.marks['.']}) are mixed"
            raise InputError(f"{self.path}: {cause}; save it with one, and no thousands separators")
        if self.doubtful and "," not in self.marks:
            line, cell = self.doubtful
            _fail(self.path, line, f"the comma in {cell} may mark decimals or thousands; write it without one")


def _split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    else:
        cells = line.split(separator)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell.strip())) or _is_percentage(cell.strip()) for cell in cells)


def _is_percentage(cell: str) -> bool:
    return cell.endswith("%") and bool(_NUMBER.fullmatch(cell[:-1].rstrip()))


def _is_data(cells: list[str]) -> bool:
    """Whether this is a row, even a broken one, and not a title or a header."""
    named = [cell.strip() for cell in cells if cell.strip()]
    if len(named) > 5 and named == [str(n) for n in range(len(named))]:  # pandas numbers its unnamed columns
        return False
    return _count_numbers(cells) >= 4 or _count_numbers(cells[:2]) == 2


def _fail(path: Path, line: int, cause: str) -> NoReturn:
    raise InputError(f"{path}, line {line}: {cause}") from None
