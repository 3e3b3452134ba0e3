"""Finding stored samples by id, source, class and time."""

from collections.abc import Iterable, Iterator
from itertools import batched

from msgspec.structs import replace

from streambayes import limits
from streambayes.errors import Misconfigured
from streambayes.model.classes import Aliases, class_of, merged, spelling_of
from streambayes.model.samples import Entry
from streambayes.progress import Progress
from streambayes.records.types import Selection
from streambayes.store.store import Store

_PAGE = 2_000


def check(selection: Selection) -> None:
    """Raises `Misconfigured` for a selection that cannot be meant."""
    if selection == Selection():
        raise Misconfigured(
            "say which samples, with --id, --source, --class, --since or --until; `drop` removes a whole model"
        )
    for id_ in selection.ids:
        if not 0 < len(id_) <= limits.NAME_LENGTH or id_.encode(errors="ignore").decode() != id_:
            raise Misconfigured(f"an id is text of 1 to {limits.NAME_LENGTH:,} characters, in UTF-8")
    if selection.since is not None and selection.until is not None and selection.since >= selection.until:
        raise Misconfigured("--since must be before --until")


def with_merged(selection: Selection, aliases: Aliases) -> Selection:
    """A class takes in those that were merged into it."""
    named = {class_of(spelling_of(name)) for name in selection.classes}
    taken_in = {class_ for class_, target in merged(aliases).items() if class_of(target) in named}
    return replace(selection, classes=frozenset(named | taken_in))


def find(store: Store, selection: Selection, progress: Progress) -> dict[str, Entry]:
    """Sees every sample that is stored throughout. Does not pause learning."""
    found: dict[str, Entry] = {}
    looked, total = 0, len(selection.ids) or store.live_state().samples
    for page in entries_of(store, selection.ids) if selection.ids else store.scan_entries():
        for id_, entry in page.items():
            if entry.body:
                sample, times = entry.body.sample(), (entry.time, entry.postdated or entry.time)
                if selection.selects(id_, sample.source, class_of(sample.spelling), *times):
                    found[id_] = entry
        looked += len(page)
        progress(looked, max(looked, total))
    return found


def entries_of(store: Store, ids: Iterable[str]) -> Iterator[dict[str, Entry]]:
    return map(store.entries, batched(ids, _PAGE))
