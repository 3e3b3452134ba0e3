"""From format 1 to the present one, in ordinary commits. Each is safe to repeat, and the last sets the format."""

from collections.abc import Callable
from contextlib import suppress

from streambayes.errors import Conflict
from streambayes.learning.change import Change
from streambayes.model.file.future_times import Redating
from streambayes.model.metadata import FORMAT
from streambayes.records.times import now_ms
from streambayes.store.state import State
from streambayes.store.store import Store

_PAGE = 500


def migrate(store: Store, go_on: Callable[[], object] = lambda: None) -> None:
    """Classifiers go on answering meanwhile. Calls `go_on` between commits."""
    while (state := store.state()) and not state.dropped and state.format < FORMAT:
        with suppress(Conflict):
            _step(store, state)
        go_on()


def _step(store: Store, state: State) -> None:
    # What waits in Kafka must outrank these entries, so they get the latest time that is known to be past.
    now, keys = now_ms(), (store.keys.times, store.keys.markers)
    with store.redis() as client:
        newest = [client.zrange(key, now, "-inf", True, True, byscore=True, offset=0, num=1) for key in keys]
    redating = Redating(now, max([state.targeted, *(int(top[0][1]) for top in newest if top)]), state.horizon)
    ids = [id_ for key in keys for time, id_ in store.places(key, -_PAGE, -1) if time > redating.future]
    if ids:
        stored = store.entries(ids)
        entries = {id_: redating.entry(entry) for id_, entry in stored.items()}
        store.commit(state, Change(entries=entries, assumed=stored))
    else:
        amend = redating.amendments(state.aliases)
        store.commit(
            state, Change(aliases=amend.pop("aliases")), format=FORMAT, erased=state.position, **amend
        )
