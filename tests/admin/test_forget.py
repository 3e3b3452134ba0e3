import pytest

from tests.admin.helpers import (
    command,
    commits_held,
    holds,
    kill_when,
    records_in,
    samples,
    started,
    traffic,
    wipe,
)
from tests.commands import jsonl, on_file
from tests.services.waiting import eventually

HOUR = 3_600_000
NOON = 1_772_366_400_000  # 2026-03-01T12:00Z


@pytest.mark.parametrize("count", [4_000, pytest.param(40_000, marks=pytest.mark.long)])
def test_a_job_that_mislabels_samples_for_an_hour_is_undone_by_source_and_time(live_on_apache, count):
    live = live_on_apache
    started(live, role="learner")
    good = [
        *samples("before", 300, source="job", time=NOON - 1),
        *samples("after", 300, source="job", time=NOON + HOUR),
        *samples("editor", 300, source="editor", time=NOON + 5),
    ]
    overwritten = samples("bad", 25, source="editor", time=NOON - HOUR)
    bad = samples("bad", count, ("spam",), source="job", time=lambda n: NOON + n * HOUR // count)
    live.learn(good + overwritten)
    selection = "--source", "job", "--since", "2026-03-01T12:00Z", "--until", "2026-03-01T14:00+01:00"

    live.send("samples", bad)  # still a backlog when the command starts
    said = command(live, "forget", *selection, "--dry-run")
    assert f"would forget {count - 25:,} samples" in said
    assert "would restore 25 samples" in said
    holds(live, good + bad)

    with traffic(live, source="job") as more:
        assert f"forgot {count - 25:,} samples" in command(live, "forget", *selection)
    holds(live, good + overwritten + more)
    command(live, "verify")


def test_forgets_by_id_class_and_time_outlast_old_copies_and_a_wiped_redis(live):
    started(live)
    held = samples("a", 90, time=lambda n: 1000 + n)
    future = {"id": "future", "class": "law", "text": "from a wrong clock", "time": 9 * 10**12}
    live.learn([*held, future])

    assert "forgot 2 samples" in command(live, "forget", "--id", "a0", "--id", "a1", "--id", "on its way")
    assert "forgot 31 samples" in command(live, "forget", "--class", " LAW")
    assert "forgot 6 samples" in command(live, "forget", "--since", 1080)
    assert "forgot 0 samples" in command(live, "forget", "--id", "a3", "--class", "politics")
    left = [sample for sample in held[2:80] if sample["class"] != "law"]
    holds(live, left)

    correction = {**held[2], "class": "sport", "time": 2000}
    late = {"id": "on its way", "class": "sport", "text": "late", "time": 5}
    live.learn([*held, future, late, correction], key=None)
    holds(live, [*left, correction])

    wipe(live)
    live.wait_learned()
    holds(live, [*left, correction])


def test_forgetting_a_source_leaves_what_the_model_would_hold_without_its_statements(live):
    started(live, role="learner")
    good = samples("a", 6, source="archive", weight=1.5)
    good[0]["text"] = "1 &amp;lt; 2 &lt;b&gt;bold&lt;/b&gt;"
    live.learn(good)
    before = live.counters()
    job = [
        *({"id": id_, "class": "spam", "weight": 9} for id_ in ("a0", "a1")),
        {"id": "a2", "forget": True},
        *({"id": id_, "class": "spam", "text": "junk"} for id_ in ("a3", "a4", "b0", "b1")),
    ]
    live.learn([statement | {"source": "job"} for statement in job])
    live.learn([{"id": id_, "class": "other", "source": "editor"} for id_ in ("a1", "a3", "b1")])
    live.learn([{"id": "a4", "class": "law", "text": "edited", "source": "editor"}])

    said = command(live, "forget", "--source", "job")
    assert "forgot 2 samples" in said and "restored 4 samples" in said
    assert live.counters()[0] == {"sport": 1500, "other": 3000, "law": 4000}
    assert "restored 0 samples" in command(live, "forget", "--source", "job")

    assert "restored 3 samples" in command(live, "forget", "--source", "editor")
    assert live.counters() == before
    wipe(live)
    live.wait_learned()
    assert live.counters() == before


def test_forgetting_a_time_keeps_a_sample_that_was_only_repeated_then(live):
    started(live, role="learner")
    live.learn(held := samples("a", 6, time=NOON))
    live.learn(samples("a", 9, time=NOON + HOUR))
    assert "forgot 3 samples" in command(live, "forget", "--since", NOON + 1)
    holds(live, held)


def test_the_correction_of_a_forgotten_sample_from_the_future_outlasts_its_copy_and_a_wipe(live):
    started(live, role="learner")
    live.learn([future := {"id": "x", "class": "spam", "text": "junk", "time": "2072-01-01"}])
    command(live, "forget", "--id", "x")
    live.learn([correction := {"id": "x", "class": "law", "text": "vote"}])
    wipe(live)
    live.wait_learned()
    holds(live, [correction])
    live.learn([future])
    holds(live, [correction])


def test_forgetting_a_source_does_not_restore_a_copy_of_what_another_had_said(live):
    started(live, role="learner")
    live.learn(good := samples("a", 1, time=10))
    live.learn(bad := samples("a", 1, ["spam"], time=20, source="job"))
    command(live, "forget", "--source", "job")
    live.learn([*bad, {"id": "a0", "class": "law", "source": "editor"}])
    command(live, "forget", "--source", "editor")
    holds(live, good)


@pytest.mark.parametrize("then", [["--samples", 100], ["--off"]])
def test_forgetting_a_source_does_not_restore_what_a_window_had_let_go(live, then):
    started(live, role="learner")
    live.learn(held := samples("a", 3, time=lambda n: 10 + n))
    command(live, "window", "--samples", 2)
    command(live, "window", *then)
    live.learn(samples("a", 2, ["spam"], source="job"))
    command(live, "forget", "--source", "job")
    holds(live, held[1:])


def test_without_the_history_forget_stops_unless_it_is_told_to_remove(live, tmp_path):
    started(live, role="learner")
    held = samples("a", 6)
    on_file(path := tmp_path / "m.model").learn(jsonl(tmp_path / "a.jsonl", held))
    command(live, "import", path)
    live.learn([{"id": "a0", "class": "spam", "source": "job"}, *samples("b", 2, source="other job")])

    assert "forgot 2 samples" in command(live, "forget", "--source", "other job")
    said = command(live, "forget", "--source", "job", code=1)
    assert "'a0'" in said and "imported" in said and "--remove" in said
    holds(live, [held[0] | {"class": "spam"}, *held[1:]])
    assert "1 of them had replaced" in command(live, "forget", "--source", "job", "--remove")
    holds(live, held[1:])


@pytest.mark.parametrize("algorithm", ["multinomial", "hidden"])
def test_a_forgotten_samples_words_leave_the_feed_of_a_quiet_model(live, algorithm):
    def in_redis():
        return any(b"secretword" in value for _, entry in live.redis.xrange(feed) for value in entry.values())

    started(live, "--algorithm", algorithm, "--check-interval", 0.1, role="learner")
    feed = live.key("feed")
    live.learn([*samples("a", 6), {"id": "private", "class": "law", "text": "secretword"}])
    assert in_redis()
    command(live, "forget", "--id", "private")
    eventually(lambda: not in_redis())


def test_a_killed_forget_takes_effect_and_can_be_repeated(live):
    started(live, role="learner")
    kept = samples("kept", 30)
    live.learn(kept + samples("bad", 2000, source="job"))
    with commits_held(live):
        kill_when(live, lambda: records_in(live, "samples") > 2030, "forget", "--source", "job")
    command(live, "forget", "--source", "job")
    holds(live, kept)


def test_upkeep_of_one_model_leaves_another_on_the_same_topic_alone(live):
    other = live.enter_context(type(live)(live.kafka, live.redis_url, f"{live.model}-other"))
    started(live, role="learner")
    started(other, "--samples-topic", live.topic("samples"), role="learner")
    held = samples("a", 30)
    live.learn(held)
    command(live, "forget", "--class", "law")
    command(live, "merge", "sport", "--into", "games")
    other.wait_learned(live.topic("samples"))
    holds(other, held)
    assert other.redis.hget(other.key("state"), "aliases") == b"{}"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "say which samples"),
        (["--since", "yesterday"], "--since 'yesterday' is not ISO 8601"),
        (["--since", "1800000000"], "epoch"),
        (["--since", "2026-03-02", "--until", "2026-03-01"], "before --until"),
        (["--id", ""], "an id is text of 1 to"),
        (["--id", "\udcff"], "in UTF-8"),
        (["--id", "7"], "does not exist"),
    ],
)
def test_a_forget_that_cannot_be_meant_names_the_cause(live, args, cause):
    assert cause in command(live, "forget", *args, code=1)
