"""`learn`, `classify`, `status` and the Python API on a live model."""

import json
import math
import os
import random
import socket
import subprocess

import msgspec
import pytest

import streambayes
from streambayes.admin import learn as backfill
from streambayes.model.settings import ALGORITHMS
from streambayes.settings import Services
from streambayes.store.store import Store
from tests import reference
from tests.commands import Commands, jsonl, mail_like, on_file, on_live
from tests.docs import Examples
from tests.live import BASE, Live
from tests.services.redis import RedisServer
from tests.services.waiting import eventually
from tests.services.workers import COMMAND


def evidence(results, scale):
    """What the counters decide. Calibration only stretches the log odds, and a live model's comes later."""
    return [
        fact
        for result in results
        for fact in (
            result["class"],
            math.log(result["probabilities"]["spam"] / result["probabilities"]["Ham"]) / scale,
            " ".join(sorted(part["feature"] for part in result["explanation"])),
        )
    ]


@pytest.mark.parametrize(
    "algorithm",
    [
        a if a in ("weighted", "mixed", "hidden") else pytest.param(a, marks=pytest.mark.long)
        for a in ALGORITHMS
    ],
)
def test_a_file_the_api_and_a_live_model_give_the_same_answers(algorithm, live, tmp_path):
    live.start("learner", "--algorithm", algorithm)
    samples, articles = mail_like(60, 1), mail_like(12, 2)
    samples_file, articles_file = jsonl(tmp_path / "s.jsonl", samples), jsonl(tmp_path / "a.jsonl", articles)
    options = articles_file, "--explain"

    file = on_file(tmp_path / "m.model")
    assert file.learn(samples_file, "--algorithm", algorithm) == {"learned": 60}
    results, scale = file.classify(*options), file.status()["scale"]
    assert sum(r["class"] == a["class"] for r, a in zip(results, articles, strict=True)) >= 9
    expected = pytest.approx(evidence(results, scale), abs=1e-9)

    in_memory = streambayes.Classifier(algorithm)
    in_memory.learn(samples)
    assert evidence(msgspec.to_builtins(in_memory.classify_many(articles, explain=True)), scale) == expected

    cli = on_live(live)
    assert cli.learn(samples_file) == {"learned": 60}
    opened = streambayes.LiveClassifier(live.model, live.redis_url, max_age=0)

    def of_one_version():
        status = cli.status("--class", "spam")
        both = cli.classify(*options), msgspec.to_builtins(opened.classify_many(articles, explain=True))
        assert algorithm != "weighted" or (status["refinement"] or {}).get("samples") == 60
        return {answers[0]["version"] for answers in both} == {status["version"]} and (status, both)

    status, (by_command, by_api) = eventually(of_one_version)
    assert by_command == by_api
    assert evidence(by_command, status["scale"]) == expected
    assert status["telling"] == file.status("--class", "spam")["telling"]


def test_reruns_corrections_and_rejects_are_told_apart(live, tmp_path):
    live.start("learner")
    cli, file = on_live(live), tmp_path / "news.csv"
    file.write_text("id,class,text\ns,sport,goal match\n7,sport,court\nx,sport,?!\n,,y\n,politics,vote law\n")
    os.utime(file, (1e9, 1e9))
    done = cli.run("learn", file)
    assert "Read 5 rows: 3 new, 2 bad." in done.stdout
    assert "news.csv:4: the sample has no features" in done.stderr
    assert "news.csv:5: a sample needs a `class`" in done.stderr

    opened = streambayes.LiveClassifier(live.model, live.redis_url, max_age=0)
    assert opened.classify("court").class_ == "sport"
    assert cli.learn("-", input='{"id": 7, "class": "law"}') == {"corrected": 1}
    assert opened.classify("court").class_ == "law"
    assert cli.learn(file) == {"repeated": 2, "stale": 1, "bad": 2}
    assert live.counters() == reference.recount([*BASE, {"class": "law", "text": "court"}])

    (tmp_path / "table.csv").write_text("width,class\n1.5,a\n")
    assert "--algorithm mixed" in cli.fails("learn", tmp_path / "table.csv")
    assert "was made with weighted" in cli.fails("learn", file, "--algorithm", "bags")


def test_a_narrow_column_is_learned_into_a_new_live_model_which_fits_it(live, tmp_path):
    live.start("learner", "--algorithm", "mixed")
    cli, table = on_live(live), tmp_path / "table.csv"
    table.write_text("class,dose,age\nlow,0.001,30\nlow,0.0012,50\nhigh,0.004,30\nhigh,0.0042,50\n")
    assert cli.learn(table) == {"learned": 4}
    eventually(lambda: [result["class"] for result in cli.classify(table)] == ["low", "low", "high", "high"])
    assert cli.learn(table) == {"repeated": 4}


def test_a_killed_backfill_is_finished_by_the_next_and_takes_the_memory_foreseen(live, tmp_path):
    live.start("learner")
    cli, draw = on_live(live), random.Random(1)
    words = [f"word{number}" for number in range(20_000)]
    samples = [
        {"class": draw.choice("abc"), "text": " ".join(draw.choices(words, k=8))} for _ in range(14_000)
    ]
    rows = "".join(json.dumps(sample) + "\n" for sample in samples)
    with subprocess.Popen([*COMMAND, "learn", "-", *cli.flags], stdin=subprocess.PIPE) as process:
        process.stdin.write(rows.encode())
        process.stdin.flush()
        eventually(lambda: live.redis.hlen(live.key("samples")), 90)
        process.kill()
    assert live.redis.hlen(live.key("samples")) < len(samples)

    outcomes = cli.learn("-", input=rows)
    assert outcomes["learned"] + outcomes["repeated"] == len(samples)
    assert live.counters() == reference.recount(samples)

    foreseen = json.loads(Commands().run("learn", "-", "--dry-run", "--json", input=rows).stdout)[
        "redis_bytes"
    ]
    keys = set(live.redis.scan_iter(live.key("*"), 10_000)) - {live.key("feed").encode()}
    assert foreseen == pytest.approx(
        sum(live.redis.memory_usage(key, samples=0) or 0 for key in keys), rel=0.15
    )


def test_status_shows_what_waits_and_outlasts_kafka(live):
    learner = live.start("learner")
    cli = on_live(live)
    cli.learn("-", input="\n".join(map(json.dumps, BASE)))
    learner.__exit__(None, None, None)
    live.send("samples", mail_like(5, 1))
    live.send("articles", mail_like(3, 2))
    status = cli.status()
    assert (status["samples"], status["lag"]) == (2, {"samples": 5, "articles": 3})
    assert status["memory"]["used_bytes"] == pytest.approx(live.redis.info()["used_memory"], rel=0.2)

    with socket.create_server(("127.0.0.1", 0)) as mute:
        cut_off = Live(f"127.0.0.1:{mute.getsockname()[1]}", live.redis_url, live.model)
        done = on_live(cut_off).run("status")
    assert "lag          unknown" in done.stdout
    assert "The lag is unknown" in done.stderr


def test_with_no_model_each_command_says_how_to_make_one(live, monkeypatch):
    monkeypatch.setattr(backfill, "_START", 0.2)
    cli = on_live(live)
    assert "nothing was sent. Start one with `streambayes run" in cli.fails(
        "learn", "-", input=json.dumps(BASE[0])
    )
    assert "no algorithm 'gaussian'" in cli.fails("learn", "-", "--algorithm", "gaussian")
    for arguments in ["status"], ["classify", "--text", "goal"]:
        assert "does not exist; a learner" in cli.fails(*arguments)
    with pytest.raises(streambayes.Misconfigured, match="does not exist"):
        streambayes.LiveClassifier(live.model, live.redis_url)


def test_the_python_page_runs_and_a_live_classifier_outlasts_redis_but_not_a_drop(kafka, model, tmp_path):
    with RedisServer() as server, Live(kafka, server.url, model) as live:
        live.start("learner")
        on_live(live).learn(jsonl(tmp_path / "a.jsonl", BASE))
        examples = Examples(tmp_path, model_name=model, redis_url=server.url)
        examples.run_page("python.md")
        assert examples.names["result"].class_ == "sport"

        opened = streambayes.LiveClassifier(model, server.url, max_age=0)
        server.stop()
        assert opened.classify("goal").class_ == "sport"
        server.start()
        on_live(live).learn("-", input='{"id": "s", "class": "games"}')
        assert opened.classify("goal").class_ == "games"

        Store(Services(redis=server.url, model=model)).drop()
        with pytest.raises(streambayes.Misconfigured, match="was dropped"):
            opened.classify("goal")
