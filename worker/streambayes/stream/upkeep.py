"""The statements that forget samples and merge classes. Each names its model, and carries its own time."""

import difflib
import html
from collections.abc import Iterable, Iterator, Mapping, Sequence

from streambayes import limits
from streambayes.errors import Misconfigured, Outage, StreambayesError
from streambayes.features.records import Selection, Statement, Upkeep
from streambayes.models.bookkeeping import now_ms
from streambayes.models.classes import Alias, Aliases, class_of, roster, spelling_of
from streambayes.models.counts import UNIT
from streambayes.models.paging import Progress
from streambayes.models.samples import Entry
from streambayes.store.selection import find, with_merged
from streambayes.store.state import State
from streambayes.stream.history import History, Reversal
from streambayes.stream.inputs import Inputs
from streambayes.stream.publisher import Publisher
from streambayes.wording import counted


def settled(publisher: Publisher, ignore_backlog: bool, progress: Progress) -> State:
    """The model's state, once it has taken in what its topics hold now."""
    state = publisher.store.live_state()
    if ignore_backlog:
        return state
    try:
        return publisher.wait_for_backlog(progress)
    except Outage as outage:
        if len(state.topic_ids) > 1:
            raise Outage(f"{outage} If a topic is no longer read, add --ignore-backlog.") from None
        raise


def carry_out(publisher: Publisher, statements: Iterable[Statement], progress: Progress) -> None:
    """Publish statements, and block until the model has taken them in. Raises if it refused any."""
    for statement in statements:
        publisher.send(statement)
    publisher.wait(progress)
    if rejected := list(publisher.rejected()):
        raise StreambayesError(
            f"the learners rejected {len(rejected):,} of {publisher.sent:,} statements: {rejected[0].reason}"
        )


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


class Merger:
    """A merge of classes into one, or with no `into` its undoing. Raises `Misconfigured` for an impossible name."""

    def __init__(self, names: Sequence[str], into: str | None) -> None:
        self._names = {class_of(spelling): spelling for spelling in map(_checked, names)}
        self._into = None if into is None else _checked(into)

    def statements(self, model: str, aliases: Aliases, now: int) -> list[Statement]:
        """Merges take effect in order of time, so these come after all others, whatever the clocks say."""
        time = _next_time(aliases, now)
        return [
            Statement(time=time, upkeep=Upkeep(model=model, merge=name, into=self._into))
            for name in self._names
        ]

    def classes_after(self, spellings: Mapping[str, int], aliases: Aliases) -> dict[str, int]:
        """Class → its number of samples."""
        alias = Alias(_next_time(aliases, 0), self._into)
        after = roster(spellings, {**aliases, **dict.fromkeys(self._names, alias)})
        return dict(zip(after.spellings, after.samples, strict=True))

    def check(self, spellings: Mapping[str, int], aliases: Aliases) -> None:
        """Raises `Misconfigured` for what is likely a mistake."""
        before = roster(spellings, aliases)
        known = aliases.keys() if self._into is None else {*before.classes, *before.column_of, *aliases}
        for class_, spelling in self._names.items():
            if class_ in known:
                continue
            if self._into is None:
                merged = ", ".join(repr(name) for name, alias in aliases.items() if alias.into) or "none"
                raise Misconfigured(
                    f"class {spelling!r} was not merged into another. Those that were: {merged}"
                )
            close = "".join(
                f" Did you mean {name!r}?" for name in difflib.get_close_matches(class_, known, 1)
            )
            raise Misconfigured(
                f"the model has no class {spelling!r}.{close} Add --force to merge it ahead of its samples"
            )
        if len(self.classes_after(spellings, aliases)) < 2 <= len(before.classes):
            raise Misconfigured(
                "that would leave one class, and classifiers would stop answering. Add --force to do it anyway"
            )


def _next_time(aliases: Aliases, now: int) -> int:
    return min(max([now, *(alias.time + 1 for alias in aliases.values())]), limits.TIME - 1)


def _checked(name: str) -> str:
    if not 0 < len(spelling := spelling_of(name)) <= limits.CLASS_LENGTH:
        raise Misconfigured(f"a class's name has 1 to {limits.CLASS_LENGTH} characters")
    return spelling
