import json

import numpy as np
import pytest

from streambayes.model.file.format import reading
from tests.admin.helpers import command, records_in, started, state
from tests.data import load
from tests.services.waiting import eventually


def scale_of_a_file(live, tmp_path, held):
    source, path = tmp_path / "samples.jsonl", tmp_path / f"{len(held)}.model"
    source.write_text("\n".join(map(json.dumps, held)))
    command(live, "learn", source, "--model-file", path)
    with reading(path) as file:
        return file.header.scale


@pytest.mark.long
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
