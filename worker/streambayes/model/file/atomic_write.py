"""Replacing a model file: one writer at a time, and whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

lazy from filelock import FileLock

from streambayes.errors import Misconfigured


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for a turn to read, change and write a file. Readers need no lock. It ends with the process."""

    target = path.resolve()
    if not target.parent.is_dir():
        raise Misconfigured(f"cannot write the model file {path}: its folder does not exist")
    lock = FileLock(_beside(target, "lock"))
    with explaining(f"cannot write the model file {path}"):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def put_in_place(content: BinaryIO, target: Path) -> None:
    """Readers see the old file or the whole new one, which is on disk when this returns.

    A new file is its owner's alone, as it holds samples. One that is replaced keeps its permissions.
    """
    for abandoned in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
        with suppress(OSError):  # it may be another user's
            abandoned.unlink()
    draft = _beside(target, f"{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _beside(path: Path, suffix: str) -> Path:
    return path.parent / f".{path.name}.{suffix}"


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def explaining(what: str) -> Iterator[None]:
    """Turns the system's errors into `Misconfigured`."""
    try:
        yield
    except OSError as error:
        raise Misconfigured(f"{what}: {error.strerror or error}") from None
