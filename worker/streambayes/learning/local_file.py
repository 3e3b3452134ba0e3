"""From a model file to a model in memory, and back."""

from itertools import batched
from pathlib import Path

import xxhash
from msgspec.structs import replace

from streambayes.learning.refinement import fit_refinement, is_refined
from streambayes.model.count_table import CounterBatch
from streambayes.model.file.format import Header, ModelReader, reading, writing
from streambayes.model.model import Model
from streambayes.model.settings import ModelOverrides, Scoring
lazy from streambayes.learning.local_model import LocalModel

_PAGE_ENTRIES = 2_000


def load_local(path: Path, overrides: ModelOverrides) -> tuple[LocalModel, Header]:
    """A model that can go on learning."""

    with reading(path) as file:
        model = _counted(LocalModel, file, overrides)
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
                refinement=model.refinement,
                horizon=model.horizons.samples,
                marker_horizon=model.horizons.markers,
            )
        )
        file.counters(model.counts.totals())
        for page in batched(model.entries.items(), _PAGE_ENTRIES):
            file.entries(dict(page))


def load_model(path: Path, overrides: ModelOverrides) -> tuple[Model, Header]:
    """A model that only answers. Its samples are read only if its algorithm scores from them."""
    with reading(path) as file:
        model = _counted(Model, file, overrides)
        if model.algorithm.reads_samples:
            for page in file.entries():
                model.update(
                    CounterBatch(), samples={id_: e.body.sample() for id_, e in page.items() if e.body}
                )
        return model, file.header


def _counted[AnyModel: Model](kind: type[AnyModel], file: ModelReader, overrides: ModelOverrides) -> AnyModel:
    model = kind(overrides.adopt(file.header.settings))
    for page in file.counters():
        model.update(page)
    model.update(CounterBatch(), aliases=file.header.aliases)
    model.refine(file.header.refinement)
    model.token = file.header.token
    if is_refined(model.settings) and not _has_refinement_for(file.header, model.settings.scoring):
        model.refine(fit_refinement(file.entries, model.settings, model.aliases))
        model.token = xxhash.xxh3_64_hexdigest(f"{model.token} refitted".encode())
    return model


def _has_refinement_for(header: Header, wanted: Scoring) -> bool:
    """A file of format 1 has none. One that is saved is fitted under the settings that are saved with it."""
    saved = header.settings.scoring
    alike = (saved.stem_length, saved.prior) == (wanted.stem_length, wanted.prior)
    return bool(header.refinement and alike and (saved.refine or not wanted.refine))
