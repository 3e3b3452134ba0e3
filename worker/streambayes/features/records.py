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


class Upkeep(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Addresses a statement to one model, since several can share a topic."""

    model: str
    merge: ClassName | None = None
    into: ClassName | None = None
    """The class that `merge` is read as from now on. None undoes the merge."""


class Statement(Document, kw_only=True, omit_defaults=True, gc=False):
    """A record on a samples topic: a sample, a new class for a stored one, a forget or a merge."""

    id: Id | None = None
    class_: ClassName | None = field(default=None, name="class")
    weight: Annotated[float, Meta(ge=0.001, le=limits.WEIGHT)] | None = None
    source: Name | None = None
    time: int | float | Name | None = None
    forget: bool | None = None
    upkeep: Upkeep | None = field(default=None, name="streambayes")
