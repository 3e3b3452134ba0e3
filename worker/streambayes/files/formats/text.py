"""A text or HTML file that is one document."""

from typing import Any

from streambayes.errors import BadRecord, Cause
from streambayes.files.input_file import LONGEST_ROW, InputFile, tidy, wrong_encoding
from streambayes.files.schema import Contents, Options, Schema


def read_text(file: InputFile, options: Options[Any]) -> Contents[bytes]:
    def parse(content: bytes) -> Any:
        try:
            text = content.decode(file.encoding)
        except UnicodeError:
            raise BadRecord(Cause.MALFORMED, wrong_encoding(file.encoding)) from None
        return options.document(file, {"text": tidy(text)})

    return Contents(Schema(), lambda: [(1, file.whole(LONGEST_ROW))], parse)
