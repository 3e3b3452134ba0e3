"""From a model file to a model in memory, and back."""

from pathlib import Path

from streambayes.model.count_table import CounterBatch
from streambayes.model.file.format import Header, ModelReader, reading
from streambayes.model.model import Model
from streambayes.model.settings import ModelOverrides


def load_model(path: Path, given: ModelOverrides) -> tuple[Model, Header]:
    """A model that only answers. Its samples are read only if its algorithm scores from them."""
    with reading(path) as file:
        model = counted_model(Model, file, given)
        if model.algorithm.reads_samples:
            for page in file.entries():
                model.update(
                    CounterBatch(), samples={id_: e.body.sample() for id_, e in page.items() if e.body}
                )
        return model, file.header


def counted_model[AnyModel: Model](
    kind: type[AnyModel], file: ModelReader, given: ModelOverrides
) -> AnyModel:
    model = kind(given.adopt(file.header.settings))
    for page in file.counters():
        model.update(page)
    model.update(CounterBatch(), aliases=file.header.aliases)
    model.scale = file.header.scale or model.algorithm.initial_scale
    model.token = file.header.token
    return model
