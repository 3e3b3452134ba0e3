"""Weka's ARFF, dense and sparse."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.formats import arff_syntax
from streambayes.files.formats.arff_syntax import Attribute
from streambayes.files.formats.base import Reader, Request, Schema
from streambayes.files.formats.cells import Cells
from streambayes.files.formats.columns import Columns
from streambayes.files.input import LONGEST_ROW, Input, too_long


class Arff(Reader[str]):
    """Attributes fill fields by their type, as in word counts any name may be a word: `class`, `time`..."""

    def __init__(self, file: Input, request: Request) -> None:
        super().__init__(file, request)
        lines = (
            (number, line)
            for number, line in enumerate(file.text_lines(), 1)
            if (text := line.strip()) and not text.startswith("%")
        )
        self._attributes = self._read_header(lines)
        first = list(islice(lines, 1))
        self._lines = chain(first, lines)
        sparse = any(line.lstrip().startswith("{") for _, line in first)

        names = [attribute.name for attribute in self._attributes]
        defaults = self._default_fields(sparse)
        rest = [attribute.name for attribute in self._attributes if attribute.kind != "date"]
        self._columns = Columns(file.path, names, defaults, rest, request)
        self._cells = Cells(request.reading)
        nominal = {a.name: a.values for a in self._attributes if a.kind == "nominal"}
        self._omitted = {name: values[0] for name, values in nominal.items()}

        mapped_class = request.given.fields.get("class")
        class_name = defaults.get("class", [""])[0] if mapped_class is None else mapped_class.strip('"')
        self.schema = Schema(
            classes={name.casefold(): v for name, v in nominal.items()}.get(class_name.casefold(), ()),
            nominal={self._columns.attribute(n): nominal[n] for n in self._columns.features if n in nominal},
        )
        numeric = {a.name for a in self._attributes if a.kind == "numeric"}
        self.zeros = {self._columns.attribute(n): 0.0 for n in self._columns.features if n in numeric}
        self.measurements = not (sparse or self._columns.has_text)
        self.notes = self._columns.notes

    def entries(self) -> Iterator[tuple[int, str]]:
        return self._lines

    def parse(self, entry: str) -> dict[str, Any] | None:
        if len(entry) > LONGEST_ROW:
            raise too_long("line")
        try:
            row, weight = self._row(arff_syntax.tokens(entry))
        except ValueError as error:
            raise BadRecord(Cause.MALFORMED, f"Not a valid row: {error}.") from None
        record = self._columns.record(row)
        if record is not None:
            if weight is not None:
                record.setdefault("weight", weight)
            if "tags" in record:
                record["tags"] = self._cells.tags(record["tags"])
            if isinstance(id_ := record.get("id"), float) and id_.is_integer():
                record["id"] = int(id_)
        return record

    def _read_header(self, lines: Iterator[tuple[int, str]]) -> list[Attribute]:
        attributes: list[Attribute] = []
        for number, line in lines:
            try:
                if len(line) > LONGEST_ROW:
                    raise ValueError(f"the line is over the limit of {LONGEST_ROW:,} bytes")
                keyword, *rest = arff_syntax.tokens(line)
                if keyword.lower() == "@data" and attributes:
                    return attributes
                if keyword.lower() == "@attribute":
                    attributes.append(arff_syntax.attribute(rest))
                elif keyword.lower() != "@relation":
                    raise ValueError("expected @relation, then @attribute lines, then @data")
            except ValueError as error:
                raise Misconfigured(f"{self.file.path}:{number}: not a valid ARFF header: {error}.") from None
        raise Misconfigured(
            f"{self.file.path} has no @data line, so it is not ARFF. Name its format with --format."
        )

    def _default_fields(self, sparse: bool) -> dict[str, list[str]]:
        """The class is the nominal attribute of that name, or else the last. Strings are the text."""
        fields: dict[str, list[str]] = {}
        if self._attributes[-1].kind == "nominal":
            fields["class"] = [self._attributes[-1].name]
        for attribute in self._attributes:
            name = attribute.name.casefold().strip("@")  # Weka's own converters write @@class@@
            if name == "class" and attribute.kind in ("nominal", "string"):
                fields["class"] = [attribute.name]
            elif name == "id" and (attribute.kind == "string" or not sparse):
                fields["id"] = [attribute.name]
            elif attribute.kind == "string" and not self._is_mapped(attribute):
                fields.setdefault("tags" if name == "tags" else "text", []).append(attribute.name)
        return fields

    def _is_mapped(self, attribute: Attribute) -> bool:
        given = self.request.given
        names = (name for field in given.fields for name in given.reads.get(field, ()))
        return attribute.name.casefold() in map(str.casefold, names)

    def _row(self, tokens: list[str]) -> tuple[dict[str, Any], float | None]:
        """A row's values by attribute name, and its weight if it has one."""
        weight = None
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, weight = tokens[:-3], float(tokens[-2])
        if tokens[:1] != ["{"]:
            if len(tokens) != len(self._attributes):
                raise ValueError(f"it has {len(tokens)} values for {len(self._attributes)} attributes")
            return _values(zip(self._attributes, tokens, strict=True)), weight

        indexes = tokens[1:-1:2]
        if tokens[-1] != "}" or len(tokens) % 2 or not all(map(str.isdecimal, indexes)):
            raise ValueError("a sparse row is {index value, index value}")
        try:
            attributes = [self._attributes[int(index)] for index in indexes]
        except IndexError:
            raise ValueError(f"an index is past the last attribute, {len(self._attributes) - 1}") from None
        return self._omitted | _values(zip(attributes, tokens[2:-1:2], strict=True)), weight


def _values(cells: Iterable[tuple[Attribute, str]]) -> dict[str, Any]:
    row = {}
    for attribute, token in cells:
        try:
            row[attribute.name] = None if token == "?" else attribute.convert(token)
        except ValueError as error:
            raise BadRecord(Cause.INVALID_FIELD, f"{attribute.name!r} is {token}: {error}.") from None
    return row
