"""How much to ask of a broker at a time.

The client unpacks a whole fetch before it looks at its queue's bound, and a few kilobytes can unpack to many
megabytes. So fetches start small, and grow only while they are seen to unpack to little and to hold the reader up.
"""

from collections.abc import Callable

from streambayes.loop import Timer

_SMALLEST, _LARGEST, _GROWTH = 4 << 10, 1 << 20, 16
_LITTLE = 512 << 10
"""Grown once more, a fetch that unpacks to this is still within the queue's bound."""
_CHECK_SECONDS, _CHECKS_TO_GROW, _CHECKS_TO_SHRINK = 0.2, 3, 50


class FetchSize:
    def __init__(self) -> None:
        self.bytes = _SMALLEST
        """Before unpacking. A broker sends one of the producer's batches even if that is larger."""
        self._check = Timer(_CHECK_SECONDS)
        self._starved = self._quiet = 0

    def adjust(self, size: int, drained: bool, is_behind: Callable[[], bool]) -> bool:
        """A read gave so many bytes, and perhaps left the client's queue empty. True if `bytes` has changed."""
        before = self.bytes
        if not drained or size > _LITTLE:
            self._starved = self._quiet = 0
        elif self._check.due():
            behind = is_behind()
            self._starved = self._starved + bool(size) if behind else 0
            self._quiet = self._quiet + 1 if not behind and size < _SMALLEST else 0
        if self._starved >= _CHECKS_TO_GROW:
            self.bytes, self._starved = min(before * _GROWTH, _LARGEST), 0
        elif self._quiet >= _CHECKS_TO_SHRINK:
            self.bytes = _SMALLEST
        return self.bytes != before
