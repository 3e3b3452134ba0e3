"""What the demo does and says."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from streambayes.cli.printing import by_size, plain, print_table
from streambayes.cli.terminal import Terminal
from streambayes.demo.site import MODEL, Site
from streambayes.errors import Misconfigured
from streambayes.files.samples import SampleFiles
from streambayes.files.settings import Reading
from streambayes.model.classes import class_index, class_of, spelling_of
from streambayes.model.results import Result
from streambayes.model.settings import Counting, ModelOverrides
from streambayes.records.types import Statement
from streambayes.settings import Mappings
from streambayes.wording import counted

_NEWS = Path(__file__).parents[1] / "demo" / "news"
_SHOWN, _EXCERPT = 12, 60
_MISFILED = Statement(id="wire-7", class_="sport", text="Tycoon's takeover bid for Harbour Foods rebuffed")
_FOLLOW_UP = Statement(class_="business", text="Harbour Foods says takeover bid rebuffed again")


def tour(own_files: tuple[str, str] | None, stay: bool) -> None:
    with Terminal() as terminal:
        train, test = own_files or (_NEWS / "samples.jsonl", _NEWS / "articles.jsonl")
        samples, articles = _open(train, terminal), _read(test, terminal)
        counting = _counting(samples)
        terminal.note("Starting a broker, Redis and two workers. The first start compiles, and takes longer.")
        with Site(counting) as site:
            _step("Learn samples from Kafka" + ("" if own_files else " (the news here is model-written)"))
            _learn(site, samples)
            _step("Classify articles from Kafka")
            results = _classify(site, articles)
            if result := next(filter(None, results), None):
                click.echo(f"A result, as on {MODEL}.results:\n{plain(msgspec.json.encode(result).decode())}")
            if not own_files:
                _add_a_class(site, terminal)
                _correct_a_sample(site)
            if stay:
                _stay(site)
        terminal.note("Stopped everything, and removed its data.")


def _add_a_class(site: Site, terminal: Terminal) -> None:
    articles = _read(_NEWS / "new_articles.jsonl", terminal)
    _step("Add a class, with no restart")
    _classify(site, articles)
    _learn(site, _open(_NEWS / "new_class.jsonl", terminal))
    _classify(site, articles)


def _correct_a_sample(site: Site) -> None:
    _step("Correct a sample")
    for statement in _MISFILED, Statement(id=_MISFILED.id, class_=_FOLLOW_UP.class_):
        click.echo(f"Send {msgspec.json.encode(statement).decode()}")
        site.tell(statement)
        _classify(site, [_FOLLOW_UP])


def _learn(site: Site, samples: SampleFiles) -> None:
    learned = site.learn(samples).total()
    classes = by_size(class_index(site.store.classes().spellings, {}))
    if len(classes) < 2:
        raise Misconfigured(f"a model needs samples of two classes, and the file gave {len(classes)}")
    sizes = ", ".join(f"{plain(name)} {size:,}" for name, size in list(classes.items())[:_SHOWN])
    more = ", …" if len(classes) > _SHOWN else ""
    click.echo(f"Learned {counted(learned, 'sample')}. Redis now counts: {sizes}{more}")


def _classify(site: Site, articles: Sequence[Statement]) -> list[Result | None]:
    results = site.classify(articles)
    pairs = list(zip(articles, results, strict=True))
    print_table(("expected", "answer", "probability", "article"), [_row(*pair) for pair in pairs[:_SHOWN]])
    marks = [_is_right(article, result) for article, result in pairs if article.class_ is not None]
    if len(articles) > 2:
        score = (
            f" {sum(marks):,} of {len(marks):,} are right ({sum(marks) / len(marks):.1%})." if marks else ""
        )
        rejected = f" {results.count(None):,} were rejected." if None in results else ""
        click.echo(f"Classified {counted(len(articles), 'article')}.{score}{rejected}")
    return results


def _row(article: Statement, result: Result | None) -> list[str]:
    content = " ".join(str(article.text or article.tags or article.features or "").split())
    answer = "(rejected)" if result is None else result.class_ or f"({result.reason})"
    return [
        "" if article.class_ is None else str(article.class_),
        answer,
        f"{result.probability:.0%}" if result and result.probability else "",
        content if len(content) <= _EXCERPT else content[: _EXCERPT - 1] + "…",
    ]


def _is_right(article: Statement, result: Result | None) -> bool:
    answer = result.class_ if result else None
    return answer is not None and class_of(answer) == class_of(spelling_of(str(article.class_)))


def _stay(site: Site) -> None:
    flags = f"--kafka {site.services.kafka} --redis {site.services.redis} --model {MODEL}"
    _step("Still running. Press Ctrl-C to stop")
    click.echo(
        f"Kafka    {site.services.kafka} (it keeps only the last 5 MiB of a partition)\n"
        f"Redis    {site.services.redis}\n"
        f"Metrics  http://127.0.0.1:{site.learner.port}/metrics, http://127.0.0.1:{site.classifier.port}/metrics\n"
        f'Try      streambayes classify {flags} --text "A late goal won the match"'
    )
    with suppress(KeyboardInterrupt):
        while site.learner.running and site.classifier.running:
            time.sleep(0.2)


def _step(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _counting(samples: SampleFiles) -> Counting:
    """As for a model file: a table holds measurements, and any other numbers are counts."""
    return samples.settings(ModelOverrides({}, {})).counting


def _open(path: str | Path, terminal: Terminal) -> SampleFiles:
    return SampleFiles([path], Reading(), Mappings(), terminal)


def _read(path: str | Path, terminal: Terminal) -> list[Statement]:
    articles = []
    for _, rows in _open(path, terminal).batches():
        for row in rows:
            if row.error:
                terminal.bad(row.place, row.error)
            elif row.record:
                articles.append(row.record)
    return articles
