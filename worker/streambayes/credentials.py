"""Reading secrets from files, and keeping them out of messages."""

import re
from collections.abc import Iterable
from pathlib import Path

from streambayes.errors import Misconfigured


def read_secret(path: str, setting: str) -> str:
    """The file's text without its last line break. Errors leave out the path, which may be the secret itself."""
    try:
        secret = Path(path).read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise Misconfigured(f"cannot read the file that {setting} names: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"the file that {setting} names is not UTF-8") from None
    if not secret:
        raise Misconfigured(f"the file that {setting} names is empty")
    return secret


def masked(text: str, secrets: Iterable[str]) -> str:
    """A library's or a server's message, without the secrets that it may quote."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
