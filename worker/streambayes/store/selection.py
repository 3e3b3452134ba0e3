"""Finding stored samples by id, source, class and time."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import batched

from streambayes import limits
from streambayes.errors import Misconfigured
from streambayes.models.classes import class_of, merged, spelling_of
from streambayes.models.paging import Progress
from streambayes.store.store import Store

_PAGE = 2_000


@dataclass(frozen=True)
class Selection:
    """A sample is selected if it meets every kind of condition that is given, and any one of each kind."""

    ids: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    """A class takes in those that were merged into it."""
    since: int | None = None
    until: int | None = None
    """The first time that is left out."""

    @property
    def by_id_alone(self) -> bool:
        return self == Selection(self.ids)

    def check(self) -> None:
        """Raises `Misconfigured` for a selection that cannot be meant."""
        if self == Selection():
            raise Misconfigured(
                "say which samples, with --id, --source, --class, --since or --until; `drop` removes a whole model"
            )
        for id_ in self.ids:
            if not 0 < len(id_) <= limits.NAME_LENGTH or id_.encode(errors="ignore").decode() != id_:
                raise Misconfigured(f"an id is text of 1 to {limits.NAME_LENGTH:,} characters, in UTF-8")
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise Misconfigured("--since must be before --until")


@dataclass
class Found:
    times: dict[str, int] = field(default_factory=dict)
    """Id → the time of its sample."""
    classes: Counter[str] = field(default_factory=Counter)
    replaced: int = 0
    """How many of them took the place of a different sample."""


def find(store: Store, selection: Selection, progress: Progress) -> Found:
    """Sees every sample that is stored throughout. Does not pause learning."""
    state = store.live_state()
    targets, sources = merged(state.aliases), set(selection.sources)
    classes = {class_of(spelling_of(name)) for name in selection.classes}
    found, looked = Found(), 0
    for page in map(store.entries, batched(selection.ids, _PAGE)) if selection.ids else store.scan_entries():
        for id_, entry in page.items():
            if not entry.body or id_ in found.times or not _is_within(entry.time, selection):
                continue
            sample = entry.body.sample()
            class_ = class_of(sample.spelling)
            read_as = class_of(targets.get(class_, class_))
            if (not sources or sample.source in sources) and (not classes or classes & {class_, read_as}):
                found.times[id_] = entry.time
                found.classes[read_as] += 1
                found.replaced += entry.replaced
        looked += len(page)
        progress(looked, max(looked, len(selection.ids) or state.samples))
    return found


def _is_within(time: int, selection: Selection) -> bool:
    since, until = selection.since, selection.until
    return (since is None or since <= time) and (until is None or time < until)
