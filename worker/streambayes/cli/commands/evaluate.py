"""`streambayes evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import json_option, moment, rewrite_option
from streambayes.cli.printing import plain
from streambayes.cli.terminal import Terminal
from streambayes.files.settings import Reading
from streambayes.model.file.atomic_write import explaining
from streambayes.model.settings import ALGORITHMS, Counting, Scoring
from streambayes.settings import Mappings
lazy from streambayes.cli.scorecard import scorecard
lazy from streambayes.evaluation import splits
lazy from streambayes.evaluation.corpus import Corpus
lazy from streambayes.evaluation.page import page
lazy from streambayes.evaluation.runner import Evaluation
lazy from streambayes.files.samples import SampleFiles

_HOLDOUT = 0.2


@dataclass
class _Method:
    """The options that choose the split."""

    holdout: float | None
    test: tuple[str, ...]
    folds: int | None
    by_time: bool
    test_from: int | None
    test_then_train: bool
    window: int | None
    step: int | None
    seed: int

    def __post_init__(self) -> None:
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise click.UsageError("--holdout is a share between 0 and 1, such as 0.25.")
        chosen = {
            "--by-time" if self.by_time else "--holdout": self.holdout
            or (self.by_time and self.test_from is None),
            "--test": self.test,
            "--folds": self.folds,
            "--test-from": self.test_from is not None,
            "--test-then-train": self.test_then_train,
        }
        if len(flags := [flag for flag, value in chosen.items() if value]) > 1:
            raise click.UsageError(f"{' and '.join(flags)} are different ways to test: choose one.")
        if (self.window or self.step) and not self.test_then_train:
            raise click.UsageError("--window and --step need --test-then-train.")

    def split(self, corpus: Corpus) -> splits.Split:
        if self.test:
            return splits.by_test_file(corpus)
        if self.folds:
            return splits.folds(corpus, self.folds, self.seed)
        if self.test_then_train:
            return splits.in_steps(corpus, self.step, self.window)
        if self.by_time or self.test_from is not None:
            return splits.by_time(corpus, self.holdout or _HOLDOUT, self.test_from)
        return splits.holdout(corpus, self.holdout or _HOLDOUT, self.seed)


def _page_path(text: str) -> Path:
    """Checked before the work starts. The extension keeps a slip from overwriting the samples."""
    path = Path(text)
    if path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(
            f"the report is a web page, so its name must end in .html: {text!r} does not"
        )
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {str(path.parent)!r}")
    return path


@command(Counting, Scoring, Mappings, Reading)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--holdout",
    type=float,
    metavar="SHARE",
    help=f"Test on this share of the samples. [default: {_HOLDOUT}]",
)
@click.option("--test", multiple=True, metavar="FILE", help="Test on this file instead. Can be repeated.")
@click.option("--folds", type=click.IntRange(2), metavar="N", help="Cross-validate with this many folds.")
@click.option("--by-time", is_flag=True, help="Hold out the newest samples instead of random ones.")
@click.option("--test-from", metavar="TIME", help="Hold out the samples from this ISO 8601 time on.")
@click.option("--test-then-train", is_flag=True, help="Test each sample and then learn it, in time order.")
@click.option(
    "--window", type=click.IntRange(2), metavar="N", help="Test-then-train keeps the last N samples."
)
@click.option(
    "--step",
    type=click.IntRange(1),
    metavar="N",
    help="Test-then-train takes N samples at a time. By default it makes at most 2,000 steps.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Picks the random split."
)
@rewrite_option
@json_option
@click.option("--report", type=_page_path, metavar="FILE.html", help="Also write a page with charts.")
@click.option(
    "--algorithm",
    "algorithms",
    multiple=True,
    metavar="NAME",
    help=f"One of {', '.join(ALGORITHMS)}. Repeat it to compare several. By default, the one `learn` would take.",
)
def evaluate(
    config: Config,
    files: tuple[str, ...],
    algorithms: tuple[str, ...],
    test_from: str | None,
    rewrite: bool,
    as_json: bool,
    report: Path | None,
    **options: Any,
) -> None:
    """Measure how well a model of these samples would do.

    Needs no service and changes no model. By default it learns 80% of each class and tests on the rest.
    """
    method = _Method(test_from=moment("--test-from", test_from), **options)
    if "-" in files and "-" in method.test:
        raise click.UsageError("standard input (-) can be named only once.")
    names = list(dict.fromkeys(" ".join(algorithms).replace(",", " ").split()))

    with Terminal() as terminal:
        reading = config[Reading], config[Mappings], terminal
        samples = SampleFiles(files, *reading, rewrite=rewrite)
        tests = SampleFiles(method.test, *reading, samples.attributes, rewrite=rewrite)
        evaluation = Evaluation(samples, tests, config.overrides, names)
        title = ", ".join("standard input" if file == "-" else click.format_filename(file) for file in files)
        outcome = evaluation.run(method.split(evaluation.corpus), title, method.seed if report else None)
    click.echo(outcome.json() if as_json else scorecard(outcome))
    if report:
        with explaining(f"cannot write the report to {report}"):
            report.write_text(page(outcome, plain), "utf-8")
        click.echo(f"Wrote {click.format_filename(report)}", err=True)
