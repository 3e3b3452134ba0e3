"""`streambayes learn`."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import json_option, rewrite_option, strict_option
from streambayes.cli.printing import by_size, print_json, print_table, size
from streambayes.cli.terminal import Terminal, advice
from streambayes.errors import Misconfigured, StreambayesError
from streambayes.files.report import Report
from streambayes.files.settings import ModelFile, Reading
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import Mappings, Services
from streambayes.wording import counted
lazy from streambayes.admin.description import attributes, lookalikes, text_values
lazy from streambayes.admin.learn import await_model, backfill
lazy from streambayes.admin.memory_estimate import footprint
lazy from streambayes.admin.publisher import Publisher
lazy from streambayes.files.samples import SampleFiles
lazy from streambayes.files.tables.attributes import Attributes
lazy from streambayes.learning.local_file import load_local, save_model
lazy from streambayes.learning.local_model import LocalModel
lazy from streambayes.learning.precision import refitted
lazy from streambayes.learning.rules import Outcome
lazy from streambayes.model.classes import ClassIndex, class_index
lazy from streambayes.model.file.atomic_write import locked
lazy from streambayes.model.file.format import Header
lazy from streambayes.model.settings import Settings
lazy from streambayes.store.model_copy import load_copy
lazy from streambayes.store.store import Store

type _Opener = Callable[[Attributes], SampleFiles]

_OUTCOMES = {
    "learned": "new",
    "repeated": "known already",
    "corrected": "corrected",
    "forgotten": "forgotten",
    "stale": "older than what the model knows",
    "filtered": "filtered out",
    "bad": "bad",
}


@command(ModelFile, Mappings, Reading, Counting, Scoring, Services)
@click.argument("files", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Change nothing: show classes, bad rows and Redis memory.")
@strict_option
@rewrite_option
@json_option
def learn(
    config: Config, files: tuple[str, ...], dry_run: bool, strict: bool, rewrite: bool, as_json: bool
) -> None:
    """Learn samples from files, folders, or standard input (-).

    Sends them to the live model and waits until it holds them, or with --model-file learns into that file. Learning
    a file again, or after an interruption, counts each row once. Bad rows are named by line on standard error.
    """
    config.overrides.new()  # refuses a bad setting before any waiting
    path = config[ModelFile].model_file
    with Terminal() as terminal:
        opened = partial(SampleFiles, files, config[Reading], config[Mappings], terminal, rewrite=rewrite)
        if path or dry_run:
            summary = _learn_locally(config, opened, Path(path) if path else None, dry_run)
        else:
            summary = _learn_live(config, opened)
        if stale := summary["rows"]["stale"]:
            terminal.note(
                f"{counted(stale, 'row')} changed nothing, being older than the model's last word on the id, or than "
                "the window. To overrule that, give a later `time`, or `touch` a file that has none."
            )
    if as_json:
        print_json(summary)
    else:
        _print(summary, dry_run)
    if strict and terminal.bad_rows:
        raise StreambayesError(f"{terminal.bad_rows:,} of the rows are bad")


def _learn_locally(config: Config, opened: _Opener, path: Path | None, dry_run: bool) -> dict[str, Any]:
    with locked(path) if path and not dry_run else nullcontext():
        if path and path.exists():
            model, header = load_local(path, config.overrides)
            files = opened(Attributes(lambda: attributes(model)))
        else:
            files = opened(Attributes())
            model = LocalModel(files.settings(config.overrides))
            header = Header(name=config[Services].model)
        report = files.report
        outcomes = files.learn_into(model)
        model = refitted(model)
        summary = _summary(outcomes, files, model.settings, model.counts.class_index)
        _note_lookalikes("values", text_values(model), "If they are one, spell them alike.", report)
        if dry_run:
            summary["redis_bytes"] = footprint(model.counts.totals(), model.entries)
        elif path:
            report.progress("saving", 0, None)
            model.refit()
            save_model(path, model, header)
    return summary


def _learn_live(config: Config, opened: _Opener) -> dict[str, Any]:
    store = Store(config[Services])

    def known() -> dict[str, bool]:
        return attributes(load_copy(store, config.overrides).model) if store.state() else {}

    files = opened(Attributes(known))
    report = files.report
    state = await_model(store, report)
    if state.settings_for(config.overrides).scoring != state.settings.scoring:
        report.note("Scoring settings do not change a live model here: give them to `run` or `classify`.")
    with Publisher(config[Services], store) as publisher:
        outcomes = backfill(publisher, state, files)
    classes = class_index(store.classes().spellings, store.live_state().aliases)
    return _summary(outcomes, files, state.settings, classes)


def _summary(
    outcomes: Counter[Outcome], files: SampleFiles, settings: Settings, class_index: ClassIndex
) -> dict[str, Any]:
    """Raises `Misconfigured` if no row was of use."""
    report = files.report
    if not outcomes:
        counts = f"the rows are {report.bad_rows:,} bad and {report.filtered:,} filtered out"
        why = counts if report.bad_rows or report.filtered else "there are no rows"
        raise Misconfigured(f"nothing to learn: {why}{advice(report, files.paths, files.reading)}")
    _note_lookalikes(
        "classes", class_index.spellings, "If they are one, spell them alike or merge them.", report
    )
    rows = {outcome.value: count for outcome, count in outcomes.items()}
    return {
        "rows": dict.fromkeys(_OUTCOMES, 0) | rows | {"filtered": report.filtered, "bad": report.bad_rows},
        "algorithm": settings.counting.name,
        "samples": sum(class_index.samples),
        "classes": by_size(class_index),
    }


def _note_lookalikes(what: str, names: list[str], advice: str, report: Report) -> None:
    if pairs := lookalikes(names):
        shown = ", ".join(f"{one!r} and {other!r}" for one, other in pairs[:5])
        report.note(f"These {what} look alike but count apart ({len(pairs):,}): {shown}. {advice}")


def _print(summary: dict[str, Any], dry_run: bool) -> None:
    rows, classes = summary["rows"], summary["classes"]
    outcomes = ", ".join(f"{count:,} {_OUTCOMES[name]}" for name, count in rows.items() if count)
    click.echo(f"Read {counted(sum(rows.values()), 'row')}: {outcomes}.")
    click.echo(
        f"The model ({summary['algorithm']}) {'would hold' if dry_run else 'holds'} "
        f"{counted(summary['samples'], 'sample')} of {counted(len(classes), 'class', 'classes')}"
        f"{'' if len(classes) > 1 else ', and needs two classes to answer'}."
    )
    if dry_run:
        print_table(("class", "samples"), classes.items())
        click.echo(f"In Redis it would take about {size(summary['redis_bytes'])}, beside the change feed.")
