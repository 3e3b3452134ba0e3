"""How much a learner takes at a time."""

from streambayes.kafka.reader import Batch

_FIRST_BYTES, _MOST_BYTES = 256 << 10, 8 << 20


class BatchSize:
    """Sizes batches so that a commit holds Redis about as long as the settings ask, and fits its memory."""

    def __init__(self, commit_counters: int) -> None:
        self.batch_bytes = _FIRST_BYTES
        self._commit_counters = commit_counters
        self._records = self._size = 0

    def begin(self, batch: Batch) -> None:
        """This is the batch that `adjust` and `shrink` speak of."""
        self._records, self._size = len(batch.messages), batch.size

    def adjust(self, counters: int) -> None:
        """The batch changed so many counters."""
        fitting = self._size * self._commit_counters // max(counters, 1)
        if fitting < self._size or self._size > self.batch_bytes // 2:
            self.batch_bytes = max(min(fitting, 2 * self.batch_bytes, _MOST_BYTES), 1)

    def shrink(self) -> bool:
        """The batch was too large, or too slow to win a race. False if there can be no smaller one."""
        self.batch_bytes = max(self._size // 4, 1)
        return self._records > 1
