"""A commit that was drafted on a guess must be the one that Redis's real content calls for."""

import pytest

from streambayes import limits
from streambayes.errors import BadRecord, Cause
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Forget, Learn, Merge
from streambayes.learning.rules import Outcome
from streambayes.model.samples import Sample
from streambayes.model.settings import Counting, Settings
from streambayes.roles.learner.drafting import Drafter
from streambayes.settings import Services, WorkerSettings
from streambayes.store.state import state_fields
from streambayes.store.store import Store

COUNTING = Counting(algorithm="multinomial")


def learn(id_, class_="sport"):
    return Learn(id_, 5, Sample(text="goal", spelling=class_, weight=1000))


class Learner:
    def __init__(self, store):
        self.store, self.drafter, self.state = store, Drafter(store), store.state()

    def learn(self, *operations, meanwhile=lambda: None):
        """Each claim's outcome, and whether the guess was used."""
        prepared = PreparedBatch(operations, COUNTING)
        guess = self.drafter.guess(prepared, {}, self.state)
        meanwhile()
        draft = self.drafter.settle(prepared, {}, self.store.state(), guess)
        self.store.send(draft.commit)
        return [
            each.cause if isinstance(each, BadRecord) else each for each in draft.outcomes
        ], draft is guess


@pytest.fixture
def learner(redis_url, model):
    """One whose last batches were all new, on a model that has room for one more class."""
    store = Store(Services(redis=redis_url, model=model), WorkerSettings(max_classes=2))
    store.create(settings=Settings(COUNTING))
    learner = Learner(store)
    assert [learner.learn(learn(id_))[1] for id_ in "abcd"] == [False, False, False, True]
    return learner


@pytest.mark.parametrize(
    ("theirs", "ours", "outcome"),
    [
        (learn("x"), learn("x"), Outcome.REPEATED),
        (Forget("x", 6), learn("x"), Outcome.STALE),
        (learn("y", "law"), learn("x", "art"), Cause.MODEL_LIMIT),
        (Merge("sport", 9, "games"), Merge("sport", 8, "play"), Outcome.STALE),
    ],
)
def test_a_guess_is_dropped_if_another_learner_comes_between(learner, theirs, ours, outcome):
    other = Learner(learner.store)
    assert learner.learn(ours, meanwhile=lambda: other.learn(theirs)) == ([outcome], False)


@pytest.mark.parametrize(
    ("amend", "outcome"),
    [({"horizon": (5, "y")}, Outcome.STALE), ({"mass": limits.MODEL_MASS}, Cause.MODEL_LIMIT)],
)
def test_a_guess_is_dropped_if_the_window_has_moved_or_the_counters_are_full(learner, amend, outcome):
    with learner.store.redis() as client:
        client.hset(learner.store.keys.state, mapping=state_fields(**amend))
    assert learner.learn(learn("x")) == ([outcome], False)


def test_a_merge_is_not_drafted_against_a_state_from_before_the_last_one(learner):
    learner.learn(Merge("sport", 1, "games"))
    learner.learn(learn("e"))
    learner.learn(learn("f"))
    assert learner.learn(Merge("law", 2, "courts"))[0] == [Outcome.MERGED]
    assert learner.store.state().aliases.keys() == {"sport", "law"}
