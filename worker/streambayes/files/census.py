"""What a column of a table holds, counted over all its rows so that their order makes no difference."""

import re
from dataclasses import dataclass, field

_WORD = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}|[^\W\d_]{2,}")
"""Two characters count as a word in the scripts that have no spaces."""
_PHRASE, _SENTENCE = 2, 5
"""In words."""
_MOST_CATEGORIES = 100
_FEWEST_NUMBERED = 50


@dataclass
class Census:
    numbers: int = 0
    texts: int = 0
    _phrases: int = 0
    _sentences: int = 0
    _distinct_texts: set[str] = field(default_factory=set)
    _whole_numbers: set[float] = field(default_factory=set)

    def count(self, value: float | str, times: int) -> None:
        if isinstance(value, float):
            self.numbers += times
            if value.is_integer():
                self._whole_numbers.add(value)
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
        whole = self._whole_numbers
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
