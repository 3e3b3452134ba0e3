"""From a model file to a model that can go on learning, and back."""

from itertools import batched
from pathlib import Path

from msgspec.structs import replace

from streambayes.model.file.format import Header, reading, writing
from streambayes.model.file.loading import counted_model
from streambayes.model.settings import ModelOverrides
lazy from streambayes.learning.local_model import LocalModel

_PAGE_ENTRIES = 2_000


def load_local(path: Path, given: ModelOverrides) -> tuple[LocalModel, Header]:
    """A model that can go on learning."""

    with reading(path) as file:
        model = counted_model(LocalModel, file, given)
        model.horizons = file.header.horizons
        for page in file.entries():
            model.restore(page)
        return model, file.header


def save_model(path: Path, model: LocalModel, header: Header | None = None) -> None:
    """`header` gives what the model does not know: its name, its window and an export's cursors."""
    with writing(path) as file:
        file.header(
            replace(
                header or Header(),
                settings=model.settings,
                token=model.token,
                aliases=dict(model.aliases),
                scale=model.scale,
                horizon=model.horizons.samples,
                marker_horizon=model.horizons.markers,
            )
        )
        file.counters(model.counts.totals())
        for page in batched(model.entries.items(), _PAGE_ENTRIES):
            file.entries(dict(page))
