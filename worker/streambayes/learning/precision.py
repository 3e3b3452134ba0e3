"""Keeps a model in memory from rounding away a column that its first rows did not show to be narrow."""

from itertools import batched

from streambayes.algorithms.tabular.precision import collapsed_columns, with_precisions
from streambayes.learning.change import BatchCounts, Change
from streambayes.learning.local_model import LocalModel

_PAGE = 5_000


def refitted(model: LocalModel) -> LocalModel:
    """The model itself, or else one of the same samples with a finer precision for the columns that need it."""
    if model.settings.counting.derive_precision != "if-coarse" or not collapsed_columns(model):
        return model
    samples = (entry.body.sample() for entry in model.entries.values() if entry.body)
    settings = with_precisions(model.settings, samples)
    if settings == model.settings:
        return model
    finer = LocalModel(settings)
    finer.horizons = model.horizons
    finer.commit(Change(aliases=model.aliases))
    for page in batched(list(model.entries.items()), _PAGE):
        finer.commit(BatchCounts(settings.counting).change({}, dict(page), {}))
    return finer
