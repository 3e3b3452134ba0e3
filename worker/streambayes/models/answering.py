"""From articles to their results, for commands and programs."""

from collections.abc import Callable, Sequence

from streambayes.errors import BadRecord
from streambayes.features.records import Article
from streambayes.models.model import Model
from streambayes.models.paging import pages
from streambayes.models.results import Answers, Result

_CELLS = 2_000_000
"""Articles times classes that are scored at once."""


def results_of(
    model: Model,
    articles: Sequence[Article],
    name: str,
    top: int,
    *,
    explain: bool,
    observe: Callable[[Answers], object] = lambda answers: None,
) -> list[Result]:
    """One result for each article. They must have passed `Model.check`."""
    results: list[Result] = []
    step = 1 + _CELLS // max(len(model.counts.roster.classes), 1)
    for some in pages(articles, step):
        observe(answers := model.classify(some))
        new = answers.results([article.id for article in some], name, top)
        if asking := [at for at, article in enumerate(some) if explain or article.explain is True]:
            for at, columns in zip(asking, answers.best(2)[0][asking].tolist(), strict=True):
                new[at].explanation = model.explain(some[at], columns=columns)
        results += new
    return results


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
    results = results_of(model, good, name, top, explain=explain)
    if len(good) == len(articles):
        return results
    answered = iter(results)
    return [
        next(answered)
        if isinstance(article, Article)
        else Result(article[0].id, None, None, {}, name, model.version, f"bad row: {article[1].reason}")
        for article in articles
    ]
