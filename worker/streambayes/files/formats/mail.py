"""Mail: a file of one message, or an mbox of many.

Messages are parsed under the standard library's older policy, which is several times faster than the
default one and does not raise on the malformed headers that spam is full of.
"""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import Message
from functools import lru_cache
from itertools import takewhile
from typing import Any, cast

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.formats.base import Reader
from streambayes.files.input import LONGEST_ROW, tidy, too_long, unmarked

_HEADERS = ("subject", "from", "to", "message-id")
_FIRST_LINE = re.compile(rb"From \S+ +\w{3},? |[\w-]+:")
_TELLING_HEADER = re.compile(rb"^(From|Received|Return-Path|Delivered-To|Message-ID):", re.I | re.M)
_ESCAPED_FROM = re.compile(rb"(?m)^>(>*From )")
_LONGEST_MAIL = 64 << 20
"""With its attachments."""
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}
"""Mail programs declare the former and write the latter."""


def looks_like_mail(start: bytes) -> bool:
    """Whether a file that starts so begins with mail headers."""
    headers = b"\n".join(takewhile(bool, unmarked(start).splitlines()))
    return bool(_FIRST_LINE.match(headers) and _TELLING_HEADER.search(headers))


def _charset(part: Message) -> str | None:
    return _charset_in(str(part.get("content-type", "")))


@lru_cache(maxsize=256)
def _charset_in(content_type: str) -> str | None:
    """Parsing this header takes longer than the rest of a short mail, and few mails differ in it."""
    part = Message()
    part["content-type"] = content_type
    return part.get_content_charset()


class Mail(Reader[bytes]):
    """The text of a message is its subject, its sender and its body. Attachments are left out."""

    def entries(self) -> Iterator[tuple[int, bytes]]:
        yield 1, self.file.read(_LONGEST_MAIL)

    def parse(self, entry: bytes) -> dict[str, Any] | None:
        if len(entry) > _LONGEST_MAIL:
            raise too_long("message", _LONGEST_MAIL)
        try:
            message = email.message_from_bytes(self._message(entry))
            body = tidy("\n".join(self._bodies(message)))
            charset = _charset(message)
        except (RecursionError, ValueError) as error:
            raise BadRecord(Cause.MALFORMED, f"The message's MIME structure is broken: {error}") from None
        if not message.keys():
            raise BadRecord(
                Cause.MALFORMED, "This is not a mail: it does not start with headers. Try --format text."
            )

        raw = {name.lower(): value for name, value in message.raw_items()}
        fields = {name.replace("-", "_"): self._header(raw.get(name, ""), charset) for name in _HEADERS}
        # Beside an HTML body, an address in angle brackets would be taken for a tag.
        sender = fields["from"].replace("<", "").replace(">", "")
        text = "\n".join(filter(None, [fields["subject"], sender, body]))
        return self.map_document({**fields, "body": body, "text": text})

    def _message(self, entry: bytes) -> bytes:
        return unmarked(entry).lstrip()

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
            yield self._text(cast(bytes, part.get_payload(decode=True)), _charset(part))

    def _header(self, raw: str, charset: str | None) -> str:
        value = " ".join(self._text(raw.encode("ascii", "surrogateescape"), charset).split())
        if "=?" not in value:
            return value
        try:
            return str(email.policy.default.header_factory("subject", value))
        except ValueError:
            return value

    def _text(self, content: bytes, charset: str | None) -> str:
        """Decodes as the part declares, or else by `--encoding`. Senders' stray bytes are replaced."""
        if content.isascii() and not charset:
            return content.decode()
        charset = charset or self.file.encoding
        try:
            return content.decode(_SUPERSETS.get(charset, charset), "replace")
        except LookupError, ValueError:
            return content.decode(self.file.encoding, "replace")


class Mbox(Mail):
    """Split here and not by `mailbox`, which cannot read a pipe or a gzipped file."""

    def entries(self) -> Iterator[tuple[int, bytes]]:
        start, message = 0, bytearray()
        for number, line in enumerate(self.file.lines(raw=True), 1):
            if unmarked(line).startswith(b"From "):
                if start:
                    yield start, bytes(message)
                start, message = number, bytearray()
            elif not start and line.strip():
                raise Misconfigured(
                    f"{self.file.path} is not an mbox, which starts with 'From '. "
                    "For a single message, use --format eml."
                )
            elif len(line) > LONGEST_ROW:
                message.resize(_LONGEST_MAIL + 1)
            elif len(message) <= _LONGEST_MAIL:
                message += line + b"\n"
        if start:
            yield start, bytes(message)

    def _message(self, entry: bytes) -> bytes:
        return _ESCAPED_FROM.sub(rb"\1", entry)
