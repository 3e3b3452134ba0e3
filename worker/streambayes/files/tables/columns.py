"""Which column of a table fills which field of a record."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Any

from streambayes.errors import Misconfigured
from streambayes.files.schema import Options
from streambayes.files.tables.profile import ColumnProfile
from streambayes.records.mapping import FieldMapping

_NAMES_SHOWN = 12
_LIKELY_CLASSES = ("label", "target", "category", "y", "类别", "分类", "标签")


class Columns:
    """Turns rows, as column name → value, into records. Names are matched without regard to case.

    `defaults` gives the columns for the fields that the user has not mapped, and `rest` those that `*` may
    take as features. A column that fills a field is never among these, so the class cannot leak.
    """

    def __init__(
        self,
        path: str,
        names: list[str],
        defaults: dict[str, list[str]],
        rest: list[str],
        options: Options[Any],
    ) -> None:
        self._path = path
        self._names = names
        self._folded = {name.casefold(): name for name in names}
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise Misconfigured(f"{path} has more than one column named {listed(twice)}. Rename them.")

        stated, mapping = options.stated, options.mapping
        defaults = {field: columns for field, columns in defaults.items() if field not in stated.fields}
        expressions = {field: _expression(columns) for field, columns in defaults.items()} | mapping.fields
        self._mapping = FieldMapping(expressions or {"id": ""}, mapping.where, only_mapped=True)
        self._aliases = {name: self.find(name) for reads in mapping.reads.values() for name in reads}
        self.fields = {field for field, expression in expressions.items() if expression}
        """The fields that some column or expression fills."""
        if options.samples and not self.fields & {"class", "forget"}:
            likely = next((self._folded[name] for name in _LIKELY_CLASSES if name in self._folded), "COLUMN")
            raise Misconfigured(
                f"{path} has no class column. Name it with --map class={likely}. {self._offer()}"
            )

        taken = {
            column.casefold() for columns in defaults.values() for column in columns
        } | options.mapped_names
        spare = [name for name in rest if name.casefold() not in taken]
        self.has_text = bool(self.fields & {"text", "tags"})
        asked = options.reading.feature_columns
        automatic = not (asked or self.has_text or "features" in self.fields)
        self.features = [self.find(name) for name in asked if name != "*"]
        if automatic or "*" in asked:
            self.features += spare

        self.automatic = automatic
        """Whether the features are simply the columns that were left over."""
        chosen = set(self.features)
        self._renamed = options.attributes.known_names(self.features) if chosen else {}
        self._others = [name for name in names if name not in chosen]
        self.notes: list[str] = []
        if automatic and spare:
            self.notes.append(f"{path} has no text or tags column, so its features are {listed(spare)}.")
        if unused := [name for name in self._others if name.casefold() not in taken]:
            self.notes.append(f"{path}: not using {listed(unused)}. See --map and --feature-columns.")
        if not options.samples and (new := options.attributes.unknown(map(self.attribute, self.features))):
            if automatic and options.attributes.are_a_models and len(new) == len(self.features):
                raise Misconfigured(
                    f"{path} has no text or tags column, and the model has no attribute {listed(new)}. "
                    "If a column holds the text, name it with --map text=COLUMN."
                )
            self.notes.append(f"{path}: the model has no attribute {listed(new)}, so that adds nothing.")

    def find(self, name: str) -> str:
        """The column that the user means by `name`."""
        if name in self._names:
            return name
        if name.casefold() in self._folded:
            return self._folded[name.casefold()]
        raise Misconfigured(f"{self._path} has no column {name!r}. {self._offer()}")

    def attribute(self, column: str) -> str:
        """The name that a feature column has in the model."""
        return self._renamed.get(column, column)

    def record(self, row: dict[str, Any]) -> dict[str, Any] | None:
        """The row's record, or None if it is filtered out. The row is used up."""
        aliases = {alias: row.get(name) for alias, name in self._aliases.items() if alias != name}
        record = self._mapping.apply(row | aliases if aliases else row)
        if record is not None and self.features and record.get("forget") is not True:
            for name in self._others:
                row.pop(name, None)
            if self._renamed:
                row = {self.attribute(name): value for name, value in row.items()}
            mapped = record.setdefault("features", row)
            if mapped is not row and isinstance(mapped, dict):
                record["features"] = row | mapped
        return record

    def refuse_free_text(self, profiles: dict[str, ColumnProfile]) -> None:
        """A whole sentence as one value would match no later row."""
        alone = len(self.features) == 1
        prose = [column for column, profile in profiles.items() if profile.is_free_text(alone=alone)]
        if prose:
            expression = prose[0] if len(prose) == 1 else json.dumps(prose, ensure_ascii=False)
            raise Misconfigured(
                f"{self._path} has no column named text, but there is free text in {listed(prose)}. To read its "
                f"words, add --map {shlex.quote(f'text={expression}')}. To take each cell as one category, add "
                "--feature-columns '*'."
            )

    def _offer(self) -> str:
        return f"Its columns are {listed(self._names)}. If that is not a header, give one with --header."


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    if len(shown) > _NAMES_SHOWN:  # the last is often the class
        shown[_NAMES_SHOWN - 2 : -1] = [f"{len(shown) - _NAMES_SHOWN + 1:,} more"]
    return ", ".join(shown)


def _expression(columns: list[str]) -> str:
    """JMESPath for one column or a list of them. It quotes as JSON does."""
    return json.dumps(columns[0] if len(columns) == 1 else columns)
