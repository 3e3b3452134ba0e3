"""The records that users send. Types and sizes are checked as they are decoded."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from streambayes import limits

Name = Annotated[str, Meta(max_length=limits.NAME_LENGTH)]
Id = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)] | int
ClassName = Annotated[str, Meta(max_length=limits.CLASS_LENGTH)] | int
Value = float | Name | bool | None


class Document(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The content that features are drawn from."""

    text: str | None = None
    tags: Annotated[list[Name | int], Meta(max_length=limits.FEATURES)] | None = None
    features: Annotated[dict[Name, Value], Meta(max_length=limits.FEATURES)] | None = None


class Article(Document, kw_only=True, omit_defaults=True, gc=False):
    """A document to classify."""

    id: Id | None = None
    explain: Any = None
    """`true` asks for the deciding features. Anything else is taken for a field of the user's own."""


class Selection(Struct, frozen=True, omit_defaults=True):
    """Selects what meets every kind of condition that is given, and any one of each kind."""

    ids: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    since: int | None = None
    until: int | None = None
    """The first time that is left out."""

    @property
    def by_time(self) -> bool:
        return (self.since, self.until) != (None, None)

    def selects(self, id_: str, source: str | None, class_: str | None, *times: int) -> bool:
        return (
            (not self.ids or id_ in self.ids)
            and (not self.sources or source in self.sources)
            and (not self.classes or class_ in self.classes)
            and any(
                (self.since is None or self.since <= t) and (self.until is None or t < self.until)
                for t in times
            )
        )


class Upkeep(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Addresses a statement to one model, since several can share a topic."""

    model: str
    merge: ClassName | None = None
    into: ClassName | None = None
    """The class that `merge` is read as from now on. None undoes the merge."""
    withdraws: Selection | None = None
    """Records that these earlier statements count as never made."""
    reverts: bool = False
    """The statement only carries such a withdrawal out, and says nothing of its own."""


class Statement(Document, kw_only=True, omit_defaults=True, gc=False):
    """A record on a samples topic: a sample, a new class for a stored one, a forget or a merge."""

    id: Id | None = None
    class_: ClassName | None = field(default=None, name="class")
    weight: Annotated[float, Meta(ge=0.001, le=limits.WEIGHT)] | None = None
    source: Name | None = None
    time: int | float | Name | None = None
    forget: bool | None = None
    upkeep: Upkeep | None = field(default=None, name="streambayes")
