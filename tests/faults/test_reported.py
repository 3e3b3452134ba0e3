"""Faults that users of similar classifiers have reported, put to real workers."""

import json

import pytest

from streambayes import limits
from tests import reference
from tests.faults.harness.helpers import MULTINOMIAL, complaint, end, frozen, made_up, state, trained
from tests.live import BASE
from tests.services.waiting import eventually


def test_articles_wait_for_a_second_class_and_a_third_needs_no_restart(live):
    live.start("learner").wait_ready()
    classifier = live.start("classifier")
    live.learn(BASE[:1])
    live.send("articles", [{"id": "early", "text": "vote"}])
    complaint(classifier, "samples of two classes; the model has 1")
    assert end(live, "results") == 0
    live.learn(BASE[1:])
    assert [(result["id"], result["class"]) for result in live.results(1)] == [("early", "politics")]
    live.learn([{"id": "c", "class": "Climate ", "text": "ice"}])
    assert live.ask({"text": "ice"})["class"] == "Climate"


def test_very_long_empty_and_unknown_articles_get_sound_answers(live):
    trained(live, *MULTINOMIAL, "--top", 0)
    live.learn([BASE[0] | {"id": number} for number in range(49)])
    assert sum(live.ask({"text": "goal " * 2_000})["probabilities"].values()) == pytest.approx(1)
    for text in "", "?!", "zzqx", "选举":
        result = live.ask({"text": text})
        assert (result["class"], result["reason"]) == (None, "no known feature")
    padded = "goal match " + " ".join(f"zz{number}" for number in range(10))
    assert live.ask({"text": padded})["probabilities"] == live.ask({"text": "goal match"})["probabilities"]


def test_a_replica_that_joins_changes_nothing_and_an_id_sent_to_three_counts_once(live):
    workers = [trained(live, role="learner"), live.start("learner"), live.start("learner")]
    eventually(lambda: all(w.is_ready() and w.metric("streambayes_partitions") == 2 for w in workers), 120)
    assert live.counters() == reference.recount(BASE)
    samples = made_up(300)
    with frozen(*workers):
        for partition in range(6):
            live.send("samples", samples, partition=partition)
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, *samples])

    def counted(outcome):
        return sum(worker.metric("streambayes_samples_total", outcome=outcome) for worker in workers)

    eventually(
        lambda: counted("learned") + counted("repeated") + counted("stale") == len(BASE) + 6 * len(samples)
    )
    assert counted("learned") == len(BASE) + len(samples)


def test_corrections_leave_what_learning_the_last_word_alone_would(live):
    trained(live, role="learner")
    seven = {"id": 7, "class": "spam", "text": "cheap pills", "time": 10}
    live.learn([seven])
    live.learn([{"id": "7", "class": "ham", "time": 20}] * 3)
    live.learn([seven])  # the old archive again
    assert live.counters() == reference.recount([*BASE, seven | {"class": "ham"}])
    live.learn([seven | {"id": 8}, seven | {"text": "edited", "time": 30}])
    assert live.counters() == reference.recount([*BASE, seven, seven | {"text": "edited"}])
    live.learn([{"id": id_, "forget": True} for id_ in (7, 7, 8)])
    assert live.counters() == reference.recount(BASE)


def test_odd_names_are_ordinary_and_the_size_of_batches_does_not_matter(live):
    names = "total", "a:b", "{x}", "*", 1, "1", "Climate ", "climate"
    texts = "भारत ने मैच जीता", "東京で選挙が行われた", "ＮＢＡ", "caf\xe9 cafe\u0301", "foot\xadball"
    samples = [{"id": f"{n!r}{t}", "class": n, "tags": [n], "text": t} for n in names for t in texts]
    learner = live.start("learner", "--commit-counters", 1).wait_ready()
    for first, last in (0, 1), (1, 8), (8, None):
        live.learn(samples[first:last])
    assert live.counters() == reference.recount(samples)
    assert len(live.counters()[0]) == 6
    assert learner.stop() == 0


def test_ids_put_in_the_class_field_stop_at_the_class_limit(live):
    worker = trained(live, role="learner")
    live.learn([{"id": n, "class": f"id-{n}", "text": "goal"} for n in range(limits.CLASSES + 48)])
    assert len(live.counters()[0]) == limits.CLASSES
    assert {headers["cause"] for _, headers in live.rejects(50)} == {"model_limit"}
    eventually(lambda: worker.metric("streambayes_model_classes") == limits.CLASSES)
    assert 0 < len({series.labels.get("class") for series in worker.metrics()} - {None}) <= 101


def test_each_bad_record_gets_a_reject_that_names_the_cause_and_the_partition_moves_on(live):
    def sample(**fields):
        return json.dumps({"class": "secret", "text": "secret"} | fields).encode()

    bad = {
        b"[]": "malformed",
        b'{"class": "secret", "text": ': "malformed",
        b'{"class": "secret", "text": "\xff"}': "malformed",
        b'{"class": "secret", "text": "\\ud800"}': "malformed",
        b'{"class": "secret", "features": {"x": NaN}}': "malformed",
        b'{"class": "secret", "text": "secret", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}": "too_large",
        sample(**{"class": ["secret"]}): "invalid_field",
        **dict.fromkeys([sample(weight=weight) for weight in (0, -1, 1e300)], "invalid_field"),
        sample(**{"class": None}): "no_class",
        sample(text="?!"): "no_features",
        sample(id="nobody", text=None): "unknown_id",
    }
    worker = trained(live, "--log-level", "debug")
    after = {"id": "after", "class": "law", "text": "court"}
    live.learn([*bad, after], partition=0)
    rejects = live.rejects(len(bad))
    assert {message.value(): headers["cause"] for message, headers in rejects} == bad
    assert all(headers["reason"] and headers["origin.partition"] == "0" for _, headers in rejects)
    assert live.counters() == reference.recount([*BASE, after])
    assert state(live, "samples") == 3
    assert "secret" not in worker.log()
