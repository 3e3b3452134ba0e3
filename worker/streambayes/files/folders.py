"""Lists the documents in a folder: one with a subfolder for each class, a flat one, or a Maildir."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from streambayes.errors import Misconfigured

_MAILDIR = ("cur", "new")
_CLUTTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}


class Member(NamedTuple):
    path: Path
    size: int
    folder: str | None
    """The subfolder of the top one that holds the file, at any depth: its class."""


def members(root: Path) -> list[Member]:
    """Every file below `root` that is not hidden, in order of name."""
    try:
        found = list(_walk(root, None))
    except OSError as error:
        raise Misconfigured(f"{error.filename} cannot be read: {error.strerror}.") from None
    if not found:
        raise Misconfigured(f"{root} holds no files.")
    return found


def _walk(directory: Path, folder: str | None) -> Iterator[Member]:
    is_maildir = all((directory / name).is_dir() for name in _MAILDIR)
    for path in [directory / name for name in _MAILDIR] if is_maildir else sorted(directory.iterdir()):
        if path.name.startswith(".") or path.name in _CLUTTER:
            continue
        if path.is_dir():
            yield from _walk(path, folder if folder or is_maildir else path.name)
        else:
            yield Member(path, path.stat().st_size, folder)
