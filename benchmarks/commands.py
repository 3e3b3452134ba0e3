"""Whole commands, timed from outside, on a small and a large input."""

import csv
import json
import mailbox
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from email.message import EmailMessage
from pathlib import Path
from statistics import median

from benchmarks.datasets import DataSet, for_each_algorithm, repeated
from benchmarks.harness import PATIENCE, RUNS, services
from benchmarks.tables import Table, rate
from streambayes import Classifier
from tests.services.workers import in_new_interpreter

_SMALL, _LARGE, _ONE_BY_ONE = 100, 50_000, 2_000
_HEADER = (f"{_SMALL} rows, s", f"{_LARGE:,} rows, s", "rows/s")

Timings = Iterator[tuple[str, float]]


def start_up() -> Table:
    yield "command", "seconds"
    with _folder(_SMALL):
        _timed("learn rows.jsonl --model-file model")
        for command in "--help", "classify --model-file model --text profit":
            yield f"`{command}`", f"**{median(_timed(command) for _ in range(1 + 2 * RUNS)):.2f}**"


def files() -> Table:
    yield "with no service", *_HEADER
    yield from _at_both_sizes(_files)


def upkeep() -> Table:
    yield "on a live model", *_HEADER
    yield from _at_both_sizes(_upkeep)


def interfaces() -> Table:
    yield (
        "algorithm",
        "`learn`",
        "`classify`",
        "`Classifier.learn`",
        "`classify_many`",
        "`Classifier.classify`",
    )
    for algorithm, data in for_each_algorithm():
        _, small, large = (_interfaces(algorithm, data, size) for size in (_SMALL, _SMALL, _LARGE))
        yield (
            algorithm,
            *(
                f"{1000 * few:,.0f} ms · {rate(_LARGE, many)}/s"
                for few, many in zip(small, large, strict=True)
            ),
        )


def _interfaces(algorithm: str, data: DataSet, size: int) -> list[float]:
    """Seconds for each. Articles meet a model of the training set, learned once."""
    samples, articles = list(repeated(data.train, size)), list(repeated(data.test, size))
    trained, some = Classifier(algorithm), articles[:_ONE_BY_ONE]
    trained.learn(data.train)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _save_lines("samples.jsonl", samples)
        _save_lines("articles.jsonl", articles)
        trained.save("trained")
        return [
            _timed(f"learn samples.jsonl --model-file new --algorithm {algorithm}"),
            _timed("classify articles.jsonl --model-file trained"),
            _seconds(lambda: Classifier(algorithm).learn(samples)),
            _seconds(lambda: trained.classify_many(articles)),
            _seconds(lambda: list(map(trained.classify, some))) * size / len(some),
        ]


def _files(rows: list[dict]) -> Timings:
    _save_in_other_formats(rows)
    for name in "rows.jsonl", "rows.csv", "rows.arff", "rows.mbox", "folders":
        mapping = " --map class=subject" if name.endswith("mbox") else ""
        yield f"`learn {name}`", _timed(f"learn {name} --model-file {name}.model{mapping}")
    yield "`learn`, the same file again", _timed("learn rows.jsonl --model-file rows.jsonl.model")
    for command in "classify rows.jsonl", "classify rows.csv", "classify rows.jsonl --explain", "status":
        yield f"`{command}`", _timed(f"{command} --model-file rows.jsonl.model")
    for command in "evaluate rows.jsonl", "evaluate rows.jsonl --folds 10":
        yield f"`{command}`", _timed(command)
    model = Classifier()
    yield "`Classifier.learn`", _seconds(lambda: model.learn(rows))
    yield "`Classifier.save`", _seconds(lambda: model.save("api.model"))
    yield "`Classifier.load`", _seconds(lambda: Classifier.load("api.model"))
    yield "`Classifier.classify_many`", _seconds(lambda: list(model.classify_many(rows)))
    yield "`Classifier.classify`, row by row", _seconds(lambda: list(map(model.classify, rows)))


def _upkeep(rows: list[dict]) -> Timings:
    _save_lines("relabel.jsonl", [{"id": row["id"], "class": f"new-{row['class']}"} for row in rows])
    with services() as on, on.worker("m", "learner") as learner:
        learner.wait_until(
            lambda: learner.is_ready() and learner.metric("streambayes_partitions"), "start", PATIENCE
        )
        for command in (
            *("learn rows.jsonl", "learn relabel.jsonl", "classify rows.jsonl", "status", "verify"),
            *("merge new-earn --into earnings", "export model", "drop --yes", "import model"),
            *(f"window --samples {len(rows) // 2}", "forget --source rows.jsonl --source relabel.jsonl"),
        ):
            name = "`window`, to half" if "window" in command else f"`{command.partition(' --source')[0]}`"
            yield name, _timed(command, *on.flags("m"))


def _at_both_sizes(timings: Callable[[list[dict]], Timings]) -> Table:
    """The first pass is not reported: it compiles."""
    runs = []
    for size in _SMALL, _SMALL, _LARGE:
        with _folder(size) as rows:
            runs.append(dict(timings(rows)))
    for name, seconds in runs[2].items():
        yield name, f"{runs[1][name]:.2f}", f"{seconds:.2f}", rate(_LARGE, seconds)


@contextmanager
def _folder(size: int) -> Iterator[list[dict]]:
    rows = list(DataSet.read("reuters_r52").samples(size))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _save_lines("rows.jsonl", rows)
        yield rows


def _save_lines(name: str, rows: list[dict]) -> None:
    Path(name).write_text("\n".join(map(json.dumps, rows)))


def _save_in_other_formats(rows: list[dict]) -> None:
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])
    header = "@relation news\n@attribute text string\n@attribute class string\n@data\n"
    Path("rows.arff").write_text(header + "".join(f"{row['text']!r},{row['class']}\n" for row in rows))
    with closing(mailbox.mbox("rows.mbox")) as box:
        for row in rows:
            message = EmailMessage()
            message["Subject"], message["Message-ID"] = row["class"], f"<{row['id']}@example.org>"
            message.set_content(row["text"])
            box.add(message)
    for row in rows:
        Path("folders", row["class"]).mkdir(parents=True, exist_ok=True)
        Path("folders", row["class"], f"{row['id']}.txt").write_text(row["text"])


def _timed(command: str, *flags: str) -> float:
    def run() -> None:
        if (done := in_new_interpreter(*command.split(), *flags, timeout=PATIENCE)).returncode:
            raise SystemExit(f"`{command}` failed: {done.stderr}")

    return _seconds(run)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
