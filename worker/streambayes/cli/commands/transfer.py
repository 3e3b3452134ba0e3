"""`streambayes export`, `import` and `drop`."""

import sys
from functools import partial
from pathlib import Path

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import dry_run_option
from streambayes.cli.terminal import Terminal
from streambayes.errors import Misconfigured
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import ExternalTopics, Services, WorkerSettings
from streambayes.wording import counted
lazy from streambayes.admin.drop import ExistingModel, drop_model
lazy from streambayes.admin.export import export_model, exportable
lazy from streambayes.admin.importing.cursors import resumption
lazy from streambayes.admin.importing.load import Import
lazy from streambayes.model.file.format import reading
lazy from streambayes.roles.learner.group_offsets import save_offset_metadata
lazy from streambayes.store.store import Store

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@command(Services)
@_file_argument
@dry_run_option
def export(config: Config, file: Path, dry_run: bool) -> None:
    """Write the whole model to one file.

    The file serves `import` and --model-file, and appears only once it is complete. Learning pauses while the
    samples are read; classifying goes on.
    """
    store = Store(config[Services])
    with Terminal() as terminal:
        state = (
            exportable(store)
            if dry_run
            else export_model(store, file, partial(terminal.progress, "exporting"))
        )
    click.echo(f"{'would export' if dry_run else 'exported'} {counted(state.samples, 'sample')} to {file}")


@command(Services, Counting, Scoring, ExternalTopics)
@_file_argument
@click.option("--replace", is_flag=True, help="Discard the model that has this name now.")
@click.option(
    "--skip-backlog", is_flag=True, help="Do not learn what the topics have taken since the export."
)
@dry_run_option
def import_(config: Config, file: Path, replace: bool, skip_backlog: bool, dry_run: bool) -> None:
    """Make a live model from a model file.

    With other counting settings, such as --algorithm, the samples are learned anew, under a new --model name.
    Workers idle until the import is complete. Exits with 1 if the settings cannot count some of the samples.
    """
    services = config[Services]
    store = Store(services, WorkerSettings(max_classes=2**31))  # the file's classes were all admitted once
    with reading(file) as source, Terminal() as terminal:
        work = Import(source, services.model, config.overrides, terminal.bad)
        existing = ExistingModel.of(store)
        if (existing.samples or existing.damaged) and not replace:
            raise Misconfigured(
                f"there is a model {services.model!r}, {existing}. Add --replace to discard it, or name another "
                "with --model"
            )
        at = resumption(
            services,
            source.header,
            existing.state,
            config[ExternalTopics].samples_from,
            skip_backlog=skip_backlog,
            dry_run=dry_run,
        )
        newer = work.newer_in(store) if skip_backlog and existing.samples and not existing.damaged else 0
        if dry_run:
            work.rehearse(partial(terminal.progress, "counting"))
        else:
            progress = partial(terminal.progress, "importing")
            state = work.run(
                store,
                progress,
                cursors=at.cursors,
                starts=at.cursors,
                topic_ids=at.topic_ids,
                learned_until=at.learned_until,
            )
            save_offset_metadata(services, state)
    if at.lost:
        terminal.note(
            f"{at.lost[0]} has lost records since the export, so learners wait for `streambayes recover`"
        )
    done = "would import" if dry_run else "imported"
    anew = ", learned anew with other settings" if work.relearns else ""
    click.echo(f"{done} {counted(work.samples, 'sample')} as model {services.model!r}{anew}")
    if skip_backlog:
        drop, skip = ("would drop", "skip") if dry_run else ("dropped", "skipped")
        click.echo(
            f"{drop} {counted(newer, 'newer sample')} that the file lacks, and {skip} "
            f"{counted(at.skipped, 'record')} in Kafka"
        )
    if at.backlog:
        click.echo(
            f"learners {'would' if dry_run else 'will'} go on with {counted(at.backlog, 'record')} from Kafka"
        )
    if terminal.bad_rows:
        click.echo(f"left out {counted(terminal.bad_rows, 'sample')} that these settings cannot count")
        sys.exit(1)


@command(Services)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@dry_run_option
def drop(config: Config, yes: bool, dry_run: bool) -> None:
    """Remove one model from Redis.

    Its topics stay. Its workers idle until `import` or `recover --start-over` makes a new model of that name.
    """
    services = config[Services]
    store = Store(services)
    existing = ExistingModel.of(store)
    if not (existing.state or existing.damaged):
        raise Misconfigured(f"there is no model {services.model!r} in Redis at {store.redis.address}")
    what = f"model {services.model!r} in Redis at {store.redis.address}, {existing}"
    if dry_run:
        click.echo(f"would drop {what}")
        return
    if not yes:
        click.confirm(f"Drop {what}?", abort=True, err=True)
    drop_model(store)
    if marker := store.state():
        save_offset_metadata(services, marker)
    click.echo(f"dropped model {services.model!r}")
