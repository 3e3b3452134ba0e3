"""Lists the documents in a folder: one with a subfolder for each class, a flat one, or a Maildir."""

import os
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from streambayes.errors import Misconfigured

_MAILDIR = {"cur", "new"}
_CLUTTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}


class Member(NamedTuple):
    path: str
    size: int
    folder: str | None
    """The subfolder of the top one that holds the file, at any depth: its class."""


def members(root: str) -> list[Member]:
    """Every file below `root` that is not hidden, in order of name."""
    try:
        found = list(_walk(root, None))
    except OSError as error:
        raise Misconfigured(f"{error.filename} cannot be read: {error.strerror}.") from None
    if not found:
        raise Misconfigured(f"{root} holds no files, apart from any hidden ones.")
    return found


def _walk(directory: str, folder: str | None) -> Iterator[Member]:
    entries = sorted(os.scandir(directory), key=attrgetter("name"))
    delivered = [entry for entry in entries if entry.name in _MAILDIR and entry.is_dir()]
    is_maildir = len(delivered) == len(_MAILDIR)
    for entry in delivered if is_maildir else entries:
        if entry.name.startswith(".") or entry.name in _CLUTTER:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, folder if folder or is_maildir else entry.name)
        else:
            yield Member(entry.path, entry.stat().st_size, folder)
