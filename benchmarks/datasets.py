"""The sets that benchmarks run on, and long streams made of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean
from typing import Self

from streambayes.model.settings import ALGORITHMS
from tests.algorithms.building import read_table
from tests.data import SHARED_DATA, load

LANGUAGES = {"ag_news": "en", "20ng": "en", "toutiao": "zh", "cnews": "zh"}
OTHERS = {"reuters_r52": "en", "bbc": "en", "thucnews_titles": "zh"}
"""Sets that the default algorithm was not tuned on."""


@dataclass(frozen=True)
class DataSet:
    """Text only: tags are left out, so that every contender sees the same."""

    name: str
    language: str
    train: list[dict]
    test: list[dict]

    @classmethod
    def read(cls, name: str) -> Self:
        language = (LANGUAGES | OTHERS)[name]

        def split(which: str) -> list[dict]:
            rows = load(SHARED_DATA, f"{language}/{name}", which)
            return [{field: row[field] for field in ("id", "class", "text")} for row in rows]

        return cls(name, language, split("train"), split("test"))

    def articles_in(self, megabytes: float) -> int:
        """How many test articles hold about that much text."""
        return round(megabytes * 1e6 / fmean(len(row["text"].encode()) for row in self.test))

    def articles(self, count: int) -> Iterator[dict]:
        return repeated([{"text": row["text"]} for row in self.test], count)

    def samples(self, count: int) -> Iterator[dict]:
        return repeated(self.train, count)

    def accuracy(self, results: Iterator[dict]) -> float:
        """The share of right answers, counting each test article once. Reads no further than it must."""
        answers = {}
        for result in results:
            answers[int(result["id"]) % len(self.test)] = result["class"]
            if len(answers) == len(self.test):
                break
        return fmean(answer == self.test[row]["class"] for row, answer in answers.items())


def for_each_algorithm() -> Iterator[tuple[str, DataSet]]:
    """Each algorithm, with a set that suits it."""
    news = DataSet.read("reuters_r52")
    rows = read_table(SHARED_DATA / "tabular/elec2.arff.gz")[0]
    table = DataSet("elec2", "", rows, rows)
    two = [[row for row in rows if row["class"] in ("earn", "acq")] for rows in (news.train, news.test)]
    special = {"mixed": table, "binned": table, "fisher": DataSet("two classes", news.language, *two)}
    return ((algorithm, special.get(algorithm, news)) for algorithm in ALGORITHMS)


def repeated(rows: list[dict], count: int) -> Iterator[dict]:
    """The rows over and over. Each one's id is its place in the stream."""
    return (row | {"id": str(number)} for number, row in zip(range(count), cycle(rows)))
