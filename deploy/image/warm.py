"""Fill Numba's cache, by putting the named algorithms, or all of them, through what a worker does."""

import random
import sys
from typing import Any

import msgspec

from streambayes.errors import BadRecord
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Validator
from streambayes.limits import NESTING
from streambayes.model.settings import ALGORITHMS, ModelOverrides
from streambayes.records.batch import RecordBatch
from streambayes.records.nesting import check_structure
from streambayes.records.types import Article, Statement

CLASSES = ["spam", "ham"]
OPTIONS = {
    "weighted": [ModelOverrides({"word_pairs": True})],
    "mixed": [ModelOverrides(scoring={"estimator": "kernel"})],
    "binned": [ModelOverrides({"term_weights": True})],
}
"""The settings that reach loops which the defaults do not."""


def document(number: int, tabular: bool) -> dict[str, Any]:
    draw, own = random.Random(number), number % len(CLASSES)
    if tabular:
        return {"features": {"size": draw.uniform(1, 2 + own), "colour": draw.choice(["red", f"c{own}"])}}
    words = " ".join(f"w{draw.randrange(10**digits)}" for digits in (1, 1, 2, 2, 3, 3, 5, 5, 5, 5))
    return {"text": f"{words} all of c{own} Ｃafé 比赛{own}", "tags": [f"T{own}"], "features": {"count": 2}}


def exercise(given: ModelOverrides) -> None:
    model = LocalModel(given.new())
    operations, tabular = (
        Validator(model.settings.counting),
        model.settings.counting.name in ("mixed", "binned"),
    )

    def learn_and_answer(records: list[dict[str, Any]]) -> None:
        statements = msgspec.convert(records, list[Statement])
        for outcome in model.learn([operations.validate(statement, "", 0) for statement in statements]):
            if isinstance(outcome, BadRecord):
                raise outcome
        asked = RecordBatch.of(msgspec.convert(document(n, tabular), Article) for n in range(20))
        articles = model.check(asked).all_good()
        for batch in articles, articles[:1], []:
            model.classify(batch).results([None] * len(batch), "", 3)
        model.explain(articles[0])

    # Tables grow, fill with corrected samples, and shrink enough to be compacted.
    for numbers in range(60), range(60, 3000):
        learn_and_answer([{"id": n, "class": CLASSES[n % 2], **document(n, tabular)} for n in numbers])
    for first in 1, 0:
        learn_and_answer([{"id": n, "class": CLASSES[(first + n) % 2]} for n in range(3000)])
    learn_and_answer([{"id": n, "forget": True} for n in range(100, 3000)])
    model.refit()
    if model.settings.counting.name != "fisher":  # which has two classes at most
        learn_and_answer([{"id": f"own {n}", "class": n, **document(n, tabular)} for n in range(100)])


def main(*algorithms: str) -> None:
    long: dict[str, Any] = {"tags": [["x"]] * (NESTING + 1)}  # only such a record has its nesting measured
    check_structure(msgspec.json.encode(long))
    check_structure(msgspec.msgpack.encode(long), messagepack=True)
    for algorithm in algorithms or ALGORITHMS:
        for option in ModelOverrides(), *OPTIONS.get(algorithm, []):
            exercise(ModelOverrides({"algorithm": algorithm, **option.counting}, option.scoring))


if __name__ == "__main__":
    main(*sys.argv[1:])
