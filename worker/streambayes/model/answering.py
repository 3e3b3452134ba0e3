"""From articles to their results, for the worker, commands and programs."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from streambayes.model.model import Model
from streambayes.model.results import Answers, Result
from streambayes.records.types import Article

_CELLS = 2_000_000
"""Articles times classes that are scored at once."""
_ARTICLES = 2_000


def batch_limit(model: Model) -> int:
    return min(1 + _CELLS // max(len(model.counts.class_index.classes), 1), _ARTICLES)


def classify_pipelined[Part: Sequence[Article]](
    model: Model, parts: Iterable[Part], count: int
) -> Generator[tuple[Part, Answers]]:
    """So many parts, each with its answers. A second thread tokenises the next, so the model must not change."""
    if count < 2:
        yield from ((part, model.classify(part)) for part in parts)
        return
    with ThreadPoolExecutor(1, "ahead") as ahead:
        started = ((part, model.scorer().start(part, ahead)) for part in parts)
        part, finish = next(started)
        for following in started:
            yield part, model.answers(finish())
            part, finish = following
        yield part, model.answers(finish())


def results_of(
    model: Model, articles: Sequence[Article], answers: Answers, name: str, top: int, *, explain: bool
) -> list[Result]:
    results = answers.results([article.id for article in articles], name, top)
    if asking := [at for at, article in enumerate(articles) if explain or article.explain is True]:
        explanations = model.explain_all([articles[at] for at in asking], answers.best(2)[0][asking])
        for at, explanation in zip(asking, explanations, strict=True):
            results[at].explanation = explanation
    return results


def answer(model: Model, articles: Sequence[Article], name: str, top: int, *, explain: bool) -> list[Result]:
    """For articles that have passed `Model.check`."""
    parts = [
        some[page] for some in batched(articles, batch_limit(model)) for page in model.scorer().pages(some)
    ]
    results = []
    for part, answers in classify_pipelined(model, parts, len(parts)):
        results += results_of(model, part, answers, name, top, explain=explain)
    return results
