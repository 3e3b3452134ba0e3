"""Chooses the reader for a file."""

from codecs import BOM_UTF8
from typing import Any

from streambayes.errors import Misconfigured
from streambayes.files.formats.arff import Arff
from streambayes.files.formats.base import Reader, Request
from streambayes.files.formats.delimited import Csv, Tsv
from streambayes.files.formats.jsonl import JsonLines
from streambayes.files.formats.mail import Mail, Mbox, looks_like_mail
from streambayes.files.formats.text import Text
from streambayes.files.input import Input

_READERS: dict[str, type[Reader[Any]]] = {
    "jsonl": JsonLines,
    "csv": Csv,
    "tsv": Tsv,
    "arff": Arff,
    "text": Text,
    "eml": Mail,
    "mbox": Mbox,
}
_BY_EXTENSION: dict[str, type[Reader[Any]]] = {
    **_READERS,
    **dict.fromkeys(["json", "ndjson"], JsonLines),
    **dict.fromkeys(["txt", "md", "html", "htm"], Text),
    "tab": Tsv,
    "mbx": Mbox,
}


def reader_for_file(file: Input, request: Request) -> Reader[Any]:
    """For a file that the user named."""
    if reader := _named(file, request):
        return reader(file, request)
    if file.size is None:
        return JsonLines(file, request)
    if looks_like_mail(start := file.preview()):
        return (Mbox if start.removeprefix(BOM_UTF8).startswith(b"From ") else Mail)(file, request)
    raise Misconfigured(
        f"{file.path}: its name does not tell its format. Give --format, one of {', '.join(_READERS)}. "
        "Unpack an archive first, and save a spreadsheet as CSV."
    )


def reader_for_member(file: Input, request: Request) -> Reader[Any]:
    """For a file found in a folder, which is a text or a mail."""
    reader = _named(file, request) or (Mail if looks_like_mail(file.preview()) else Text)
    if reader not in (Text, Mail, Mbox):
        raise Misconfigured("A folder is read for texts and mails. Name a file of rows on its own.")
    return reader(file, request)


def _named(file: Input, request: Request) -> type[Reader[Any]] | None:
    """The reader that `--format` or the extension asks for."""
    _, dot, extension = file.name.lower().removesuffix(".gz").rpartition(".")
    return _BY_EXTENSION.get(request.reading.format or (extension if dot else ""))
