"""What the features of a file hold, counted over all its rows so that their order makes no difference."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from streambayes.records.types import Document

_WORD = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}|[^\W\d_]{2,}")
"""Two characters count as a word in the scripts that have no spaces."""
_PHRASE, _SENTENCE = 2, 5
"""In words."""
_MOST_CATEGORIES = 100
_FEWEST_NUMBERED = 50
_DENSE = 0.75


@dataclass
class ColumnProfile:
    numbers: int = 0
    texts: int = 0
    _phrases: int = 0
    _sentences: int = 0
    _distinct_texts: set[str] = field(default_factory=set)
    distinct_numbers: set[float] = field(default_factory=set)

    def count(self, value: float | str, times: int) -> None:
        if isinstance(value, float):
            self.numbers += times
            self.distinct_numbers.add(value)
            return
        self.texts += times
        words = len(_WORD.findall(value))
        self._phrases += times * (words >= _PHRASE)
        self._sentences += times * (words >= _SENTENCE)
        if len(self._distinct_texts) <= _MOST_CATEGORIES:
            self._distinct_texts.add(value)

    @property
    def is_text(self) -> bool:
        return self.texts > self.numbers

    @property
    def is_row_number(self) -> bool:
        """Whole numbers from 0 or 1 that hardly repeat. Some may be missing, where rows were deleted."""
        whole = list(filter(float.is_integer, self.distinct_numbers))
        return (
            len(whole) >= max(_FEWEST_NUMBERED, 0.9 * (self.numbers + self.texts))
            and min(whole) in (0, 1)
            and max(whole) <= 2 * len(whole)
        )

    def is_free_text(self, *, alone: bool) -> bool:
        """Cells that mostly differ, and mostly have five words, or two in a column that is the only feature."""
        cells = self.numbers + self.texts
        wordy = self._phrases if alone else self._sentences
        return len(self._distinct_texts) > min(0.8 * cells, _MOST_CATEGORIES) and wordy >= cells / 2


class FeatureSurvey:
    """What a new model's settings depend on."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, set[float]] = defaultdict(set)
        """The distinct numbers under each name."""
        self.has_text = False
        self._rows = self._cells = 0

    def add(self, record: Document | None) -> None:
        if record and (record.text or record.tags):
            self.has_text = True
        if record and record.features:
            self._rows, self._cells = self._rows + 1, self._cells + len(record.features)
            for name, value in record.features.items():
                numbers = self.numbers[name]
                if isinstance(value, float):
                    numbers.add(value)

    @property
    def is_table(self) -> bool:
        """The rows of a table have nearly all the same names, and those of word counts do not."""
        return not self.has_text and self._cells > _DENSE * self._rows * len(self.numbers)
