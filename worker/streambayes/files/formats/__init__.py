"""A file for each format, with a function from an `InputFile` and `Options` to `Contents`."""

from typing import NamedTuple


class Format(NamedTuple):
    function: str
    """By import path, so that a command loads only those that it uses."""
    extensions: tuple[str, ...] = ()
    """Beside the format's own name."""
    in_folders: bool = False


FORMATS = {
    "jsonl": Format("jsonl:read_jsonl", ("json", "ndjson")),
    "csv": Format("delimited:read_csv"),
    "tsv": Format("delimited:read_tsv", ("tab",)),
    "arff": Format("arff:read_arff"),
    "text": Format("text:read_text", ("txt", "md", "html", "htm"), in_folders=True),
    "eml": Format("mail:read_mail", in_folders=True),
    "mbox": Format("mail:read_mbox", ("mbx",), in_folders=True),
}
