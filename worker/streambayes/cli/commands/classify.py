"""`streambayes classify`."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import msgspec

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import strict_option
from streambayes.cli.terminal import Terminal, advice
from streambayes.errors import BadRecord, Misconfigured, StreambayesError
from streambayes.files.report import Report
from streambayes.files.settings import ModelFile, Reading
from streambayes.model.settings import Counting, Scoring
from streambayes.records.types import Article
from streambayes.settings import Answering, Mappings, Services
lazy from streambayes.admin.description import attributes
lazy from streambayes.algorithms.tabular.precision import measures
lazy from streambayes.files.intake import FileRow, batches, open_files, records_of
lazy from streambayes.files.tables.attributes import Attributes
lazy from streambayes.learning.local_file import load_model
lazy from streambayes.model.answering import answer
lazy from streambayes.model.model import Model
lazy from streambayes.model.results import Result
lazy from streambayes.records.objects import decode_objects
lazy from streambayes.store.mirror import Mirror
lazy from streambayes.store.store import Store

_MAX_AGE = 1.0


@command(ModelFile, Answering, Scoring, Mappings, Reading, Services, Counting)
@click.argument("files", nargs=-1)
@click.option(
    "--text", "texts", multiple=True, help="Classify this text, in place of files. Can be repeated."
)
@strict_option
def classify(config: Config, files: tuple[str, ...], texts: tuple[str, ...], strict: bool) -> None:
    """Classify files, folders, standard input (-), or a --text.

    Prints one JSON result a line, in the order of the input. A bad row gets a result with no class and a reason.
    The live model is read from Redis, so this needs neither Kafka nor a worker.
    """
    if bool(files) == bool(texts):
        raise click.UsageError("Name some files, or - for standard input, or else give --text.")
    if len(files) == 1 and _reads_as_words(files[0]):
        raise click.UsageError(
            f"There is no file {files[0]!r}. To classify these words, put --text before them."
        )

    encode, answered = msgspec.json.Encoder().encode_lines, 0
    with Terminal(bar=not sys.stdout.isatty()) as terminal:
        current, name = _open(config, terminal)
        current().scorer()  # a model that cannot answer says so before any input is read
        for rows in _of_files(config, files, current, terminal) if files else _of_texts(texts):
            results = _results(current(), rows, name, config[Answering], terminal)
            sys.stdout.buffer.write(encode(results))
            sys.stdout.buffer.flush()
            answered += len(results)
    if terminal.bad_rows:
        count = f"{terminal.bad_rows:,} of {answered:,} rows are bad"
        if terminal.bad_rows == answered:
            raise StreambayesError(count + advice(terminal, files, config[Reading]))
        if strict:
            raise StreambayesError(count)
        terminal.note(f"{count}.")


def _reads_as_words(path: str) -> bool:
    return " " in path and not os.path.lexists(path) and not Path(path).suffix[1:].isalnum()


def _open(config: Config, report: Report) -> tuple[Callable[[], Model], str]:
    """What gives the model as it now stands, and the model's name."""
    if path := config[ModelFile].model_file:
        model, header = load_model(Path(path), config.overrides)
        return lambda: model, header.name

    store = Store(config[Services])
    mirror = Mirror(store, config.overrides, lambda: report.progress("loading", 0, None))
    return lambda: mirror.current(_MAX_AGE), store.name


def _of_texts(texts: tuple[str, ...]) -> Iterator[list[FileRow[Article]]]:
    try:
        for batch in decode_objects(Article, texts):
            yield [FileRow("--text", article) for article in batch.all_good()]
    except BadRecord as error:
        raise Misconfigured(f"--text: {error.reason}") from None


def _of_files(
    config: Config, paths: tuple[str, ...], current: Callable[[], Model], report: Report
) -> Iterator[list[FileRow[Article]]]:
    known = Attributes(lambda: attributes(current()))
    files = open_files(paths, Article, config[Reading], config[Mappings], known, report)
    for _, rows in batches(files, report, zeros=measures(current().settings.counting), prompt=True):
        yield rows


def _results(
    model: Model, rows: list[FileRow[Article]], name: str, answering: Answering, report: Report
) -> list[Result]:
    """One for each row that is not filtered out, in order."""
    batch = model.check(records_of(rows))
    articles = report.kept(batch, [row.place for row in rows])
    if any(
        article.text is None and article.tags is None and article.features is None for article in articles
    ):
        report.note("Some rows have no text, tags or features. Other names need --map text=FIELD.")
    answers = answer(model, articles, name, answering.top, explain=answering.explain)
    results = dict(zip(batch.positions, answers, strict=True))
    for at, bad in batch.rejects.items():
        id_ = (rows[at].record or Article()).id
        results[at] = Result(id_, None, None, {}, name, model.version, f"bad row: {bad.reason}")
    return [results[at] for at in sorted(results)]
