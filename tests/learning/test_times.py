"""A statement does not outrank those that are really made after it."""

import msgspec
import pytest

from streambayes import Classifier
from streambayes.errors import BadRecord
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Forget, Validator
from streambayes.model.settings import Settings
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.learner.decoding import made_at

HOUR = 3_600_000
SAMPLE = {"id": "x", "class": "spam", "text": "goal"}


@pytest.mark.parametrize("time", ["2072-01-01", "9999-12-31T23:59:59.9996Z"])
def test_a_sample_from_the_future_can_be_corrected_and_forgotten_and_its_copies_undo_neither(time):
    model, future = Classifier(), SAMPLE | {"time": time}
    said = [future, future, {"id": "x", "class": "ham"}, future, {"id": "x", "forget": True}, future]
    outcomes = [next(iter(model.learn([statement]))) for statement in said]
    assert outcomes == ["learned", "repeated", "corrected", "stale", "forgotten", "stale"]


def test_a_time_in_the_wrong_zone_does_not_undo_a_correction_once_that_time_has_come():
    model, operations = LocalModel(Settings()), Validator(Settings().counting)
    early = SAMPLE | {"time": 9 * HOUR}
    said = [(early, HOUR), ({"id": "x", "class": "ham"}, 2 * HOUR), (early, 24 * HOUR)]
    made = [operations.validate(msgspec.convert(fields, Statement), "", at, made=at) for fields, at in said]
    assert model.learn(made) == ["learned", "corrected", "stale"]


def test_a_kafka_timestamp_far_ahead_is_refused_unless_the_record_has_a_sound_time():
    ahead = now_ms() + 2 * HOUR
    for time in None, ahead:
        with pytest.raises(BadRecord, match="is in the future"):
            made_at(ahead, time)
    assert max(made_at(ahead, "2026-01-01"), made_at(ahead - HOUR - 5_000, None)) <= now_ms()


def test_a_tombstone_after_a_forget_keeps_out_a_sample_from_between_them():
    model, operations = LocalModel(Settings()), Validator(Settings().counting)
    between = operations.validate(msgspec.convert(SAMPLE, Statement), "", 20, key=b"x")
    assert model.learn([Forget("x", 10), Forget("x", 30, tombstone=True), between])[-1] == "stale"
