"""What an algorithm is: a way to turn a sample into increments, and a way to score from the totals."""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import accumulate
from typing import ClassVar, NamedTuple

import numpy as np

from streambayes import limits
from streambayes.compiled import Floats, Indices, Ints
from streambayes.errors import BadRecord, Cause
from streambayes.model import work_limits as budget
from streambayes.model.count_table import Cells, CountTable
from streambayes.model.feature_names import COUNT, nominal
from streambayes.model.refinement import Refinement
from streambayes.model.samples import Sample
from streambayes.model.settings import ALGORITHMS, Counting, Settings
from streambayes.records.types import Document, Value
from streambayes.text.matrices import in_pages
from streambayes.text.tokens import Named, Tokens, tokeniser
from streambayes.text.vocabulary import Matrix, Vocabulary


class Scores(NamedTuple):
    logs: Floats
    """Documents by columns. Their softmax, once scaled, is the probabilities."""
    known: Ints
    """How many of each document's features the model knows. With none, the document gets no class."""
    known_occurrences: float
    occurrences: float
    """Of features in all the documents, known or not."""
    declined: Mapping[int, str] = {}
    """Document → the algorithm's own reason to give it no class."""

    @classmethod
    def of(cls, logs: Floats, known: Matrix, occurrences: float) -> Scores:
        return cls(logs, known.starts[1:] - known.starts[:-1], known.amounts.sum(), occurrences)

    @classmethod
    def joined(cls, pages: Sequence[Scores]) -> Scores:
        if len(pages) == 1:
            return pages[0]
        logs, known, known_occurrences, occurrences, reasons = zip(*pages, strict=True)
        firsts = zip(accumulate(map(len, logs), initial=0), reasons, strict=False)
        declined = {first + at: reason for first, own in firsts for at, reason in own.items()}
        return cls(
            np.concatenate(logs), np.concatenate(known), sum(known_occurrences), sum(occurrences), declined
        )

    @property
    def unknown_share(self) -> float:
        return float(1 - self.known_occurrences / self.occurrences) if self.occurrences else 0.0


class Contributions(NamedTuple):
    matrix: Matrix
    """Documents by their known features, numbered as in `names`."""
    names: np.ndarray
    added: Floats
    """What each entry adds to the scores of its document's two columns."""


class Algorithm(ABC):
    """The class methods count. An instance scores one `CountTable`, for as long as its columns stay the same.

    The defaults suit algorithms for text, to which a number in `features` is a count.
    """

    by_script: ClassVar[bool] = False
    """Whether words are grouped by the main script of their text."""
    reads_samples: ClassVar[bool] = False
    """Whether scoring needs the samples too. Overriding `follow` sets it."""
    dense: ClassVar[bool] = False
    """Whether a feature takes work for every class, and not just for those that have it."""
    by_presence: ClassVar[bool] = False
    """Whether a feature counts once in a document, however often it occurs."""
    most_classes: ClassVar[int | None] = None
    initial_scale: ClassVar[float] = 1.0
    """What scores are multiplied by before the softmax, until a model is calibrated."""

    def __init_subclass__(cls) -> None:
        cls.reads_samples = cls.follow is not Algorithm.follow

    @classmethod
    def check(cls, features: Mapping[str, Value], counting: Counting) -> None:
        """Raise `BadRecord` for `features` that cannot be read."""
        for name, value in features.items():
            if isinstance(value, float) and not 0 <= value <= limits.COUNT:
                problem = f"is {value:g}" if math.isfinite(value) else "is NaN or infinite"
                raise BadRecord(
                    Cause.INVALID_FIELD,
                    f"feature {name!r} {problem}, but `{counting.name}` reads numbers as counts from 0 to "
                    f"{limits.COUNT:,}; for measurements use --algorithm mixed",
                )

    @classmethod
    def name_features(cls, features: Mapping[str, Value], counting: Counting) -> Named:
        """Turn checked `features` into feature names and their amounts."""
        named = {}
        for name, value in features.items():
            if type(value) is str or type(value) is bool:  # several times faster than `isinstance`
                named[nominal(name, value)] = 1.0
            elif value:
                named[COUNT + name] = value  # type: ignore[assignment]  # `type` does not narrow
        return named

    @classmethod
    def tokens(cls, documents: Sequence[Document], counting: Counting) -> Tokens:
        return cls.tokeniser(documents, counting)()

    @classmethod
    def tokeniser(
        cls, documents: Sequence[Document], counting: Counting, spelling: bool = True
    ) -> Callable[[], Tokens]:
        return tokeniser(
            [document.text or "" for document in documents],
            [document.tags for document in documents],
            [cls.name_features(d.features, counting) if d.features else None for d in documents],
            by_script=cls.by_script,
            word_pairs=counting.word_pairs,
            spelling=spelling,
        )

    @classmethod
    def values(cls, matrix: Matrix) -> Floats:
        """What each entry adds to its counter in a sample of weight 1."""
        return np.ones(len(matrix.features)) if cls.by_presence else matrix.amounts

    @classmethod
    def count(cls, samples: Sequence[Sample], counting: Counting, vocabulary: Vocabulary) -> Matrix:
        """What each sample adds to its class's counters, in whole thousandths. Fills the vocabulary."""
        matrix = vocabulary.matrix(cls.tokens(samples, counting), add=True)
        return cls.increments(matrix._replace(amounts=cls.values(matrix)), samples)

    @classmethod
    def increments(cls, matrix: Matrix, samples: Sequence[Sample]) -> Matrix:
        """From what each sample would add at weight 1, to what it does add."""
        weights = np.array([sample.weight for sample in samples], np.float64)
        increments = cls.rounded(matrix.spread(weights) * matrix.amounts)
        return matrix._replace(amounts=increments).where(increments > 0)

    @staticmethod
    def rounded(thousandths: Floats) -> Floats:
        return np.rint(thousandths)

    def __init__(self, counts: CountTable, settings: Settings) -> None:
        self.counts = counts
        self.settings = settings
        self.width = len(counts.class_index.classes)

    @abstractmethod
    def update_totals(self, cells: Cells, sign: int) -> None:
        """Keep sums over the vocabulary current: take these features' counters in (1) or out (-1).

        A new instance is shown every feature. A change shows the features that it touches twice: going out
        with the counters they had, and coming in with those they have. The latter call comes even if none
        is touched, so anything that depends on the class sizes is stale after it.
        """

    def follow(self, samples: Mapping[str, Sample | None]) -> None:  # noqa: B027
        """The hook for scoring from samples: these ids have new content, or are forgotten. Comes after `account`."""

    def refine(self, refinement: Refinement | None) -> None:  # noqa: B027
        """Score with this refinement from now on, if the algorithm has any use for one."""

    @abstractmethod
    def score(self, documents: Sequence[Document]) -> Scores:
        """Score one of `pages`. A document's scores do not depend on the rest of its batch."""

    def score_all(self, documents: Sequence[Document]) -> Scores:
        return Scores.joined([self.score(documents[page]) for page in self.pages(documents)])

    def start(self, documents: Sequence[Document], ahead: Executor) -> Callable[[], Scores]:
        """As `score_all`, once the result is called. Until then `ahead` may be at work, so nothing may change."""
        return partial(self.score_all, documents)

    @abstractmethod
    def contributions(self, documents: Sequence[Document], columns: Ints) -> Iterator[Contributions]:
        """For one of `pages`, in as many parts as suits. `columns` has a row of two for each document."""

    def pages(self, documents: Sequence[Document]) -> list[slice]:
        """Parts of a batch of checked documents, none of which costs more memory than one large document."""
        return in_pages(budget.sizes_of(documents), budget.CHARACTERS)

    def lengths(self, features: Indices) -> Ints:
        """How many counters each of some features is scored by."""
        return self.counts.lengths(features)

    def within_budget(self, matrix: Matrix) -> Matrix:
        """Of a document with too many features, only those that it uses most."""
        most = max(self.width, budget.LEAST_CELLS)
        if len(matrix.features) * most <= budget.CELLS or np.diff(matrix.starts).max() * most <= budget.CELLS:
            return matrix
        lengths = self.lengths(matrix.features)
        costs = (lengths > 0) * (most if self.dense else lengths.clip(budget.LEAST_CELLS, most))
        return matrix.where(budget.affordable(matrix, costs, matrix.amounts, budget.CELLS))

    def known_features(self, documents: Sequence[Document]) -> tuple[Matrix, float]:
        """Those to score by, and the occurrences of all."""
        tokens = self.tokeniser(documents, self.settings.counting, spelling=False)()
        matrix = self.within_budget(self.counts.vocabulary.matrix(tokens))
        return matrix.where(self.counts.lengths(matrix.features) > 0), tokens.amounts.sum()

    def log_prior(self) -> Floats:
        sizes = self.counts.sizes if self.settings.scoring.prior == "learned" else np.zeros(self.width)
        prior: Floats = np.log((sizes + 1) / (sizes.sum() + self.width))
        return prior


def algorithm_for(counting: Counting) -> type[Algorithm]:
    algorithm: type[Algorithm] = pkgutil.resolve_name(ALGORITHMS[counting.name])
    return algorithm
