"""From a model file to a model in memory, and back."""

from pathlib import Path

from streambayes.model.count_table import Counters
from streambayes.model.file.format import Header, ModelReader, reading
from streambayes.model.model import Model
from streambayes.model.settings import Given


def load_model(path: Path, given: Given) -> tuple[Model, Header]:
    """A model that only answers. Its samples are read only if its algorithm scores from them."""
    with reading(path) as file:
        model = _counted(Model, file, given)
        if model.algorithm.reads_samples:
            for page in file.entries():
                model.update(Counters(), samples={id_: e.body.sample() for id_, e in page.items() if e.body})
        return model, file.header


def _counted[AnyModel: Model](kind: type[AnyModel], file: ModelReader, given: Given) -> AnyModel:
    model = kind(given.adopt(file.header.settings))
    for page in file.counters():
        model.update(page)
    model.update(Counters(), aliases=file.header.aliases)
    model.scale = file.header.scale or model.algorithm.initial_scale
    model.token = file.header.token
    return model
