"""JSON Lines: on each line, a record as it would be on a topic."""

from collections.abc import Iterator
from typing import Any

from streambayes import limits
from streambayes.errors import BadRecord, Misconfigured
from streambayes.files.input_file import InputFile, too_long
from streambayes.files.schema import Contents, Options, Schema
from streambayes.records.decoding import Decoder


def read_jsonl(file: InputFile, options: Options[Any]) -> Contents[tuple[int, bytes]]:
    decoder = Decoder(options.kind, options.mapping or None)
    first = next(file.lines(), b"")
    if first.strip() in (b"[", b"{") or first.startswith(b"[{"):
        raise Misconfigured(
            f"{file.path} is one JSON document, not JSON Lines. "
            "Put each record on a line of its own, as `jq -c '.[]'` does for an array."
        )

    def lines() -> Iterator[tuple[int, tuple[int, bytes] | BadRecord]]:
        for number, line in enumerate(file.lines(), 1):
            if len(line) > limits.RECORD_BYTES:
                yield number, too_long("line", limits.RECORD_BYTES)
            elif line.startswith(b"{") or file.text(line, number).strip():
                yield number, (number, line)

    def parse(part: tuple[int, bytes]) -> Any:
        number, line = part
        try:
            return decoder.parse(line)
        except BadRecord:
            file.text(line, number)  # a wrong encoding is a fault of the whole file
            raise

    return Contents(Schema(measurements=None), lines, parse)
