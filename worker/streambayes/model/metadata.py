"""The terms of a model's bookkeeping, which a file and Redis both keep."""

import secrets
from typing import NamedTuple

from msgspec import Struct

FORMAT = 2
"""Of a model in Redis and of a model file."""


type Place = tuple[int, str]
"""An entry's time and id. They sort here as they do in Redis."""


class Window(Struct, frozen=True, omit_defaults=True):
    """Which samples a model keeps: the most recent so many, those up to an age, or by default all."""

    samples: int | None = None
    milliseconds: int | None = None

    def __bool__(self) -> bool:
        return bool(self.samples or self.milliseconds)

    @property
    def markers(self) -> int | None:
        """How many forgotten ids it remembers."""
        return max(self.samples or 100_000, 1_000) if self else None

    def horizon(self, now: int | None, former: Place | None = None) -> Place | None:
        """The horizon once the age has been applied as of `now`."""
        return later(former, (now - self.milliseconds, "") if self.milliseconds and now else None)


class Horizons(NamedTuple):
    samples: Place | None = None
    """The window has let go of all samples up to here, and none comes back until the window changes."""
    markers: Place | None = None
    """Likewise of markers, for good. So an unknown id of an earlier time may have been forgotten."""


class FormerWindow(Struct, frozen=True, array_like=True):
    """A window that was replaced at this time, when the model had learned up to these offsets."""

    window: Window
    time: int
    offsets: dict[str, int]


def later(one: Place | None, other: Place | None) -> Place | None:
    return max(one, other) if one and other else one or other


def random_id() -> str:
    return secrets.token_hex(8)
