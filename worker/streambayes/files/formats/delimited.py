"""The syntax of CSV and TSV: delimiters, quotes, and a header that may stand below a title."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.input_file import LONGEST_ROW, InputFile, too_long, wrong_encoding
from streambayes.files.schema import Contents, Options
from streambayes.files.tables.columns import listed
from streambayes.files.tables.table import TableRow, read_table

_DELIMITERS = ",;\t|"
_FIELD_COLUMNS = {"id", "class", "text", "tags", "features"}
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_LINES_SEARCHED, _CHARACTERS_SEARCHED = 30, 1 << 20


def read_csv(file: InputFile, options: Options[Any], usual: str = ",") -> Contents[TableRow]:
    """The header shows which delimiter is in use. Ties go to the `usual` one."""
    csv.field_size_limit(LONGEST_ROW)  # the default of 128 KiB would cut an article in two
    stated = list(options.reading.header)
    above: list[str] = []
    if stated:
        first = next(file.text_lines(), "")
        delimiter = usual if usual in first else _best_cut(first, set(), usual)[2]
    else:
        mapped = {name.casefold() for names in options.stated.reads.values() for name in names}
        above, delimiter = _find_header(file, _FIELD_COLUMNS | mapped, usual)
    cut = partial(_cut, file, len(above), delimiter, options.reading.quoting != "none")
    header = stated or _header(file, *next(cut(), (0, [])), mapped=bool(options.stated.fields))

    def rows() -> Iterator[tuple[int, TableRow | BadRecord]]:
        for line, cells in islice(cut(), 0 if stated else 1, None):
            if isinstance(cells, BadRecord):
                yield line, cells
            elif any(cells):
                yield line, _named(cells, header)

    contents = read_table(
        file.path, list(filter(None, header)), rows, options, points_may_group=delimiter == ";"
    )
    if any(line.strip(f"\n {delimiter}") for line in above):
        contents.schema.notes.append(
            f"{file.path}: the header is line {len(above) + 1}; what is above is skipped."
        )
    return contents


read_tsv = partial(read_csv, usual="\t")


def _find_header(file: InputFile, expected: set[str], usual: str) -> tuple[list[str], str]:
    """The lines above the header, and the delimiter.

    The header is the first line that names an `expected` column (given case-folded). Failing that, it is the
    first that is more than half as wide as the widest, which a title is not.
    """
    lines: list[str] = []
    cuts = []
    for line in islice(file.text_lines(), _LINES_SEARCHED):
        known, width, delimiter = _best_cut(line, expected, usual)
        if known:
            return lines, delimiter
        lines.append(line[:_CHARACTERS_SEARCHED])
        cuts.append((width, delimiter))
    for index, (width, delimiter) in enumerate(cuts):
        if width > max(cuts)[0] / 2 or width > 2:
            return lines[:index], delimiter
    return lines, usual


def _best_cut(line: str, expected: set[str], usual: str) -> tuple[int, int, str]:
    """The expected columns, the cells and the delimiter of the cut with most of the former, or else of the latter."""
    cuts = []
    for delimiter in usual + _DELIMITERS:
        cells = next(
            csv.reader([line[:_CHARACTERS_SEARCHED]], delimiter=delimiter, skipinitialspace=True), []
        )
        names = [cell.strip().casefold() for cell in cells if cell.strip()]
        cuts.append((len(expected.intersection(names)), len(names), delimiter))
    return max(cuts, key=lambda cut: cut[:2])


def _header(file: InputFile, line: int, names: list[str] | BadRecord, *, mapped: bool) -> list[str]:
    if isinstance(names, BadRecord):
        raise Misconfigured(f"{file.path}:{line}: the header cannot be read. {names.reason}")
    while names and not names[-1]:
        names.pop()
    if not names:
        raise Misconfigured(f"{file.path} is empty.")
    if any("\0" in name for name in names):
        raise Misconfigured(f"{file.path}: {wrong_encoding(file.encoding)}")
    is_numbers = sum(bool(_NUMBER.fullmatch(name)) for name in names) > len(names) / 2
    if is_numbers and not mapped and _FIELD_COLUMNS.isdisjoint(map(str.casefold, names)):
        raise Misconfigured(f"{file.path} starts with {listed(names)}, not a header. Give one with --header.")
    return names


def _named(cells: list[str], header: list[str]) -> TableRow | BadRecord:
    width = len(header)
    if len(cells) < width or any(cells[width:]):
        return BadRecord(
            Cause.MALFORMED,
            f"The number of cells is {len(cells)} in this row and {width} in the header. "
            "A cell that holds a delimiter or a line break needs double quotes.",
        )
    if cells[:width] == header:
        return BadRecord(Cause.MALFORMED, "The row repeats the header. Name joined files one by one.")
    return {name: cell or None for name, cell in zip(header, cells, strict=False) if name}


def _cut(
    file: InputFile, skipped: int, delimiter: str, quoted: bool
) -> Iterator[tuple[int, list[str] | BadRecord]]:
    """The cells of each row, with the line that it starts on."""
    lines = islice(file.text_lines(), skipped, None)
    number, size, quotes = skipped, 0, 0

    def bounded() -> Iterator[str]:
        """Ends with a row that is too long, of which the rest is skipped."""
        nonlocal number, size, quotes
        for line in lines:
            number, size, quotes = number + 1, size + len(line), quotes + ('"' in line and line.count('"'))
            if size <= LONGEST_ROW:
                yield line
            elif not quoted or quotes % 2 == 0:
                return

    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    parser = partial(csv.reader, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    rows = parser(bounded())
    while True:
        start, size, quotes = number + 1, 0, 0
        try:
            yield start, list(map(str.strip, next(rows)))
        except (csv.Error, StopIteration) as error:
            if size > LONGEST_ROW:
                yield start, too_long(f"row, up to line {number},")
                rows = parser(bounded())
            elif isinstance(error, StopIteration):
                return
            else:
                reason = (
                    f"Broken quotes, up to line {number}: {error}. If this file does not quote its cells,"
                )
                yield start, BadRecord(Cause.MALFORMED, f"{reason} use --quoting none.")
