"""Under a window, where the batches are cut makes no difference."""

import uuid

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Validator
from streambayes.model.metadata import Window
from streambayes.model.settings import Counting, Settings
from streambayes.records.times import now_ms
from streambayes.records.types import Statement
from streambayes.roles.learner.drafting import Drafter
from streambayes.settings import Services
from streambayes.store.store import Store
from streambayes.store.window import Trimmer
from tests.admin.helpers import holds
from tests.live import Live
from tests.roles.learner.plain_model import PlainModel

HOUR = 3_600_000
COUNTING = Counting(algorithm="multinomial")
CONTENTS = [{"class": "a", "text": "x"}, {"class": "b", "text": "y"}, {"class": "c"}, {"forget": True}]
HOURS = [None, None, -4, -3, -2, -1, 5]
STEPS = st.tuples(st.sampled_from("abcdef"), st.sampled_from(CONTENTS), st.sampled_from(HOURS))
WINDOWS = st.tuples(st.none() | st.integers(1, 4), st.sampled_from([None, 5 * HOUR // 2]))
BATCHES = st.lists(st.lists(STEPS, min_size=1, max_size=25), min_size=1, max_size=3)


@settings(max_examples=60)
@given(st.lists(st.tuples(WINDOWS, BATCHES), min_size=1, max_size=3))
def test_any_batches_leave_what_single_statements_leave_in_the_reference(redis_url, stretches):
    live = Live("", redis_url, f"test-{uuid.uuid4().hex}")
    store, model = Store(Services(redis=redis_url, model=live.model)), PlainModel()
    store.create(settings=Settings(COUNTING))
    drafter, trimmer = Drafter(store), Trimmer(store)
    made = start = now_ms() - 1_000
    for window, batches in stretches:
        trimmer.apply(Window(*window))
        model.window(*window, made)
        for batch in batches:
            operations = []
            for id_, content, hours in batch:
                made += 1
                statement = {"id": id_, **content, **({"time": start + hours * HOUR} if hours else {})}
                statement |= {"text": f"{id_} {content['text']}"} if "text" in content else {}
                model.hear(statement, made)
                operations.append(
                    Validator(COUNTING).validate(msgspec.convert(statement, Statement), "", made, made=made)
                )
            store.send(
                drafter.settle(PreparedBatch(operations, COUNTING), {}, store.live_state(), None).commit
            )
            while trimmer.step(store.live_state(), made, ending=False)[0]:
                pass
            holds(live, model.samples(), "multinomial")
