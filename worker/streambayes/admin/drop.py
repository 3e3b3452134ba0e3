"""What Redis holds under a model's name, and removing it."""

from dataclasses import dataclass

from streambayes.errors import Loss
from streambayes.store.durability import replicated
from streambayes.store.leases import held
from streambayes.store.state import State
from streambayes.store.store import Store
from streambayes.wording import counted

TRANSFER = "transfer"
"""The lease of whoever drops or imports a model."""


@dataclass
class ExistingModel:
    """What Redis holds under a model's name."""

    state: State | None
    damaged: bool = False

    @classmethod
    def of(cls, store: Store) -> ExistingModel:
        try:
            state = store.state()
        except Loss:
            return cls(None, damaged=True)
        return cls(state, damaged=state is None and bool(store.counted_classes()))

    @property
    def samples(self) -> int:
        return self.state.samples if self.state and not self.state.dropped else 0

    def __str__(self) -> str:
        return "which is damaged" if self.damaged else f"which has {counted(self.samples, 'sample')}"


def drop_model(store: Store) -> None:
    """The marker keeps the cursors, so that an import under this name need not learn the old samples again."""
    with replicated(store), held(store, TRANSFER):
        state = ExistingModel.of(store).state
        store.drop(**({"cursors": state.cursors, "topic_ids": state.topic_ids} if state else {}))
