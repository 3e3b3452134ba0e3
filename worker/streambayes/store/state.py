"""A model's bookkeeping. It is one hash, so one read gives a consistent view of it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from streambayes.errors import Misconfigured
from streambayes.model.metadata import FORMAT, FormerWindow, Metadata, Window
from streambayes.model.settings import ModelOverrides, Settings
from streambayes.offsets import Offsets, Partition


class Published(NamedTuple):
    """Names the refinement, which has a key of its own."""

    id: str
    time: int


class State(Metadata, frozen=True, kw_only=True):
    """Each value is a JSON text in the field of its name; a mapping's are in `NAME:KEY`."""

    format: int
    generation: str
    """Tells this model from others that have had its name."""
    fitted: list[str] = []
    """The attributes whose precision in `settings` follows from the samples, and changes with them."""
    dropped: bool = False
    imported: bool = False
    """It holds something that the topics cannot restore."""
    position: int = 0
    """The bytes ever added to the feed, and the id of its last entry."""
    revision: int = 0
    """Goes up with each commit that writes an entry."""
    epoch: int = 0
    """Goes up when the settings or the window change, which outdates every commit on its way."""
    erased: int = 0
    """The position of the last commit that took a sample out. The feed shows its words up to there."""
    samples: int = 0
    mass: int = 0
    """The sum of all (feature, class) counters."""
    refinement: Published | None = None
    former_windows: list[FormerWindow] = []
    """Oldest first. A refill goes through them again."""
    windows_ended: int = 0
    """How many of those have been applied to their end."""
    learned_until: dict[Partition, int] = {}
    """For a compacted topic, a time in epoch milliseconds. No tombstone from before it is still to be learned."""
    excused: dict[Partition, int] = {}
    """Before this offset, an operator has accepted that tombstones may be missing."""
    targets: dict[Partition, int] = {}
    """Until the cursors are here, the model is being filled and must not answer."""
    targeted: int = 0
    """When the targets were set, in epoch milliseconds. It tells a refilled model from one that was rolled back."""

    @property
    def stated(self) -> Settings:
        """The settings that the model was made with."""
        precisions = self.settings.counting.attribute_precision
        return _with(
            self.settings, {name: each for name, each in precisions.items() if name not in self.fitted}
        )

    def settings_for(self, overrides: ModelOverrides) -> Settings:
        """As `ModelOverrides.adopt`. A precision that was fitted is no difference."""
        return _with(overrides.adopt(self.stated), self.settings.counting.attribute_precision)

    @property
    def ending_window(self) -> FormerWindow | None:
        """The former window that is still in force, if one is."""
        return next(iter(self.former_windows[self.windows_ended :]), None)

    @property
    def window_in_force(self) -> Window:
        return ending.window if (ending := self.ending_window) else self.window

    @property
    def is_windowed(self) -> bool:
        """Whether the order of different ids matters."""
        return bool(self.window or self.ending_window)

    @property
    def caught_up(self) -> bool:
        return self.has_reached(self.targets)

    def has_reached(self, offsets: Offsets) -> bool:
        return all(self.cursors.get(partition, 0) >= offset for partition, offset in offsets.items())

    def can_replace(self, held: State | None) -> bool:
        """Never trade a model for an earlier state of itself, even before a learner has noticed the rollback."""
        if held is None or held.generation != self.generation or self.targeted > held.targeted:
            return self.caught_up
        return self.caught_up and self.has_reached(held.cursors)

    @classmethod
    def read(cls, fields: Mapping[bytes, bytes]) -> State:
        """Raises `Misconfigured` for a newer format, and `ValueError` if the fields make no sense."""
        try:
            if (found := msgspec.json.decode(fields[b"format"], type=int)) > FORMAT:
                raise Misconfigured(
                    f"the model is stored in format {found}, and this streambayes reads up to format {FORMAT}: "
                    "upgrade it"
                )
            return cls._of(fields)
        except (KeyError, TypeError, RecursionError, msgspec.DecodeError) as error:
            raise ValueError(f"not a model's state ({type(error).__name__})") from None

    @classmethod
    def _of(cls, fields: Mapping[bytes, bytes]) -> State:
        plain: dict[str, Any] = {}
        offsets: dict[str, dict[Partition, int]] = {name: {} for name in _BY_PARTITION}
        for field, text in fields.items():
            name, _, key = field.decode().partition(":")
            if name in offsets:
                topic, number = key.split(":")
                offsets[name][Partition(topic, int(number))] = msgspec.json.decode(text, type=int)
            elif key:
                plain.setdefault(name, {})[key] = msgspec.json.decode(text)
            else:
                plain[name] = msgspec.json.decode(text)
        return replace(msgspec.convert(plain, cls), **offsets)


def _with(settings: Settings, precisions: dict[str, float]) -> Settings:
    return replace(settings, counting=replace(settings.counting, attribute_precision=precisions))


_BY_PARTITION = ("cursors", "starts", "learned_until", "excused", "targets")
_SPREAD = (*_BY_PARTITION, "topic_ids")


def state_fields(**values: Any) -> dict[str, bytes]:
    """The hash fields for some of `State`'s attributes. Of cursors and their like, only the given keys are set."""
    fields: dict[str, bytes] = {}
    for name, value in values.items():
        items = {f"{name}:{key}": item for key, item in value.items()} if name in _SPREAD else {name: value}
        fields |= {field: msgspec.json.encode(item, order="deterministic") for field, item in items.items()}
    return fields
