"""Finds the header of a table, which may stand below a title, and its delimiter."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 30
_WIDEST = 1 << 20
"""The characters of a line that are looked at."""


class Split(NamedTuple):
    """A line as one delimiter cuts it."""

    known: int
    """The cells that name an expected column."""
    width: int
    """The cells that are not empty."""
    delimiter: str


def find_header(lines: Iterator[str], expected: set[str], usual: str) -> tuple[list[str], int, str]:
    """The lines that were taken from `lines`, the header's index among them, and the delimiter.

    The header is the first line that names an `expected` column (given case-folded). Failing that, it is the
    first that is more than half as wide as the widest, which a title is not.
    """
    head: list[str] = []
    splits: list[Split] = []
    for line in islice(lines, _LINES_SEARCHED):
        split = best_split(line, expected, usual)
        head.append(line)
        splits.append(split)
        if split.known:
            return head, len(head) - 1, split.delimiter
    widest = max((split.width for split in splits), default=0)
    for index, split in enumerate(splits):
        if split.width > widest / 2 or split.width > 2:
            return head, index, split.delimiter
    return head, len(head), usual


def best_split(line: str, expected: set[str], usual: str) -> Split:
    """The cut that shows the most expected columns, or else the most cells. Ties go to `usual`."""
    splits = []
    for delimiter in usual + _DELIMITERS:
        cells = next(csv.reader([line[:_WIDEST]], delimiter=delimiter, skipinitialspace=True), [])
        names = [cell.strip().casefold() for cell in cells if cell.strip()]
        splits.append(Split(len(expected.intersection(names)), len(names), delimiter))
    return max(splits, key=lambda split: (split.known, split.width))
