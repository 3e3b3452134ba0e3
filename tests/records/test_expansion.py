import json

import pytest

from streambayes import Classifier, limits
from streambayes.errors import BadRecord
from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import Decoder
from streambayes.records.mapping import FieldMapping
from streambayes.records.types import Article, Statement

LIGATURE = "\ufdfa"
MOST = limits.DECOMPOSED_LENGTH // 18
TOO_LONG = {
    "text": {"text": LIGATURE * (MOST + 1)},
    "tags": {"tags": [LIGATURE * 1_000] * 234},
    "both": {"text": LIGATURE * (MOST // 2), "tags": [LIGATURE * 1_000] * 118},
    "entities": {"text": "&#65018;" * (MOST + 1)},
}


@pytest.mark.parametrize("kind", [Article, Statement])
@pytest.mark.parametrize(
    "mapping", [None, FieldMapping({}, "`true`", only_mapped=True)], ids=["own", "mapped"]
)
@pytest.mark.parametrize("content", TOO_LONG.values(), ids=TOO_LONG)
def test_what_would_expand_past_the_limit_is_rejected_and_spoils_no_other(kind, mapping, content):
    records = [{"text": LIGATURE * MOST}, content, {"text": "é" * 2_000_000}]
    values = RecordBatch.of(json.dumps(record, ensure_ascii=False).encode() for record in records)
    batch = Decoder(kind, mapping).decode(values)
    assert (batch.positions, batch.rejects[1].cause) == ([0, 2], "too_large")


def test_the_python_api_refuses_it_too():
    with pytest.raises(BadRecord, match="4,194,304 characters"):
        Classifier().learn([{"class": "a", **TOO_LONG["text"]}])


def test_a_long_run_of_combining_marks_is_one_word_in_any_order():
    """An insertion sort of the marks would take hours."""
    model, marks = Classifier(), 300_000
    model.learn([{"class": "a", "text": "a" + "\u0301\u0316" * marks}, {"class": "b", "text": "b"}])
    assert model.classify("a" + "\u0316\u0301" * marks).class_ == "a"
