"""Whole data sets through Apache Kafka, with two replicas of each role."""

import json

import pytest

from streambayes.records.markup import without_markup
from tests import reference
from tests.data import load
from tests.services.waiting import eventually


@pytest.mark.long
@pytest.mark.parametrize(("name", "batch_accuracy"), [("en/20ng", 0.877), ("zh/toutiao", 0.820)])
def test_replicas_share_the_work_and_count_exactly(live_on_apache, shared_data, name, batch_accuracy):
    live, train, test = live_on_apache, load(shared_data, name, "train"), load(shared_data, name, "test")
    learners = [live.start("learner", "--commit-counters", 30_000) for _ in range(2)]
    classifiers = [live.start("classifier") for _ in range(2)]
    eventually(
        lambda: all(worker.metric("streambayes_partitions") == 3 for worker in map(ready, learners)), 120
    )

    live.learn(train)
    unmarked = [sample | {"text": without_markup(sample["text"])} for sample in train]
    assert live.counters() == reference.recount(unmarked)

    eventually(
        lambda: all(worker.metric("streambayes_partitions") == 3 for worker in map(ready, classifiers)), 120
    )
    eventually(lambda: all(w.metric("streambayes_model_samples") == len(train) for w in classifiers))

    def is_fitted():
        fit = json.loads(live.run("status", "--json").stdout)["refinement"]
        shown = [worker.metric("streambayes_held_out_accuracy_ratio") for worker in classifiers]
        return fit and fit["samples"] == len(train) and shown == [fit["held_out_accuracy"]] * 2

    eventually(is_fitted, 120)
    live.send("articles", [{name: value for name, value in a.items() if name != "class"} for a in test])
    answers = {result["id"]: result["class"] for result in live.results(len(test))}
    assert answers.keys() == {article["id"] for article in test}
    assert sum(answers[a["id"]] == a["class"] for a in test) / len(test) >= batch_accuracy - 0.005
    assert all(worker.metric("streambayes_samples_total", outcome="learned") > 0 for worker in learners)
    assert all(
        worker.metric("streambayes_articles_total", outcome="classified") > 0 for worker in classifiers
    )
    assert [worker.stop() for worker in (*learners, *classifiers)] == [0] * 4


def ready(worker):
    return worker.wait_ready()
