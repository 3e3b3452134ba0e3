"""Where a classifier gets its model: a mirror of Redis, or a model that never changes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from streambayes.model.model import Model


class ModelSource(Protocol):
    @property
    def waiting_for(self) -> str | None:
        """Why there is nothing to answer from."""

    @property
    def loaded(self) -> bool: ...

    def model(self) -> AbstractContextManager[Model | None]:
        """The model, which does not change inside the block. None while it cannot answer."""


class Frozen:
    """Raises `StreambayesError` on creation if the model cannot answer, since it never will."""

    loaded = True

    def __init__(self, model: Model) -> None:
        model.scorer()
        self._model = model
        self.waiting_for: str | None = None

    @contextmanager
    def model(self) -> Iterator[Model]:
        yield self._model
