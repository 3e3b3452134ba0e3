"""Users' text, numbers, tables and JSON, as standard output shows them."""

import re
from collections.abc import Iterable, Sequence

import click
import msgspec
lazy from rich.cells import cell_len

lazy from streambayes.model.classes import ClassIndex

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def size(count: int) -> str:
    """A number of bytes."""
    power = min(max(count.bit_length() - 1, 10) // 10, 3)
    return f"{count / 1024**power:,.1f} {'KMG'[power - 1]}iB"


def by_size(class_index: ClassIndex) -> dict[str, int]:
    """Class → its samples, the largest first."""
    return dict(
        sorted(zip(class_index.spellings, class_index.samples, strict=True), key=lambda pair: -pair[1])
    )


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_table(titles: Sequence[str], rows: Iterable[Iterable[str | float]]) -> None:
    """Text goes to the left of its column, and numbers to the right."""
    values = [list(row) for row in rows]
    lines = [list(titles), *([_cell(value) for value in row] for row in values)]
    left = [isinstance(value, str) for value in (values[0] if values else titles)]
    click.echo("\n".join(aligned(lines, left)))


def aligned(lines: Sequence[Sequence[str]], left: Sequence[bool]) -> list[str]:
    """Cells in columns, each to the left or to the right. Wide characters count double."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, to_left: bool) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if to_left else gap + cell

    return ["  ".join(map(padded, line, widths, left, strict=False)).rstrip() for line in lines]


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return plain(value)
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
