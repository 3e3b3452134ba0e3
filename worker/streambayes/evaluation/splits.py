"""Which samples are learned and which are tested. A split is a series of rounds that one model goes through."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streambayes.compiled import Ints
from streambayes.errors import Misconfigured
from streambayes.evaluation.corpus import Corpus

_NO_ROWS: Ints = np.zeros(0, np.int64)
_MOST_STEPS = 2_000
"""By default. A step costs about as much for one sample as for dozens."""
_CURVE_HALVINGS = 6


class Round(NamedTuple):
    """Rows to learn, then to forget, then to test."""

    learn: Ints
    forget: Ints
    test: Ints
    refit: bool = True


@dataclass
class Split:
    method: str
    description: str
    rounds: list[Round]
    notes: list[str] = field(default_factory=list)
    step: int | None = None
    """For test-then-train."""

    @property
    def tested(self) -> Ints:
        return np.concatenate([round_.test for round_ in self.rounds])


def holdout(corpus: Corpus, share: float, seed: int) -> Split:
    places = _dealing_order(corpus, seed)
    tested = np.floor((places + 1) * share + 0.5) > np.floor(places * share + 0.5)
    if tested.all() or not tested.any():
        raise _too_few(corpus, places, f"to hold out {100 * share:g}%")
    learn, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    description = (
        f"Learned {len(learn):,} samples and tested {len(test):,}, held out at random from each class."
    )
    return Split("holdout", description, [Round(learn, _NO_ROWS, test)])


def folds(corpus: Corpus, count: int, seed: int) -> Split:
    """Forgetting is exact, so each round puts back the last fold and takes out the next."""
    places = _dealing_order(corpus, seed)
    if places.max() < count - 1:
        raise _too_few(corpus, places, f"for {count:,} folds")
    parts = [np.flatnonzero(places % count == fold) for fold in range(count)]
    rounds = [Round(np.concatenate(parts[1:]), _NO_ROWS, parts[0])]
    rounds += [Round(parts[fold - 1], parts[fold], parts[fold]) for fold in range(1, count)]
    description = (
        f"Dealt {len(corpus):,} samples into {count:,} folds, class by class, "
        "and tested each fold on a model of the others."
    )
    return Split("folds", description, rounds)


def by_test_file(corpus: Corpus) -> Split:
    """An id alone does not make two samples one: many exports number the rows of each file from 1."""
    contents = corpus.contents.tolist()
    learned = dict(zip(corpus.ids[: corpus.own], contents, strict=False))
    offered = range(corpus.own, len(corpus))
    test = np.array([row for row in offered if learned.get(corpus.ids[row]) != contents[row]], np.int64)
    if not len(test):
        raise Misconfigured(
            "every test sample is a training sample too, so nothing is left to test. "
            "Leave --test out to hold out a part of the file, or use --folds 10."
            if offered
            else "the test file has no usable sample."
        )
    notes = []
    if repeats := len(offered) - len(test):
        notes.append(f"Test samples left out, since they were learned with that id and content: {repeats:,}.")
    if namesakes := sum(corpus.ids[row] in learned for row in test.tolist()):
        notes.append(f"Test samples with the id of a training sample but other content: {namesakes:,}.")
    description = f"Learned {corpus.own:,} samples and tested {len(test):,} from the test file."
    return Split("test-file", description, [Round(np.arange(corpus.own), _NO_ROWS, test)], notes)


def by_time(corpus: Corpus, share: float, start: int | None) -> Split:
    """Test the samples from `start` on, or else the newest `share` of them."""
    order, notes = _time_order(corpus)
    times = corpus.times[order]
    if start is None:
        cut = min(max(round(len(order) * (1 - share)), 1), len(order) - 1)
    elif times[0] < start <= times[-1]:
        cut = int(np.searchsorted(times, start))
    else:
        raise Misconfigured(
            f"--test-from {_moment(start)} leaves nothing to learn or nothing to test: the samples run from "
            f"{_moment(times[0])} to {_moment(times[-1])}. Their time is the `time` field (see --map time=…), "
            "or else the file's modification time."
        )
    description = f"Learned the first {cut:,} samples and tested the last {len(order) - cut:,}"
    description += "." if notes else f", from {_moment(times[cut])} on."
    return Split("time", description, [Round(order[:cut], _NO_ROWS, order[cut:])], notes)


def in_steps(corpus: Corpus, step: int | None, window: int | None) -> Split:
    """Test-then-train: each step's samples are answered before they are learned."""
    order, notes = _time_order(corpus)
    size = len(order)
    step = step or math.ceil(size / _MOST_STEPS)
    if step >= size:
        raise Misconfigured(f"--step must be below the number of samples, which is {size:,}.")
    rounds, oldest, due = [], 0, 0
    for first in range(0, size, step):
        kept = max(first - window, 0) if window else 0
        learn, forget = order[max(first - step, 0) : first], order[oldest:kept]
        rounds.append(Round(learn, forget, order[first : first + step], refit=first >= due))
        oldest = kept
        if first >= due:  # often while the model is small, then ten times over the stream
            due = first + min(first, size // 10)
    description = f"Tested each of {size:,} samples before learning it, in time order, {step:,} at a time"
    description += f", with a window of the last {window:,}." if window else "."
    return Split("test-then-train", description, rounds, notes, step)


def growing(rounds: Sequence[Round], seed: int) -> list[Round]:
    """The first round as several, for a learning curve: each doubles what is learned, and tests the same rows."""
    first = rounds[0]
    rows = np.random.RandomState(seed).permutation(first.learn)
    sizes = sorted({max(len(rows) >> halvings, 1) for halvings in range(_CURVE_HALVINGS + 1)})
    return [Round(part, _NO_ROWS, first.test) for part in np.split(rows, sizes[:-1])]


def _dealing_order(corpus: Corpus, seed: int) -> Ints:
    """Each row's place in a pack that is shuffled and then sorted by class. Dealing from it is stratified.

    Copies of one text share a place, since a model that has learned one would only recognise the others. Equal
    rows of a table are ordinary, and do not. The order of the file makes no difference.
    """
    rows = np.lexsort((corpus.truth, corpus.contents))
    leads = (np.diff(corpus.contents[rows], prepend=-1) != 0) | ~corpus.has_text[rows]
    shuffled = np.random.RandomState(seed).permutation(int(leads.sum()))  # the same in every NumPy version
    pack = np.argsort(np.lexsort((shuffled, corpus.truth[rows[leads]])))
    places = np.empty(len(rows), np.int64)
    places[rows] = pack[np.cumsum(leads) - 1]
    return places


def _too_few(corpus: Corpus, places: Ints, purpose: str) -> Misconfigured:
    distinct = int(places.max()) + 1
    what = "samples" if distinct == len(corpus) else "different texts (copies of one stay together)"
    return Misconfigured(
        f"{distinct:,} {what} are too few {purpose}. Add samples, or try --folds 2 or --test-then-train."
    )


def _time_order(corpus: Corpus) -> tuple[Ints, list[str]]:
    timeless = corpus.times.min() == corpus.times.max()
    notes = ["The samples have no times of their own, so the file's order stands for time."]
    return np.argsort(corpus.times, kind="stable"), notes if timeless else []


def _moment(milliseconds: int) -> str:
    return str(np.datetime_as_string(np.datetime64(int(milliseconds), "ms"), unit="s", timezone="UTC"))
