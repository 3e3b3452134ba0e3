"""The outcome of an evaluation, and the wording that its terminal and HTML forms share."""

from typing import Any

import msgspec
from msgspec import Struct

from streambayes.evaluation.metrics import THRESHOLDS, Coverage, Figures


class EvaluationReport(Struct, kw_only=True):
    file: str
    method: str
    description: str
    """The method in a sentence."""
    samples: int
    """Those that the files leave, after repeats, corrections and forgets."""
    tested: int
    bad_rows: int
    filtered_rows: int
    step: int | None
    """How many samples test-then-train scored before it learned them."""
    majority_baseline: float
    previous_class_baseline: float | None
    """For test-then-train."""
    notes: list[str]
    algorithms: list[Figures]

    def json(self) -> bytes:
        """The first algorithm's figures stand at the top level too."""
        whole: dict[str, Any] = msgspec.structs.asdict(self.algorithms[0]) | msgspec.structs.asdict(self)
        return msgspec.json.encode(whole)

    def summary(self) -> list[tuple[str, list[str]]]:
        """A title, and a cell for each algorithm."""
        figures = self.algorithms
        rows = [
            ("Accuracy", [percent(one.accuracy) for one in figures]),
            ("95% interval", [_span(*one.accuracy_interval) for one in figures]),
        ]
        if figures[0].fold_accuracies:
            spans = [_span(min(one.fold_accuracies), max(one.fold_accuracies)) for one in figures]
            rows.append(("Worst and best fold", spans))
        return [
            *rows,
            ("Macro-F1", [percent(one.macro_f1) for one in figures]),
            ("Abstentions", [f"{one.abstentions:,}" for one in figures]),
            ("Calibration error", [_decimal(one.calibration_error) for one in figures]),
        ]

    def coverage(self) -> list[tuple[str, list[Coverage]]]:
        """A minimum probability, and what it does to each algorithm."""
        return [
            (f"{least:g}", [one.coverage[row] for one in self.algorithms])
            for row, least in enumerate(THRESHOLDS)
        ]

    def baselines(self) -> str:
        sentence = f"Always answering with the commonest class scores {percent(self.majority_baseline)}"
        if self.previous_class_baseline is not None:
            sentence += f", and repeating the last class learned {percent(self.previous_class_baseline)}"
        return f"{sentence}. An abstention counts as wrong."


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _span(low: float, high: float) -> str:
    return f"{100 * low:.1f}–{percent(high)}"


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
