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
from streambayes.files.input_file import LONGEST_ROW, InputFile, tidy, too_long, unmarked
from streambayes.files.schema import Contents, Options, Schema

_HEADERS = ("subject", "from", "to", "message-id")
_FIRST_LINE = re.compile(rb"From \S+ +\w{3},? |[\w-]+:")
_MAIL_HEADER = re.compile(rb"^(From|Received|Return-Path|Delivered-To|Message-ID):", re.I | re.M)
_ESCAPED_FROM = re.compile(rb"(?m)^>(>*From )")
_LONGEST_MAIL = 64 << 20
"""With its attachments."""
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "us-ascii": "utf-8"}
"""Mail programs declare the former and write the latter."""


def looks_like_mail(start: bytes) -> bool:
    """Whether a file that starts so begins with mail headers."""
    headers = b"\n".join(takewhile(bool, start.splitlines()))
    return bool(_FIRST_LINE.match(headers) and _MAIL_HEADER.search(headers))


def read_mail(file: InputFile, options: Options[Any]) -> Contents[bytes]:
    return Contents(
        Schema(),
        lambda: [(1, file.whole(_LONGEST_MAIL))],
        lambda mail: options.document(file, _fields(unmarked(mail).lstrip(), file.encoding)),
    )


def read_mbox(file: InputFile, options: Options[Any]) -> Contents[bytes]:
    return Contents(
        Schema(),
        lambda: ((line, _unescaped(mail)) for line, mail in _split(file)),
        lambda mail: options.document(file, _fields(mail, file.encoding)),
    )


def _split(file: InputFile) -> Iterator[tuple[int, bytearray]]:
    """`mailbox` cannot read a pipe or a gzipped file."""
    start, mail = 0, bytearray()
    for number, line in enumerate(file.lines(raw=True), 1):
        if unmarked(line).startswith(b"From "):
            if start:
                yield start, mail
            start, mail = number, bytearray()
        elif not start and line.strip():
            raise Misconfigured(
                f"{file.path} is not an mbox, which starts with 'From '. For a single message, use --format eml."
            )
        elif len(line) > LONGEST_ROW:  # it was cut, so the mail must be refused
            mail.resize(_LONGEST_MAIL + 1)
        elif len(mail) <= _LONGEST_MAIL:
            mail += line + b"\n"
    if start:
        yield start, mail


def _unescaped(mail: bytearray) -> bytes | BadRecord:
    return too_long("mail", _LONGEST_MAIL) if len(mail) > _LONGEST_MAIL else _ESCAPED_FROM.sub(rb"\1", mail)


def _fields(mail: bytes, encoding: str) -> dict[str, str]:
    """The text of a message is its subject, its sender and its body. Attachments are left out."""
    try:
        message = email.message_from_bytes(mail)
        body = tidy("\n".join(_bodies(message, encoding)))
        charset = _charset(message)
    except (RecursionError, ValueError) as error:
        raise BadRecord(Cause.MALFORMED, f"The message's MIME structure is broken: {error}") from None
    if not message.keys():
        raise BadRecord(
            Cause.MALFORMED, "This is not a mail: it does not start with headers. Try --format text."
        )
    raw = {name.lower(): value for name, value in message.raw_items()}
    fields = {name.replace("-", "_"): _header(raw.get(name, ""), charset, encoding) for name in _HEADERS}
    # Beside an HTML body, an address in angle brackets would be taken for a tag.
    sender = fields["from"].replace("<", "").replace(">", "")
    return {**fields, "body": body, "text": "\n".join(filter(None, [fields["subject"], sender, body]))}


def _bodies(part: Message, encoding: str) -> Iterator[str]:
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        texts = ("\n".join(_bodies(child, encoding)) for child in cast(list[Message], part.get_payload()))
        if part.get_content_subtype() == "alternative":
            yield next((text for text in texts if text.strip()), "")
        else:
            yield from filter(None, texts)
    elif part.get_content_maintype() in ("text", "multipart"):  # the latter has lost its boundary
        yield _text(cast(bytes, part.get_payload(decode=True)), _charset(part), encoding)


def _header(raw: str, charset: str | None, encoding: str) -> str:
    value = " ".join(_text(raw.encode("ascii", "surrogateescape"), charset, encoding).split())
    try:
        return str(email.policy.default.header_factory("subject", value)) if "=?" in value else value
    except ValueError:
        return value


def _text(content: bytes, charset: str | None, encoding: str) -> str:
    """Decodes as the part declares, or else by `--encoding`. Senders' stray bytes are replaced."""
    if content.isascii() and not charset:
        return content.decode()
    charset = charset or encoding
    try:
        return content.decode(_SUPERSETS.get(charset, charset), "replace")
    except LookupError, ValueError:
        return content.decode(encoding, "replace")


def _charset(part: Message) -> str | None:
    return _charset_in(str(part.get("content-type", "")))


@lru_cache(maxsize=256)
def _charset_in(content_type: str) -> str | None:
    """Parsing this header takes longer than the rest of a short mail, and few mails differ in it."""
    part = Message()
    part["content-type"] = content_type
    return part.get_content_charset()
