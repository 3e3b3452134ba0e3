"""Weka's ARFF, dense and sparse."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.formats import arff_syntax
from streambayes.files.formats.arff_syntax import Attribute
from streambayes.files.input_file import LONGEST_ROW, InputFile, too_long
from streambayes.files.schema import Contents, Options, Schema
from streambayes.files.tables.cells import CellTypes
from streambayes.files.tables.columns import Columns


def read_arff(file: InputFile, options: Options[Any]) -> Contents[str]:
    lines = _lines(file)
    attributes, data_line = _header(file.path, lines)
    _, first = next(lines, (0, ""))
    sparse = isinstance(first, str) and first.startswith("{")
    names, undated = [a.name for a in attributes], [a.name for a in attributes if a.kind != "date"]
    defaults = _default_fields(attributes, sparse, options)
    columns, cells = Columns(file.path, names, defaults, undated, options), CellTypes(options.reading)
    nominal = {a.name: a.values for a in attributes if a.kind == "nominal"}
    numeric = {a.name for a in attributes if a.kind == "numeric"}
    omitted = {name: values[0] for name, values in nominal.items()}

    def parse(line: str) -> Any:
        try:
            row, weight = _row(arff_syntax.tokens(line), attributes, omitted)
        except ValueError as error:
            raise BadRecord(Cause.MALFORMED, f"Not a valid row: {error}.") from None
        if (record := columns.record(row)) is not None:
            if weight is not None:
                record.setdefault("weight", weight)
            if "tags" in record:
                record["tags"] = cells.tags(record["tags"])
            if isinstance(id_ := record.get("id"), float) and id_.is_integer():
                record["id"] = int(id_)
        return options.record(record)

    class_name = options.stated.fields.get("class", defaults.get("class", [""])[0]).strip('"')
    schema = Schema(
        classes={name.casefold(): values for name, values in nominal.items()}.get(class_name.casefold(), ()),
        nominal={columns.attribute(name): nominal[name] for name in columns.features if name in nominal},
        zeros={columns.attribute(name): 0.0 for name in columns.features if name in numeric},
        measurements=not (sparse or columns.has_text),
        notes=columns.notes,
    )
    return Contents(schema, lambda: dropwhile(lambda line: line[0] <= data_line, _lines(file)), parse)


def _lines(file: InputFile) -> Iterator[tuple[int, str | BadRecord]]:
    for number, line in enumerate(file.text_lines(), 1):
        if (text := line.strip()) and not text.startswith("%"):
            yield number, text if len(line) <= LONGEST_ROW else too_long("line")


def _header(path: str, lines: Iterator[tuple[int, str | BadRecord]]) -> tuple[list[Attribute], int]:
    """The attributes, and the line of `@data`."""
    attributes: list[Attribute] = []
    for number, line in lines:
        if isinstance(line, BadRecord):
            raise Misconfigured(f"{path}:{number}: {line.reason}")
        try:
            keyword, *rest = arff_syntax.tokens(line)
            if keyword.lower() == "@data" and attributes:
                return attributes, number
            if keyword.lower() == "@attribute":
                attributes.append(arff_syntax.attribute(rest))
            elif keyword.lower() != "@relation":
                raise ValueError("expected @relation, then @attribute lines, then @data")
        except ValueError as error:
            raise Misconfigured(f"{path}:{number}: not a valid ARFF header: {error}.") from None
    raise Misconfigured(f"{path} has no @data line, so it is not ARFF. Name its format with --format.")


def _default_fields(attributes: list[Attribute], sparse: bool, options: Options[Any]) -> dict[str, list[str]]:
    """Attributes fill fields by their type, as in word counts any name may be a word: `class`, `time`...

    The class is the nominal attribute of that name, or else the last. Strings are the text.
    """
    fields = {"class": [attributes[-1].name]} if attributes[-1].kind == "nominal" else {}
    for attribute in attributes:
        name = attribute.name.casefold().strip("@")  # Weka's own converters write @@class@@
        if name == "class" and attribute.kind in ("nominal", "string"):
            fields["class"] = [attribute.name]
        elif name == "id" and (attribute.kind == "string" or not sparse):
            fields["id"] = [attribute.name]
        elif attribute.kind == "string" and attribute.name.casefold() not in options.mapped_names:
            fields.setdefault("tags" if name == "tags" else "text", []).append(attribute.name)
    return fields


def _row(
    tokens: list[str], attributes: list[Attribute], omitted: dict[str, str]
) -> tuple[dict[str, Any], float | None]:
    """A row's values by attribute name, and its weight if it has one."""
    weight = None
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], float(tokens[-2])
    if tokens[:1] != ["{"]:
        if len(tokens) != len(attributes):
            raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
        return _values(zip(attributes, tokens, strict=True)), weight

    indexes = tokens[1:-1:2]
    if tokens[-1] != "}" or len(tokens) % 2 or not all(map(str.isdecimal, indexes)):
        raise ValueError("a sparse row is {index value, index value}")
    try:
        named = [attributes[int(index)] for index in indexes]
    except IndexError:
        raise ValueError(f"an index is past the last attribute, {len(attributes) - 1}") from None
    return omitted | _values(zip(named, tokens[2:-1:2], strict=True)), weight


def _values(cells: Iterable[tuple[Attribute, str]]) -> dict[str, Any]:
    row = {}
    for attribute, token in cells:
        try:
            row[attribute.name] = None if token == "?" else attribute.convert(token)
        except ValueError as error:
            raise BadRecord(Cause.INVALID_FIELD, f"{attribute.name!r} is {token}: {error}.") from None
    return row
