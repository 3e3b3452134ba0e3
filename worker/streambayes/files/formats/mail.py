"""Mail: a file of one message, or an mbox of many.

Messages are parsed under the standard library's older policy, which is several times faster than the
default one and does not raise on the malformed headers that spam is full of.
"""

import email
import email.policy
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from email.message import Message
from itertools import takewhile
from typing import Any, cast

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.formats.base import Reader
from streambayes.files.input import tidy

_HEADERS = ("subject", "from", "to", "message-id")
_FIRST_LINE = re.compile(rb"From \S+ +\w{3},? |[\w-]+:")
_TELLING_HEADER = re.compile(rb"^(From|Received|Return-Path|Delivered-To|Message-ID):", re.I | re.M)
_ESCAPED_FROM = re.compile(rb">+From ")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}
"""Mail programs declare the former and write the latter."""


def looks_like_mail(start: bytes) -> bool:
    """Whether a file that starts so begins with mail headers."""
    headers = b"\n".join(takewhile(bool, start.removeprefix(BOM_UTF8).splitlines()))
    return bool(_FIRST_LINE.match(headers) and _TELLING_HEADER.search(headers))


class Mail(Reader[bytes]):
    """The text of a message is its subject, its sender and its body. Attachments are left out."""

    def entries(self) -> Iterator[tuple[int, bytes]]:
        yield 1, self.file.read().removeprefix(BOM_UTF8).lstrip()

    def parse(self, entry: bytes) -> dict[str, Any] | None:
        try:
            message = email.message_from_bytes(entry)
            body = tidy("\n".join(self._bodies(message)))
        except (RecursionError, ValueError) as error:
            raise BadRecord(Cause.MALFORMED, f"The message's MIME structure is broken: {error}") from None
        if not message.keys():
            raise BadRecord(Cause.MALFORMED, "This is not a mail: it does not start with headers.")

        raw = {name.lower(): value for name, value in message.raw_items()}
        fields = {name.replace("-", "_"): self._header(raw.get(name, ""), message) for name in _HEADERS}
        # Beside an HTML body, an address in angle brackets would be taken for a tag.
        sender = fields["from"].replace("<", "").replace(">", "")
        text = "\n".join(filter(None, [fields["subject"], sender, body]))
        return self.map_document({**fields, "body": body, "text": text})

    def _bodies(self, part: Message) -> Iterator[str]:
        if part.get_content_disposition() == "attachment":
            return
        if part.is_multipart():
            children = cast(list[Message], part.get_payload())
            texts = ("\n".join(self._bodies(child)) for child in children)
            if part.get_content_subtype() == "alternative":
                yield next((text for text in texts if text.strip()), "")
            else:
                yield from filter(None, texts)
        elif part.get_content_maintype() in ("text", "multipart"):  # the latter has lost its boundary
            yield self._text(cast(bytes, part.get_payload(decode=True)), part)

    def _header(self, raw: str, message: Message) -> str:
        value = " ".join(self._text(raw.encode("ascii", "surrogateescape"), message).split())
        if "=?" not in value:
            return value
        try:
            return str(email.policy.default.header_factory("subject", value))
        except ValueError:
            return value

    def _text(self, content: bytes, part: Message) -> str:
        """Decodes as the part declares, or else by `--encoding`. Senders' stray bytes are replaced."""
        if content.isascii() and not part.get_content_charset():
            return content.decode()
        charset = part.get_content_charset() or self.file.encoding
        try:
            return content.decode(_SUPERSETS.get(charset, charset), "replace")
        except (LookupError, ValueError):
            return content.decode(self.file.encoding, "replace")


class Mbox(Mail):
    """Split here and not by `mailbox`, which cannot read a pipe or a gzipped file."""

    def entries(self) -> Iterator[tuple[int, bytes]]:
        start = 0
        message: list[bytes] = []
        for number, line in enumerate(self.file.byte_lines(), 1):
            if line.startswith((b"From ", BOM_UTF8 + b"From ")):
                if start:
                    yield start, b"".join(message)
                start, message = number, []
            elif start:
                message.append(line[1:] if _ESCAPED_FROM.match(line) else line)
            elif line.strip():
                raise Misconfigured(
                    f"{self.file.path} is not an mbox, which starts with 'From '. "
                    "For a single message, use --format eml."
                )
        if start:
            yield start, b"".join(message)
