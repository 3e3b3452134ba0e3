import json

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes import limits
from streambayes.errors import BadRecord
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Validator
from streambayes.learning.rules import Outcome
from streambayes.model.settings import Counting, Settings
from streambayes.records.batch import RecordBatch
from streambayes.records.decoding import Decoder
from streambayes.records.times import milliseconds
from streambayes.records.types import Article, Statement

RECORD = {
    "id": 7,
    "class": "法律",
    "text": "t",
    "tags": ["a", 1],
    "features": {"n": 2, "v": "x", "m": None},
    "other": [{}],
}


def sample(**fields):
    return json.dumps({"class": "a", "text": "word"} | fields).encode()


def learn(value, algorithm="multinomial"):
    model = LocalModel(Settings(Counting(algorithm=algorithm)))
    (outcome,) = model.learn(
        [Validator(model.settings.counting).validate(Decoder(Statement).parse(value), "id", 0)]
    )
    if isinstance(outcome, BadRecord):
        assert len(model.counts) == len(model.counts.classes) == 0
        raise outcome
    return outcome


@pytest.mark.parametrize(
    "value",
    [
        msgpack.packb(RECORD),
        b" \n" + json.dumps(RECORD).encode(),
        json.dumps(RECORD, ensure_ascii=False).encode("utf-8-sig"),
    ],
)
def test_every_encoding_gives_the_same_record(value):
    expected = Statement(
        id=7, class_="法律", text="t", tags=["a", 1], features={"n": 2.0, "v": "x", "m": None}
    )
    assert Decoder(Statement).parse(value) == expected


def test_an_article_ignores_the_fields_of_samples():
    assert Decoder(Article).parse(b'{"text": "t", "class": [], "weight": 0}') == Article(text="t")


BAD = {
    "empty": (b"", "malformed", "empty"),
    "list": (b"[]", "malformed", "must be a JSON object"),
    "broken": (b'{"text": ', "malformed", "not valid JSON"),
    "prose": (b"hello", "malformed", "not valid JSON"),
    "invalid UTF-8": (b'{"class": "a", "text": "\xff"}', "malformed", "UTF-8"),
    "invalid UTF-8 in MessagePack": (b"\x81\xa4text\xa1\xff", "malformed", "(?i)utf-8"),
    "surrogate": (sample(text="\ud800"), "malformed", "surrogate"),
    "NaN": (sample(weight=float("nan")), "malformed", "NaN"),
    "NaN in MessagePack": (
        msgpack.packb({"class": "a", "features": {"x": float("nan")}}),
        "invalid_field",
        "NaN",
    ),
    "list as class": (sample(**{"class": ["a"]}), "invalid_field", "`class`"),
    "no class": (b'{"id": 1, "text": "word"}', "no_class", "needs a `class`"),
    "blank class": (sample(**{"class": " "}), "no_class", "needs a `class`"),
    "weight 0": (sample(weight=0), "invalid_field", "`weight`"),
    "weight -1": (sample(weight=-1), "invalid_field", "`weight`"),
    "weight 1e300": (sample(weight=1e300), "invalid_field", "`weight`"),
    "negative count": (sample(features={"x": -1}), "invalid_field", "mixed"),
    "time": (sample(time="yesterday"), "invalid_field", "ISO 8601"),
    "seconds": (sample(time=1_800_000_000.5), "invalid_field", "epoch seconds"),
    "microseconds": (sample(time=1_800_000_000_000_000), "invalid_field", "milliseconds"),
    "no features": (sample(text="?!"), "no_features", "no features"),
    "unknown id": (b'{"id": 1, "class": "a"}', "unknown_id", "content"),
    "forget what": (b'{"forget": true}', "invalid_field", "`id`"),
    "large record": (sample(text="x" * limits.RECORD_BYTES), "too_large", "bytes"),
    "long id": (sample(id="x" * (limits.NAME_LENGTH + 1)), "too_large", "`id`"),
    "long number as id": (sample(id=10**limits.NAME_LENGTH), "too_large", "`id`"),
    "long tag": (sample(tags=["x" * (limits.NAME_LENGTH + 1)]), "too_large", "`tags"),
    "long number as tag": (sample(tags=[10**limits.NAME_LENGTH]), "too_large", "`tags`"),
    "long name": (sample(features={"x" * (limits.NAME_LENGTH + 1): 1}), "too_large", "`features`"),
    "long class": (sample(**{"class": "x" * (limits.CLASS_LENGTH + 1)}), "too_large", "`class`"),
    "long number as class": (sample(**{"class": 10**limits.CLASS_LENGTH}), "too_large", "`class`"),
    "many tags": (sample(tags=[1] * (limits.FEATURES + 1)), "too_large", "`tags`"),
    "many words": (
        sample(text=" ".join(map(str, range(limits.FEATURES + 1)))),
        "too_large",
        "distinct features",
    ),
    "heavy": (sample(weight=limits.WEIGHT, features={"x": limits.COUNT}), "too_large", "billion"),
    "nesting": (b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_large", "nested"),
}


@pytest.mark.parametrize(("value", "cause", "reason"), BAD.values(), ids=BAD)
def test_a_bad_sample_is_refused_with_its_cause(value, cause, reason):
    with pytest.raises(BadRecord, match=reason) as caught:
        learn(value)
    assert caught.value.cause == cause


def test_nesting_within_the_stated_limit_is_read():
    assert learn(sample()[:-1] + b', "x":' + b"[" * 500 + b"]" * 500 + b"}") == Outcome.LEARNED


def test_numbers_are_refused_until_the_algorithm_is_named():
    with pytest.raises(BadRecord, match="name the algorithm"):
        learn(sample(features={"x": 1}), algorithm=None)
    assert learn(sample(features={"x": 1}), algorithm="weighted") == Outcome.LEARNED


@pytest.mark.parametrize(
    "time",
    ["2026-01-01T08:00:00+08:00", "2026-01-01T00:00:00Z", "2026-01-01", 1767225600000, "1767225600000"],
)
def test_times_are_read_as_epoch_milliseconds(time):
    assert milliseconds(time) == 1767225600000


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)
records = st.dictionaries(
    st.sampled_from([*RECORD, "weight", "source", "time", "forget", "streambayes"]), values, max_size=2
)


@given(
    records,
    st.sampled_from([msgpack.packb, lambda record: json.dumps(record).encode()]),
    st.integers(0, 200),
    st.binary(max_size=2),
)
def test_any_bytes_are_learned_or_refused(fields, encode, at, noise):
    value = encode(RECORD | fields)
    try:
        assert learn(value[:at] + noise + value[at + len(noise) :]) in Outcome.__members__.values()
    except BadRecord as bad:
        assert bad.reason.encode()


@given(
    st.lists(st.sampled_from([sample(), msgpack.packb(RECORD), b" " + sample(), b"[]", b"{", b"", b"\x81"]))
)
def test_a_batch_decodes_as_its_records_do_one_by_one(values):
    decoder, records, reasons = Decoder(Statement), [], {}
    for at, value in enumerate(values):
        try:
            records.append(decoder.parse(value))
        except BadRecord as bad:
            reasons[at] = bad.reason
    batch = decoder.decode(RecordBatch.of(values))
    assert (batch.records, {at: bad.reason for at, bad in batch.rejects.items()}) == (records, reasons)
    assert list(batch.positions) == [at for at in range(len(values)) if at not in reasons]
