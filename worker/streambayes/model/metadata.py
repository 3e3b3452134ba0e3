"""The terms of a model's bookkeeping, which a file and Redis both keep."""

import secrets
from typing import Any, NamedTuple

from msgspec import Struct

from streambayes.model.classes import Alias
from streambayes.model.settings import Settings
from streambayes.offsets import Partition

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


class Metadata(Struct, frozen=True, kw_only=True):
    """What a file and Redis both keep of a model, besides its counters and entries."""

    settings: Settings = Settings()
    token: str = ""
    """Names the last commit."""
    aliases: dict[str, Alias] = {}
    scale: float | None = None
    """That of the refinement. Format 1 has it alone."""
    window: Window = Window()
    horizon: Place | None = None
    marker_horizon: Place | None = None
    cursors: dict[Partition, int] = {}
    """The next offset to learn. These are the truth; the Kafka group's offsets only follow them."""
    starts: dict[Partition, int] = {}
    """The first offset that was learned."""
    topic_ids: dict[str, str] = {}

    @property
    def horizons(self) -> Horizons:
        return Horizons(self.horizon, self.marker_horizon)

    def shared(self) -> dict[str, Any]:
        """The fields above, by name."""
        return {name: getattr(self, name) for name in Metadata.__struct_fields__}
