"""A live model gives a narrow column the precision that a file of the same samples gets."""

import json
import random

import pytest

from streambayes.model.file.format import reading
from tests.faults.harness.helpers import state
from tests.services.waiting import eventually
from tests.services.workers import streambayes


def rows(prefix, count, scale):
    choose = random.Random(prefix)
    return [
        {
            "id": f"{prefix}{number}",
            "class": "ab"[number % 2],
            "features": {
                "narrow": scale * (number % 2 + choose.random()),
                "constant": 0.5,
                "stated": choose.random(),
                "wide": 50 * choose.random(),
            },
        }
        for number in range(count)
    ]


def counters_of_a_file(samples, options, folder):
    source, path = folder / "rows.jsonl", folder / f"{len(samples)}.model"
    source.write_text("\n".join(map(json.dumps, samples)))
    done = streambayes("learn", source, "--model-file", path, *options)
    assert done.returncode == 0, done.stderr
    counters = {}
    with reading(path) as file:
        for page in file.counters():
            for class_, (names, values) in page.features.items():
                counters.setdefault(class_, {}).update(zip(names, map(int, values), strict=True))
    return counters


@pytest.mark.parametrize("algorithm", ["mixed", pytest.param("binned", marks=pytest.mark.long)])
def test_a_live_model_follows_the_precision_of_a_file(live, tmp_path, algorithm):
    options = "--algorithm", algorithm, "--attribute-precision", "stated=0.5"
    worker = live.start("both", *options).wait_ready()
    samples = rows("first", 60, 1e-4)
    live.learn(samples)
    expected = counters_of_a_file(samples, options, tmp_path)
    eventually(lambda: live.counters()[1] == expected, 90)
    assert state(live, "fitted") == ["narrow"]
    assert live.ask({"features": {"narrow": 1.5e-4}})["probabilities"]["b"] > 0.8

    live.redis.flushall()
    eventually(lambda: live.counters()[1] == expected, 90)

    samples += rows("wider", 20, 10)
    live.learn(samples)
    expected = counters_of_a_file(samples, options, tmp_path)
    eventually(lambda: live.counters()[1] == expected, 90)
    assert state(live, "fitted") == []

    epoch = state(live, "epoch")
    live.learn(rows("more", 10, 10))
    assert live.run("verify").returncode == 0
    assert state(live, "epoch") == epoch  # the constant column is no reason to go on
    worker.wait_ready()
