import json

from tests.admin.helpers import command, commits_held, holds, kill_when, records_in, samples, started
from tests.live import BASE
from tests.services.topics import create_topic, send


def test_an_editors_correction_stands_when_the_archive_and_its_rejects_come_again(live, tmp_path):
    worker = started(live, "--max-classes", 2)
    live.learn(BASE)
    archive = [
        {"id": 7, "class": "law", "text": "court ruling", "time": 1000},
        {"id": 8, "class": "law", "text": "judge jury", "time": 1000},
        {"class": "law", "text": "no id at all"},
    ]
    live.learn(archive)
    live.rejects(3)
    correction = {"id": 7, "class": "politics", "text": "court ruling", "time": 2000}
    live.learn([correction])
    worker.stop()
    started(live)

    said = command(live, "replay", "--dry-run")
    assert "samples: 2 would be sent back, 1 needless, 0 still bad" in said
    holds(live, [*BASE, correction])

    with commits_held(live):
        kill_when(live, lambda: records_in(live, "samples") > 6, "replay")
    command(live, "replay")
    assert "samples: 0 sent back, 3 needless" in command(live, "replay")
    expected = [*BASE, correction, *archive[1:]]
    holds(live, expected)

    path = tmp_path / "archive.jsonl"
    path.write_text("\n".join(map(json.dumps, archive[:2])))
    command(live, "learn", path)
    holds(live, expected)


def test_a_mapping_repairs_rejects_and_what_is_still_bad_is_not_rejected_again(live):
    started(live)
    live.learn(BASE)
    wanted = samples("a", 30)
    misnamed = [{"id": s["id"], "label": s["class"], "text": s["text"], "time": 1000} for s in wanted]
    misnamed[1]["unused"] = "x" * (1_048_000 - 200)  # too large to be rejected whole
    relabel = {"id": "a2", "class": "sport", "time": 2000}  # of a sample that is among the rejects
    live.learn([relabel, *misnamed, b"{broken"])
    live.send("articles", [{"id": "q", "text": ["goal"]}, {"text": ["vote"]}], headers={"trace": b"1"})
    assert sum("truncated" in headers for _, headers in live.rejects(34)) == 1

    said = command(live, "replay", code=1)
    assert "samples: 0 sent back, 0 needless, 32 still bad" in said
    assert "30  no_class" in said

    live.learn([{"id": "a0", "forget": True}])
    said = command(live, "replay", "--only", "samples", "--map", "class=label || class", code=1)
    assert "samples: 30 sent back, 1 needless, 1 still bad" in said
    holds(live, [*BASE, wanted[1], wanted[2] | relabel, *wanted[3:]])

    for sent, needless in (2, 0), (0, 2):
        said = command(live, "replay", "--only", "articles", "--map", "text=text[0]")
        assert f"articles: {sent} sent back, {needless} needless" in said
    results = {result["id"].partition(":")[0]: result["class"] for result in live.results(2)}
    assert results == {"q": "sport", "kafka": "politics"}
    assert (records_in(live, "articles"), records_in(live, "rejects")) == (4, 34)


def test_a_mapping_repairs_rejects_although_the_settings_name_an_outside_topic(live, tmp_path):
    create_topic(live.kafka, topic := f"{live.model}-theirs")
    (config := tmp_path / "news.toml").write_text(f'samples_from = "{topic}"\n[inputs."{topic}"]\n')
    started(live, "--config", config, role="learner")
    live.learn([{"id": s["id"], "label": s["class"], "text": s["text"]} for s in BASE])
    assert "samples: 2 sent back" in command(live, "replay", "--config", config, "--map", "class=label")
    holds(live, BASE)


def test_an_outside_topics_rejects_count_once_and_upkeep_works_when_it_is_no_longer_read(live):
    topic = f"{live.model}-theirs"
    create_topic(live.kafka, topic)
    wanted = samples("a", 20)
    send(live.kafka, topic, [{"body": s["text"], "section": s["class"]} for s in wanted])
    outside = "--samples-from", topic, "--map", "text=body"
    worker = started(live, *outside, "--map", "class=category", role="learner")
    live.rejects(20)
    worker.stop()

    fixed = *outside, "--map", "class=section"
    worker = started(live, *fixed, role="learner")
    assert "--samples-from" in command(live, "replay", code=1)
    assert "samples: 20 sent back" in command(live, "replay", *fixed)
    holds(live, wanted)

    command(live, "recover", "--start-over", "--yes", "--samples-from", topic)
    live.wait_learned()
    live.wait_learned(topic)
    holds(live, wanted)

    worker.stop()
    started(live, role="learner")
    send(live.kafka, topic, [{"body": "never to be read", "section": "law"}])
    command(live, "forget", "--class", "law", "--ignore-backlog")
    holds(live, [sample for sample in wanted if sample["class"] != "law"])
