"""From a model file to a model in memory, and back."""

from itertools import batched
from pathlib import Path

from msgspec.structs import replace

from streambayes.files.model_file import Header, ModelReader, reading, writing
from streambayes.models.bookkeeping import Horizons
from streambayes.models.counts import Counters
from streambayes.models.model import Model
from streambayes.models.settings import Given
lazy from streambayes.models.local import LocalModel

_PAGE_ENTRIES = 2_000


def load_model(path: Path, given: Given) -> tuple[Model, Header]:
    """A model that only answers. Its samples are read only if its algorithm scores from them."""
    with reading(path) as file:
        model = _counted(Model, file, given)
        if model.algorithm.reads_samples:
            for page in file.entries():
                model.update(Counters(), samples={id_: e.body.sample() for id_, e in page.items() if e.body})
        return model, file.header


def load_local(path: Path, given: Given) -> tuple[LocalModel, Header]:
    """A model that can go on learning."""

    with reading(path) as file:
        model = _counted(LocalModel, file, given)
        model.horizons = Horizons(file.header.horizon, file.header.marker_horizon)
        for page in file.entries():
            model.restore(page)
        return model, file.header


def save_model(path: Path, model: LocalModel, header: Header | None = None) -> None:
    """`header` gives what the model does not know: its name, its window and an export's cursors."""
    with writing(path) as file:
        file.header(
            replace(
                header or Header(settings=model.settings, token=model.token),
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


def _counted[AnyModel: Model](kind: type[AnyModel], file: ModelReader, given: Given) -> AnyModel:
    model = kind(given.adopt(file.header.settings))
    for page in file.counters():
        model.update(page)
    model.update(Counters(), aliases=file.header.aliases)
    model.scale = file.header.scale or model.algorithm.initial_scale
    model.token = file.header.token
    return model
