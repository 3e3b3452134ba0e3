import json

import numpy as np

from streambayes.model.file.format import reading
from tests.admin.helpers import command, records_in, samples, started, state, traffic
from tests.data import load
from tests.services.waiting import eventually


def scale_of_a_file(live, tmp_path, held):
    source, path = tmp_path / "samples.jsonl", tmp_path / f"{len(held)}.model"
    source.write_text("\n".join(map(json.dumps, held)))
    command(live, "learn", source, "--model-file", path)
    with reading(path) as file:
        return file.header.scale


def test_tags_alone_are_calibrated_after_a_backfill_sorted_by_class(live_on_apache, shared_data, tmp_path):
    live = live_on_apache
    train, test = (
        [
            {"id": r["id"], "class": r["class"], "tags": r["tags"]}
            for r in load(shared_data, "zh/toutiao", split)
            if r.get("tags")
        ]
        for split in ("train", "test")
    )
    started(live)
    live.learn(sorted(train, key=lambda sample: sample["class"]))
    scale = scale_of_a_file(live, tmp_path, train)
    eventually(lambda: state(live, "scale") == scale, 60)

    live.ask(test[0])
    asked = records_in(live, "results")
    live.send("articles", test)
    truth = {str(article["id"]): article["class"] for article in test}
    results = [r for r in live.results(asked + len(test)) if str(r["id"]) in truth and r["class"]]
    sure, right = np.array([(r["probability"], r["class"] == truth[str(r["id"])]) for r in results]).T
    error = np.abs(np.bincount(np.minimum(sure * 10, 9).astype(int), sure - right)).sum() / len(sure)
    print(f"calibration error {error:.4f} at scale {scale} over {len(sure):,} of {len(test):,} articles")
    assert error <= 0.04


def test_the_scale_follows_under_traffic_and_another_replica_takes_over(live, tmp_path):
    first = started(live, "--log-level", "debug", role="learner")
    with traffic(live) as held:
        eventually(lambda: state(live, "scale"), 60)
        second = started(live, "--log-level", "debug", role="learner")
        before = state(live, "scale")
        eventually(lambda: state(live, "scale") != before, 90)
    assert "calibrated" in first.log()
    assert "calibrated" not in second.log()

    first.stop()
    left = state(live, "scale")
    noise = samples("noise", len(held), text=lambda n: held[n // 3]["text"])
    live.learn(noise)
    scale = scale_of_a_file(live, tmp_path, held + noise)
    assert scale != left
    eventually(lambda: state(live, "scale") == scale, 60)
