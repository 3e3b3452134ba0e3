"""A text or HTML file that is one document."""

from collections.abc import Iterator
from typing import Any

from streambayes.errors import BadRecord, Cause
from streambayes.files.formats.base import Reader
from streambayes.files.input import LONGEST_ROW, tidy, too_long, wrong_encoding


class Text(Reader[bytes]):
    def entries(self) -> Iterator[tuple[int, bytes]]:
        yield 1, self.file.read(LONGEST_ROW)

    def parse(self, entry: bytes) -> dict[str, Any] | None:
        if len(entry) > LONGEST_ROW:
            raise too_long("file")
        try:
            text = entry.decode(self.file.encoding)
        except UnicodeError:
            raise BadRecord(Cause.MALFORMED, wrong_encoding(self.file.encoding)) from None
        return self.map_document({"text": tidy(text)})
