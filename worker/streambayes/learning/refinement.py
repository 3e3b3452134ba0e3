"""Fitting a refinement on a model's samples, wherever they are kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from streambayes.model.classes import Aliases, merged
from streambayes.model.refinement import Refinement
from streambayes.model.samples import Entry
from streambayes.model.settings import Settings
lazy from streambayes.algorithms.weighted import sample_selection as selection
lazy from streambayes.algorithms.weighted.fitting import fit
lazy from streambayes.algorithms.weighted.training_set import candidate


def is_refined(settings: Settings) -> bool:
    return settings.counting.name == "weighted"


def fit_refinement(
    pages: Callable[[], Iterable[Mapping[str, Entry]]],
    settings: Settings,
    aliases: Aliases,
    go_on: Callable[[], object] = lambda: None,
) -> Refinement | None:
    """None if the algorithm has none, or there are too few classes. `pages` reads all entries, each time anew.

    It holds no more samples than a fit takes. Calls `go_on` several times a second, which may raise to end it.
    """

    def samples() -> Iterator[tuple[str, Entry]]:
        for page in pages():
            yield from ((id_, entry) for id_, entry in page.items() if entry.body)
            go_on()

    if not is_refined(settings):
        return None
    entries, size = {}, 0
    for id_, entry in samples():
        entries[id_] = entry
        size += len(entry.body.packed) if entry.body else 0
        if len(entries) > selection.SAMPLES or size > selection.BYTES:
            entries.clear()
            targets = merged(aliases)
            chosen = set(selection.chosen(candidate(*sample, targets) for sample in samples()))
            entries = {id_: entry for id_, entry in samples() if id_ in chosen}
            break
    return fit(entries, settings, aliases, go_on) if entries else None
