"""Which rejected articles were sent back. Samples need no such list: the model knows what it holds."""

from collections.abc import Collection
from itertools import batched

from streambayes.store.store import Store

_PAGE = 5_000


class Replayed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.replayed

    def all(self) -> set[str]:
        with self._store.redis() as client:
            return {origin.decode() for origin in client.smembers(self._key)}

    def add(self, origins: Collection[str]) -> None:
        self._change("SADD", list(origins))

    def remove(self, origins: Collection[str]) -> None:
        self._change("SREM", list(origins))

    def _change(self, command: str, origins: list[str]) -> None:
        with self._store.redis() as client:
            for page in batched(origins, _PAGE):
                client.execute_command(command, self._key, *page)
