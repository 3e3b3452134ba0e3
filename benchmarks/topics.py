"""Every algorithm through Kafka and Redis, and other people's nested HTML records."""

import html
from collections.abc import Iterator

from benchmarks.datasets import DataSet, for_each_algorithm, repeated
from benchmarks.harness import Topic, answering, learn, learning, services
from benchmarks.tables import Table, rate

_SAMPLES, _ARTICLES = 100_000, 400_000
_MAPPING = [
    *(
        "--map",
        "id=after.id",
        "--map",
        "class=after.sections[].slug",
        "--map",
        "text=[after.title, after.body]",
    ),
    *("--where", "after.status == 'published'"),
]


def topics() -> Table:
    yield "algorithm", "records", "samples/s", "articles/s"
    for algorithm, data in for_each_algorithm():
        yield algorithm, data.name, *_rates(data.train, data.test, "m", ["--algorithm", algorithm])
    news = DataSet.read("reuters_r52")
    nested = [list(map(_nested, rows)) for rows in (news.train, news.test)]
    outside = ["--samples-from", "cms.samples", "--articles-from", "cms.articles", *_MAPPING]
    yield "weighted", "nested HTML, mapped", *_rates(*nested, "cms", outside, news.train)


def _rates(
    train: list[dict], test: list[dict], topics: str, flags: list[str], plain: list[dict] | None = None
) -> tuple[str, str]:
    """Articles meet a model of the training set, learned once."""
    with services() as on:
        Topic(on.kafka, f"{topics}.articles").fill(_repeated(test, _ARTICLES))
        samples, results = Topic(on.kafka, f"{topics}.samples"), Topic(on.kafka, "m.results")
        own = samples if topics == "m" else Topic(on.kafka, "m.samples")
        learn(on, "m", list(_repeated(plain or train, len(train))), *flags, topic=own)
        classified = answering(on.worker("m", "classifier", *flags), results, _ARTICLES)
        own.clear()
        samples.fill(_repeated(train, _SAMPLES))
        learned = learning(on, "m", _SAMPLES, *flags)
    return rate(learned.records, learned.seconds), rate(classified.records, classified.seconds)


def _repeated(rows: list[dict], count: int) -> Iterator[dict]:
    for row in repeated(rows, count):
        yield row | {"after": row["after"] | {"id": row["id"]}} if "after" in row else row


def _nested(row: dict) -> dict:
    title, *lines = row["text"].splitlines()
    body = "".join(f'<p style="margin:0">{html.escape(line)}&nbsp;</p>' for line in lines or [title])
    after = {"status": "published", "title": title[:80], "body": body, "sections": [{"slug": row["class"]}]}
    return {"op": "u", "source": {"connector": "mysql"}, "after": after}
