"""The terms of a model's bookkeeping, which a file and Redis both keep."""

import secrets
import time
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"


Offsets = Mapping[Partition, int]


class Window(Struct, frozen=True, omit_defaults=True):
    """Which samples a model keeps: the most recent so many, those up to an age, or by default all."""

    samples: int | None = None
    milliseconds: int | None = None


def new_token() -> str:
    return secrets.token_hex(8)


def now_ms() -> int:
    """Epoch milliseconds, the unit of every stored time."""
    return time.time_ns() // 1_000_000
