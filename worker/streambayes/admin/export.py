"""From a model in Redis to a model file."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from streambayes.errors import Outage
from streambayes.learning.refinement import fit_refinement
from streambayes.model.file.format import Header, ModelWriter, writing
from streambayes.model.metadata import random_id
from streambayes.model.refinement import Refinement
from streambayes.model.settings import ModelOverrides
from streambayes.progress import Progress
from streambayes.store.feed import BrokenFeed
from streambayes.store.leases import paused
from streambayes.store.model_copy import ModelCopy, load_copy
from streambayes.store.state import State
from streambayes.store.store import Store


def exportable(store: Store) -> State:
    """Raises unless the model is whole: half a model must not take the place of a good export."""
    state = store.live_state()
    if not state.caught_up:
        raise Outage(
            f"model {store.name!r} is still being filled from Kafka; try again once the learners have caught up"
        )
    store.check_whole(state)
    return state


def export_model(store: Store, path: Path, progress: Progress) -> State:
    """Write the model as of one moment, and give its state then. Learning pauses while the samples are read."""
    state = exportable(store)
    try:
        with writing(path) as file:
            # The learners' may be a moment old, and a file would keep it for good.
            refinement = fit_refinement(store.scan_entries, state.settings, state.aliases)
            copy = load_copy(store, ModelOverrides())
            with paused(store) as (_, renew):
                state = exportable(store)
                copy.catch_up()
                file.header(_header(store, state, copy, refinement))
                file.counters(copy.model.counts.totals())
                _copy_entries(store, state, file, progress, renew)
    except BrokenFeed as broken:
        raise Outage(f"the model changed beyond following while it was read ({broken}); try again") from None
    return state


def _header(store: Store, state: State, copy: ModelCopy, refinement: Refinement | None) -> Header:
    """The copy may be ahead of `state` by a merge, which does no harm when it is learned again."""
    model = copy.model
    token = model.token if refinement == model.refinement else random_id()
    header = Header(**state.shared(), name=store.name, refinement=refinement)
    return replace(
        header, token=token, aliases=dict(model.aliases), scale=refinement.scale if refinement else None
    )


def _copy_entries(
    store: Store,
    state: State,
    file: ModelWriter,
    progress: Progress,
    renew: Callable[[], None],
) -> None:
    done = 0
    for page in store.scan_entries():
        renew()
        file.entries(page)
        done += sum(1 for entry in page.values() if entry.body)
        progress(min(done, state.samples), state.samples)
