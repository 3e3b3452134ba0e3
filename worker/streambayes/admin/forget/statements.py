"""The statements that forget and restore samples. Each names its model, and carries its own time."""

import html
from collections.abc import Iterable, Iterator, Mapping

from streambayes import limits
from streambayes.admin.forget.history import History, Reversal
from streambayes.admin.forget.selection import find, with_merged
from streambayes.admin.publisher import Publisher, carry_out
from streambayes.errors import StreambayesError
from streambayes.model.count_table import UNIT
from streambayes.model.samples import Entry
from streambayes.progress import Progress
from streambayes.records.times import now_ms
from streambayes.records.types import Selection, Statement, Upkeep
from streambayes.roles.inputs import Inputs
from streambayes.wording import counted


def forget_samples(
    publisher: Publisher,
    selection: Selection,
    inputs: Inputs[Statement] | None,
    dry_run: bool,
    progress: Progress,
) -> Reversal:
    """Withdraw the selected statements, by the history in `inputs`. Without those, remove the selected samples."""
    state, model = publisher.store.live_state(), publisher.services.model
    selection = with_merged(selection, state.aliases)
    found = find(publisher.store, selection, progress)
    if inputs is None:
        if not dry_run:
            _follow(publisher, found.values())
            carry_out(publisher, _forgets(model, selection, found, now_ms()), progress)
        return Reversal(found, {}, [])
    history = History(publisher, state, inputs, progress)
    reversal = history.without(selection, found)
    if unknown := reversal.unknown:
        raise StreambayesError(
            f"nothing was changed: the topics do not show what {counted(len(unknown), 'id')}, such as "
            f"{unknown[0]!r}, held before these statements, since {history.gap}. Add --remove to remove the "
            "selected samples and restore none"
        )
    if not dry_run:
        _follow(publisher, [*reversal.removed.values(), *(entry for entry, _ in reversal.restored.values())])
        # Room first. Sent together they have no order, and a full window would let other samples go.
        carry_out(publisher, _removals(model, reversal), progress)
        carry_out(publisher, _restorations(model, reversal), progress)
        # Last, so that a command that was killed finds the same statements when it is run again.
        carry_out(publisher, [Statement(upkeep=Upkeep(model=model, withdraws=selection))], progress)
    return reversal


def _follow(publisher: Publisher, entries: Iterable[Entry]) -> None:
    publisher.not_before(max((entry.time + 1 for entry in entries), default=0))


def _forgets(model: str, selection: Selection, found: Mapping[str, Entry], now: int) -> Iterator[Statement]:
    """A forget is dated just after the sample that it means. So it beats that sample on any partition, and loses
    to any later correction.

    Ids that are named outright are forgotten as of `now`, stored or not, which covers copies still on their way.
    """
    times = {id_: _just_after(entry) for id_, entry in found.items()}
    if selection == Selection(selection.ids):
        times = {id_: max(times.get(id_, now), now) for id_ in selection.ids}
    upkeep = Upkeep(model=model)
    return (Statement(id=id_, forget=True, time=time, upkeep=upkeep) for id_, time in times.items())


def _removals(model: str, reversal: Reversal) -> Iterator[Statement]:
    upkeep = Upkeep(model=model, reverts=True)
    for id_, entry in reversal.removed.items():
        yield Statement(id=id_, forget=True, time=_just_after(entry), upkeep=upkeep)


def _restorations(model: str, reversal: Reversal) -> Iterator[Statement]:
    """Dated as forgets are."""
    upkeep = Upkeep(model=model, reverts=True)
    for id_, (entry, earlier) in reversal.restored.items():
        assert earlier.body
        sample = earlier.body.sample()
        yield Statement(
            id=id_,
            class_=sample.spelling,
            text=sample.text and html.escape(sample.text, quote=False),  # its markup is removed already
            tags=sample.tags,
            features=sample.features,
            weight=sample.weight / UNIT,
            source=sample.source,
            time=_just_after(entry),
            upkeep=upkeep,
        )


def _just_after(entry: Entry) -> int:
    stated = entry.postdated if 0 < entry.postdated < limits.TIME - 1 else entry.time
    return min(stated + 1, limits.TIME - 1)
