"""The real Weka, and `mixed` by brute force with each of Weka's known differences as a switch."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import ndtr, softmax

from streambayes.algorithms.tabular.precision import with_declared, with_precisions
from streambayes.model.settings import Settings
from streambayes.records.types import Document
from tests.algorithms.building import probabilities, read_table, settings_for, trained
from tests.algorithms.references import plain
from tests.services.java import maven_classpath

WEKA = "nz.ac.waikato.cms.weka:weka-stable:3.8.7"
TAIL, SPIKE, FLOOR = DIFFERENCES = ("upper tail", "spike at 0", "floor")
TOLERANCE = {"normal": 1e-6, "kernel": 5e-3}


class Run(NamedTuple):
    path: Path
    estimator: str = "normal"
    mode: str = "incremental"


class Comparison(NamedTuple):
    """Posteriors of a file's own rows, by sorted class."""

    weka: np.ndarray
    ours: np.ndarray
    plain: np.ndarray
    imitation: np.ndarray
    """Brute force with all of Weka's differences."""
    affected: dict[str, np.ndarray]
    """For each difference, the rows that it moves by more than the tolerance."""

    @property
    def unaffected(self) -> np.ndarray:
        return ~np.any(list(self.affected.values()), axis=0)


def run_weka(runs: Sequence[Run]) -> list[dict]:
    program = Path(__file__).with_name("Posteriors.java")
    command = ["java", "-cp", maven_classpath(WEKA), program, *(part for run in runs for part in run)]
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(command, env=os.environ | {"WEKA_HOME": home}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"Weka failed: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def compare(run: Run, posteriors: list[list[float]]) -> Comparison:
    rows, schema = read_table(run.path)
    rule = "mean-gap" if run.mode == "batch" else "never"
    settings = with_declared(
        settings_for("mixed", estimator=run.estimator, derive_precision=rule), schema.nominal
    )
    settings = with_precisions(settings, msgspec.convert(rows, list[Document]))
    model = trained(settings, rows)
    # A declared class that has no sample is not among our answers.
    weka = np.array(posteriors)[
        :, [schema.classes.index(name) for name in model.counts.class_index.spellings]
    ]
    reference = Reference(rows, rows, settings)

    def having(*differences: str) -> np.ndarray:
        return softmax(reference.scores(differences), axis=1)

    # One at a time, each on top of those before: a spike or a lost tail decides whether the floor matters.
    steps = [having(*DIFFERENCES[:count]) for count in range(len(DIFFERENCES) + 1)]
    moved = np.abs(np.diff(steps, axis=0)).max(axis=2) > TOLERANCE[run.estimator]
    return Comparison(
        weka / weka.sum(axis=1, keepdims=True),
        probabilities(model, rows),
        steps[0],
        steps[-1],
        dict(zip(DIFFERENCES, moved, strict=True)),
    )


class Reference:
    def __init__(self, samples: list[dict], asked: list[dict], settings: Settings) -> None:
        self._settings = settings
        groups = plain.by_class(samples)
        self._priors = np.array([[plain.log_prior(own, groups) for own in groups]] * len(asked))
        self._attributes = []
        for name in {name for sample in samples for name in sample["features"]}:
            h = settings.counting.precision_of(name)
            rows = [row for row, article in enumerate(asked) if article["features"].get(name) is not None]
            values = np.array([plain.rounded(asked[row]["features"][name], h) for row in rows])
            histograms = [plain.histogram(own, name, h) for own in groups]
            if any(histograms) and rows:
                self._attributes.append((name, h, rows, *np.unique(values, return_inverse=True), histograms))

    def scores(self, differences: Collection[str] = ()) -> np.ndarray:
        scores = self._priors.copy()
        for name, h, rows, values, picks, histograms in self._attributes:
            pooled = sum(histograms, Counter())
            for column, own in enumerate(histograms):
                if isinstance(values[0], str):
                    known = {*pooled, *self._settings.scoring.declared_values.get(name, ())}
                    factors = [(own[v] + 1) / (own.total() + len(known)) if v in known else 1 for v in values]
                else:
                    counts = own or (Counter({0: 1}) if SPIKE in differences else pooled)
                    factors = self.sample_masses(values * h, counts, h, TAIL in differences)
                    factors /= h if FLOOR in differences else 1
                scores[rows, column] += np.log(np.maximum(factors, 1e-75))[picks]
        return scores

    def sample_masses(self, values: np.ndarray, counts: Counter, h: float, lose_tail: bool) -> np.ndarray:
        seen, weights = h * np.array(list(counts)), np.array(list(counts.values()))
        if self._settings.scoring.estimator == "normal":
            mean = np.average(seen, weights=weights)
            deviation = np.average((seen - mean) ** 2, weights=weights) ** 0.5
            distances, weights = (values - mean)[:, None], np.ones(1)
        else:
            distances, deviation = seen - values[:, None], np.ptp(seen) / weights.sum() ** 0.5
        distances, deviation = distances if lose_tail else -np.abs(distances), max(deviation, h / 6)
        masses = ndtr((distances + h / 2) / deviation) - ndtr((distances - h / 2) / deviation)
        return masses @ weights / weights.sum()
