import json
import random
from itertools import groupby, pairwise

import numpy as np
import pytest

from streambayes.model.settings import ALGORITHMS
from tests import reference
from tests.algorithms.building import CLASSES, draw_text, probabilities, settings_for, trained
from tests.services.workers import streambayes


def words_and_pairs(text):
    """Punctuation does not part two words. Text of an unspaced script does."""
    runs = [(kind, "".join(run)) for kind, run in groupby(reference.fold(text), reference.kind)]
    neighbours = pairwise(run for run in runs if run[0] != "separator")
    pairs = [f"{left} {right}" for (one, left), (other, right) in neighbours if one == other == "spaced"]
    return reference.words(text) + pairs


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_word_pairs_equal_the_same_words_and_pairs_given_as_tags(algorithm):
    rng, records = random.Random(3), []
    for class_ in CLASSES[:2] * 40:
        first, last = (draw_text(rng, class_)["text"] for _ in range(2))
        between = rng.choice([", ", ".\n", " 球 "])
        records.append({"class": class_, "text": f"The {first.upper()}{between}{last}"})
    tagged = [{"class": record["class"], "tags": words_and_pairs(record["text"])} for record in records]

    def answers(rows, word_pairs):
        return probabilities(trained(settings_for(algorithm, word_pairs=word_pairs), rows[:60]), rows[60:])

    np.testing.assert_allclose(answers(records, True), answers(tagged, False), rtol=1e-9)
    assert not np.allclose(answers(records, True), answers(records, False), atol=0)


def test_a_model_file_keeps_counting_word_pairs_without_being_told(tmp_path):
    model = tmp_path / "pairs.model"

    def learn(class_, text, *options):
        (path := tmp_path / f"{class_}.jsonl").write_text(json.dumps({"class": class_, "text": text}))
        return streambayes("learn", path, "--model-file", model, *options)

    assert learn("ordinary", "dog bites man", "--word-pairs").returncode == 0
    assert learn("unusual", "man bites dog").returncode == 0
    result = json.loads(streambayes("classify", "--model-file", model, "--text", "man bites").stdout)
    assert result["class"] == "unusual"
    refused = learn("other", "cat", "--no-word-pairs")
    assert refused.returncode != 0
    assert "--word-pairs is False, but the model was made with True" in refused.stderr
