"""Format 1 kept a time in the future as it was given, where it would outrank all that is really said later."""

from typing import Any

from msgspec.structs import replace

from streambayes import limits
from streambayes.model.classes import Alias, Aliases
from streambayes.model.metadata import Place
from streambayes.model.samples import Entry

_CLOCK_ERROR = 60_000


class Redating:
    """Dates what is later than `now` to the time `made`, the best guess at when it was said."""

    def __init__(self, now: int, made: int, horizon: Place | None) -> None:
        self.future = now + _CLOCK_ERROR
        self._horizon = horizon if horizon and horizon[0] <= self.future else None
        self._made = max(min(made, now), self._horizon[0] + 1 if self._horizon else 0)

    def entry(self, entry: Entry) -> Entry:
        if entry.time <= self.future:
            return entry
        stated = min(entry.time, limits.TIME - 1)
        return replace(entry, time=self._made, postdated=stated, overruled=0 if entry.body else stated - 1)

    def amendments(self, aliases: Aliases) -> dict[str, Any]:
        """The horizon, and the merges in the order that they had."""
        ahead = sorted((alias.time, name) for name, alias in aliases.items() if alias.time > self.future)
        first = max(
            [self._made, *(alias.time + 1 for alias in aliases.values() if alias.time <= self.future)]
        )
        redated = {name: Alias(first + at, aliases[name].into) for at, (_, name) in enumerate(ahead)}
        return {"horizon": self._horizon, "aliases": {**aliases, **redated}}
