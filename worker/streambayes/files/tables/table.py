"""From named columns of text cells to records."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from typing import Any

from streambayes.errors import BadRecord, Misconfigured
from streambayes.files.schema import Contents, Options, Schema
from streambayes.files.tables.cells import CellTypes
from streambayes.files.tables.columns import Columns
from streambayes.files.tables.profile import ColumnProfile, FeatureSurvey
from streambayes.records.mapping import ARTICLE_FIELDS, FIELDS

type TableRow = dict[str, str | None]
"""Column name → cell, or None for an empty one."""

_ALSO_MEASUREMENTS = ("weight", "time", "source")
_SAVED_INDEX = re.compile(r"Unnamed: \d+")
"""What pandas calls its own index, once it has read that back from a file."""


def read_table(
    path: str,
    names: list[str],
    rows: Callable[[], Iterable[tuple[int, TableRow | BadRecord]]],
    options: Options[Any],
    *,
    points_may_group: bool = False,
) -> Contents[TableRow]:
    """A feature holds what it does in the model, or else what most of its cells do, which takes a pass."""
    columns = _lay_out(path, names, options)
    cells = CellTypes(options.reading, points_may_group=points_may_group)
    features = {columns.attribute(column): column for column in columns.features}
    known = {
        name: nominal for name in features if (nominal := options.attributes.is_nominal(name)) is not None
    }
    cells.named = {name for name, nominal in known.items() if nominal}
    is_mapped = "features" in columns.fields
    schema = Schema(measurements=None if is_mapped else not columns.has_text)
    survey, is_plain = FeatureSurvey(), not is_mapped and options.mapping.where is None
    stated = set(map(columns.find, options.reading.nominal_columns)) if features or is_mapped else set()

    def feature_cells() -> Iterator[tuple[str, str]]:
        """Those of filtered rows too, where no mapping stands in the way."""
        for _, row in rows():
            if isinstance(row, BadRecord):
                continue
            yield from [(name, cell) for name, column in features.items() if (cell := row[column])]
            if not is_plain:
                with suppress(BadRecord):
                    record = columns.record(row)
                    if is_mapped and record and isinstance(mapped := record.get("features"), dict):
                        yield from (pair for pair in mapped.items() if isinstance(pair[1], str))
                    survey.add(options.record(record and cells.typed(record)))

    profiles: dict[str, ColumnProfile] = {}
    unused: list[str] = []
    if options.samples and (len(known) < len(features) or options.mapping.fields.get("features")):
        profiles, schema.survey = cells.profiles(feature_cells()), survey
    if columns.automatic and profiles:
        new = {
            c: profiles.get(n, ColumnProfile())
            for n, c in features.items()
            if n not in known and c not in stated
        }
        # In a file that was sorted by class, a row's number would give its class away.
        numbering = [c for c, profile in new.items() if profile.is_row_number or _SAVED_INDEX.fullmatch(c)]
        if 0 < len(numbering) < len(features):
            columns = _lay_out(path, names, options, unused := numbering)
        columns.refuse_free_text(new)
    cells.is_text = {name: profile.is_text for name, profile in profiles.items()} | known
    for name, profile in profiles.items():
        if profile.is_text or features.get(name) in (*stated, *unused):
            survey.numbers[name].clear()
        elif is_plain:
            survey.numbers[name] = profile.distinct_numbers
    schema.notes = columns.notes

    all_text = not columns.features and columns.fields <= {"id", "class", "text", "source"}

    def parse(row: TableRow) -> Any:
        record = columns.record(row)
        return options.record(record if all_text or not record else cells.typed(record))

    return Contents(schema, rows, parse)


def _lay_out(path: str, names: list[str], options: Options[Any], unused: Container[str] = ()) -> Columns:
    """A column fills the field of its name."""
    defaults: dict[str, list[str]] = {}
    for name in names:
        if name.casefold() in (FIELDS if options.samples else (*ARTICLE_FIELDS, "class")):
            defaults.setdefault(name.casefold(), []).append(name)
    columns = Columns(path, names, defaults, [name for name in names if name not in unused], options)
    for field in _ALSO_MEASUREMENTS:
        if field in defaults.keys() - options.stated.fields and columns.features and not columns.has_text:
            raise Misconfigured(
                f"{path}: is {field!r} a feature, or each sample's own {field}? "
                f"Add --map {field}= for a feature, or --map {field}={field} for the sample's."
            )
    return columns
