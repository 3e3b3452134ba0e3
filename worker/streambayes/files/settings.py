"""The options for reading files."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from streambayes.files.formats import FORMATS


class Reading(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How files are read."""

    format: Annotated[
        Literal[*FORMATS] | None,  # type: ignore[valid-type]
        Meta(description="The files' format. By default their extension says; standard input is jsonl."),
    ] = None
    encoding: Annotated[str, Meta(description="The files' text encoding, such as gb18030.")] = "utf-8"
    header: Annotated[
        tuple[str, ...], Meta(description="The column names of a table that has no header row, in order.")
    ] = ()
    feature_columns: Annotated[
        tuple[str, ...],
        Meta(
            description="The columns to read as features, or * for all that fill no other field. "
            "By default: * in a table without text or tags, and otherwise none."
        ),
    ] = ()
    nominal_columns: Annotated[
        tuple[str, ...],
        Meta(description="The CSV or TSV columns whose values are names even if they look like numbers."),
    ] = ()
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Meta(description="A table's decimal mark. Until it is given, a number with a comma is a bad row."),
    ] = None
    quoting: Annotated[
        Literal["double", "none"],
        Meta(description="Whether double quotes enclose a table's cells, or are ordinary characters."),
    ] = "double"
    tag_separators: Annotated[str, Meta(description="The characters that separate the tags in a cell.")] = (
        ",;|，；、"
    )


class ModelFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A model that is a file and needs no service."""

    model_file: Annotated[
        str | None, Meta(description="The file that holds the model, in place of the one in Redis.")
    ] = None
