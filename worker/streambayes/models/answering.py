"""From articles to their results, for commands and programs."""

from collections.abc import Sequence

from streambayes.errors import BadRecord
from streambayes.features.records import Article
from streambayes.models.model import Model
from streambayes.models.results import Result

_CELLS = 2_000_000
"""Articles times classes that are scored at once."""


def answer(
    model: Model,
    articles: Sequence[Article | tuple[Article, BadRecord]],
    name: str,
    top: int,
    *,
    explain: bool,
) -> list[Result]:
    """One result for each article that has passed `Model.check`, and for each that comes with why it has not."""
    good = [article for article in articles if isinstance(article, Article)]
    results: list[Result] = []
    step = 1 + _CELLS // max(len(model.counts.roster.classes), 1)
    for some in (good[first : first + step] for first in range(0, len(good), step)):
        results += model.classify(some).results([article.id for article in some], name, top)
    for article, result in zip(good, results, strict=True):
        if explain or article.explain is True:
            result.explanation = model.explain(article)
    if len(good) == len(articles):
        return results
    answered = iter(results)
    return [
        next(answered)
        if isinstance(article, Article)
        else Result(article[0].id, None, None, {}, name, model.version, f"bad row: {article[1].reason}")
        for article in articles
    ]
