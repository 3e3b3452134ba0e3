"""`streambayes status`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import json_option
from streambayes.cli.printing import by_size, plain, print_json, print_table, size
from streambayes.cli.terminal import Terminal
from streambayes.errors import StreambayesError
from streambayes.files.report import Report
from streambayes.files.settings import ModelFile
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import Answering, ExternalTopics, Mappings, Services, WorkerSettings
from streambayes.wording import counted
lazy from streambayes.admin import description as describe
lazy from streambayes.admin.description import FeatureStats
lazy from streambayes.algorithms.cooccurrence.bag_list import bags_of
lazy from streambayes.algorithms.tabular.precision import collapsed_columns
lazy from streambayes.algorithms.weighted.scoring import Weighted
lazy from streambayes.learning.local_file import load_model
lazy from streambayes.model.classes import merged
lazy from streambayes.model.metadata import Metadata
lazy from streambayes.model.model import Model
lazy from streambayes.records.times import now_ms
lazy from streambayes.roles.config import WorkerConfig
lazy from streambayes.roles.lag import backlogs
lazy from streambayes.store.model_copy import load_copy
lazy from streambayes.store.state import State
lazy from streambayes.store.store import Store

Facts = dict[str, Any]


@command(ModelFile, Services, ExternalTopics, Scoring, Counting)
@click.option("--class", "class_", metavar="NAME", help="Show this class's most telling features.")
@click.option("--feature", metavar="NAME", help="Show a word's, tag's or attribute's counts, and its bags.")
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="The rows of those lists."
)
@json_option
def status(config: Config, class_: str | None, feature: str | None, limit: int, as_json: bool) -> None:
    """Show a model's classes, samples, vocabulary, lag and memory."""
    overview = class_ is None and feature is None
    with Terminal() as terminal:
        if path := config[ModelFile].model_file:
            model, header = load_model(Path(path), config.overrides)
            facts = _facts(header.name, model, header) | {"file_bytes": Path(path).stat().st_size}
        else:
            store = Store(config[Services])
            mirror = load_copy(store, config.overrides, lambda: terminal.progress("loading", 0, None))
            model, facts = mirror.model, _facts(store.name, mirror.model, mirror.state)
            if facts["refinement"] and (published := mirror.state.refinement):
                facts["refinement"]["age_seconds"] = max(now_ms() - published.time, 0) // 1000
            if not mirror.state.caught_up:
                facts["waiting_for"] = "the learners to catch up with the samples"
            if overview:
                facts |= _services(config, store, mirror.state, terminal)
        if class_ is not None:
            facts["telling"] = _listed(describe.top_features(model, class_, limit))
        if feature is not None:
            facts["counts"] = _listed(describe.occurrences(model, feature)[:limit])
            if model.settings.counting.name == "bags" and model.can_answer:
                facts["bags"] = [bag._asdict() for bag in bags_of(model, feature, limit)]
    if as_json:
        print_json(facts)
    else:
        (_print_overview if overview else _print_lists)(facts)


def _facts(name: str, model: Model, kept: Metadata) -> Facts:
    classes = by_size(model.counts.class_index)
    return {
        "model": name,
        "version": model.version,
        "algorithm": model.settings.counting.name,
        "settings": msgspec.to_builtins(model.settings.counting)
        | msgspec.to_builtins(model.settings.scoring),
        "samples": sum(classes.values()),
        "classes": classes,
        "vocabulary": model.counts.features,
        "counters": len(model.counts),
        "scale": model.scale,
        "refinement": _refinement(model),
        "merged": merged(model.aliases),
        "window": msgspec.to_builtins(kept.window),
        "coarse_attributes": collapsed_columns(model),
        "waiting_for": None if model.can_answer else f"samples of two classes; the model has {len(classes)}",
    }


def _refinement(model: Model) -> Facts | None:
    if not (refinement := model.refinement):
        return None
    accuracy, held_out = refinement.held_out
    scorer, correction, unused = model.scorer() if model.can_answer else None, refinement.correction, None
    if correction is None or not model.settings.scoring.refine:
        unused = "--no-refine"
    elif not correction.suits(model.settings.scoring):
        unused = "it was fitted with another --stem-length or --prior"
    elif not (isinstance(scorer, Weighted) and scorer.correction):
        unused = "much has changed since, and the next fit replaces it"
    return {
        "samples": refinement.samples,
        "held_out_accuracy": accuracy,
        "held_out": held_out,
        "unused": unused,
    }


def _services(config: Config, store: Store, state: State, report: Report) -> Facts:
    """The model is in Redis, so trouble with Kafka costs only the lag."""
    services, outside = config[Services], config[ExternalTopics]
    learned = {*outside.samples_from, *state.topic_ids} - {services.topic("samples")}
    outside = msgspec.structs.replace(outside, samples_from=tuple(sorted(learned)))
    try:
        waiting = backlogs(
            WorkerConfig(services, WorkerSettings(), config.overrides, outside, Mappings(), Answering()),
            store,
        )
        lag = {"samples": waiting["learner"], "articles": waiting["classifier"]}
    except StreambayesError as error:
        report.note(f"The lag is unknown: {error}")
        lag = None
    memory = store.memory()
    return {"lag": lag, "memory": {"used_bytes": memory.used, "limit_bytes": memory.limit or None}}


def _listed(found: list[FeatureStats]) -> list[Facts]:
    return [
        dict(zip(("feature", "class", "count", "probability", "share"), one, strict=True)) for one in found
    ]


def _print_overview(facts: Facts) -> None:
    def pairs(table: Facts, between: str = "=") -> str:
        return ", ".join(f"{name}{between}{value}" for name, value in table.items())

    simple = {n: v for n, v in facts["settings"].items() if n != "algorithm" and not isinstance(v, dict)}
    lines = {
        "model": f"{facts['model']}, version {facts['version']}",
        "algorithm": ", ".join(filter(None, [facts["algorithm"], pairs(simple)])),
        "samples": f"{facts['samples']:,}",
        "vocabulary": f"{counted(facts['vocabulary'], 'feature')}, {counted(facts['counters'], 'counter')}",
        "window": pairs(facts["window"]),
        "merged": pairs(facts["merged"], " into "),
        "waiting for": facts["waiting_for"],
    }
    if fit := facts["refinement"]:
        age = f" {fit['age_seconds']:,} s ago" if "age_seconds" in fit else ""
        unused = f"; the counters answer alone: {fit['unused']}" if fit["unused"] else ""
        lines["refinement"] = f"fitted on {counted(fit['samples'], 'sample')}{age}{unused}"
        lines["accuracy"] = f"{fit['held_out_accuracy']:.1%} on {counted(fit['held_out'], 'held-out sample')}"
    if "file_bytes" in facts:
        lines["file"] = size(facts["file_bytes"])
    else:
        lag, (used, limit) = facts["lag"], facts["memory"].values()
        lines["lag"] = (
            f"{counted(lag['samples'], 'sample')}, {counted(lag['articles'], 'article')}"
            if lag
            else "unknown"
        )
        lines["memory"] = (
            f"Redis uses {size(used)} in all, {f'of {size(limit)}' if limit else 'with no limit'}"
        )
    coarse, settings = facts["coarse_attributes"], facts["settings"]
    if "derive_precision" not in settings:  # by default, a precision that nobody set is refitted
        coarse = {
            name: step for name, step in coarse.items() if name in settings.get("attribute_precision", ())
        }
    if coarse:
        lines["coarse"] = (
            f"{pairs(coarse, ' at precision ')}: under ten steps wide. Unless it is constant, such a column needs "
            "a model with a finer --attribute-precision"
        )
    for name, text in lines.items():
        if text:
            click.echo(f"{name:<13}{plain(text)}")
    if facts["classes"]:
        click.echo()
        print_table(("class", "samples"), facts["classes"].items())


def _print_lists(facts: Facts) -> None:
    for key in "telling", "counts":
        if key in facts:
            titles = "feature", "class", "count", "P(feature|class)", "share"
            print_table(titles, (row.values() for row in facts[key]))
    if "bags" in facts:
        click.echo()
        bags = ((", ".join(bag["features"]), bag["support"], bag["confidence"]) for bag in facts["bags"])
        print_table(("bag", "support", "confidence"), bags)
