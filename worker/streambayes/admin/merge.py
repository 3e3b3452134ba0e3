"""The statements that merge classes. Each names its model, and carries its own time."""

import difflib
from collections.abc import Mapping, Sequence

from streambayes import limits
from streambayes.errors import Misconfigured
from streambayes.model.classes import Alias, Aliases, class_index, class_of, spelling_of
from streambayes.records.types import Statement, Upkeep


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
        after = class_index(spellings, {**aliases, **dict.fromkeys(self._names, alias)})
        return dict(zip(after.spellings, after.samples, strict=True))

    def check(self, spellings: Mapping[str, int], aliases: Aliases) -> None:
        """Raises `Misconfigured` for what is likely a mistake."""
        before = class_index(spellings, aliases)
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
