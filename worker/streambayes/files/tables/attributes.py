"""Matches a table's columns to the attributes that a model, or an earlier table, has already."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property


class Attributes:
    """`known` gives the model's attributes, each with whether it is nominal. Only a table calls for it."""

    def __init__(self, known: Callable[[], dict[str, bool]] | None = None) -> None:
        self.are_a_models = known is not None
        self._ask = known or dict

    def known_names(self, columns: Iterable[str]) -> dict[str, str]:
        """The columns that are known in another letter case, each with that name. The rest become known."""
        names = dict.fromkeys(columns)
        free = {_folded(name): name for name in self._names if name not in names}
        found = {}
        for name in names:
            if name not in self._names and _folded(name) in free:
                found[name] = free.pop(_folded(name))
        self._names.update((name, None) for name in names if name not in found)
        return found

    def unknown(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._known]

    def is_nominal(self, name: str) -> bool | None:
        """None if the model does not know the attribute."""
        return self._known.get(name)

    @cached_property
    def _known(self) -> dict[str, bool]:
        return self._ask()

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self._known)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
