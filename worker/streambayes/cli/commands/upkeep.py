"""`streambayes forget`, `merge`, `window` and `replay`."""

import re
import sys
from collections import Counter
from collections.abc import Mapping
from functools import partial

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.cli.options import dry_run_option, moment
from streambayes.cli.printing import plain
from streambayes.cli.terminal import Terminal
from streambayes.errors import Misconfigured
from streambayes.records.times import now_ms
from streambayes.settings import ExternalTopics, Mappings, Services
from streambayes.wording import counted
lazy from streambayes.admin.forget.selection import check
lazy from streambayes.admin.forget.statements import forget_samples
lazy from streambayes.admin.merge import Merger
lazy from streambayes.admin.publisher import Publisher, carry_out, settled
lazy from streambayes.admin.replay import send_back
lazy from streambayes.model.classes import class_of, merged
lazy from streambayes.model.metadata import Window
lazy from streambayes.records.types import Selection, Statement
lazy from streambayes.roles.inputs import Inputs
lazy from streambayes.roles.learner.group_offsets import save_offset_metadata
lazy from streambayes.store.store import Store
lazy from streambayes.store.window import Trimmer

_backlog_option = click.option(
    "--ignore-backlog", is_flag=True, help="Go by the model as it stands, without waiting for the learners."
)
_UNITS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "min": 60_000, "s": 1_000}
_BACKLOG = "waiting for the learners"


@command(Services, ExternalTopics, Mappings)
@click.option("--id", "ids", multiple=True, help="Forget the sample with this id. Can be repeated.")
@click.option(
    "--source", "sources", multiple=True, help="Forget the samples from this source. Can be repeated."
)
@click.option("--class", "classes", multiple=True, help="Forget the samples of this class. Can be repeated.")
@click.option(
    "--since", metavar="TIME", help="Forget the samples from this time on: ISO 8601 or epoch milliseconds."
)
@click.option(
    "--until", metavar="TIME", help="Forget the samples before this time. With no zone, a time is in UTC."
)
@click.option(
    "--remove", is_flag=True, help="Remove the selected samples, and restore nothing that they replaced."
)
@_backlog_option
@dry_run_option
def forget(
    config: Config,
    ids: tuple[str, ...],
    sources: tuple[str, ...],
    classes: tuple[str, ...],
    since: str | None,
    until: str | None,
    remove: bool,
    ignore_backlog: bool,
    dry_run: bool,
) -> None:
    """Remove samples by id or class, or undo what a source or a time brought.

    Every kind of condition given must be met. With --source, --since or --until, what those statements replaced
    is restored from the topics; give the outside ones and their mappings as for `run`.
    """
    times = moment("--since", since), moment("--until", until)
    selection = Selection(frozenset(ids), frozenset(sources), frozenset(classes), *times)
    check(selection)
    services, withdraws = config[Services], (sources or selection.by_time) and not remove
    inputs = Inputs(Statement, services, config[ExternalTopics], config[Mappings]) if withdraws else None
    with Publisher(services) as publisher, Terminal() as terminal:
        targets = merged(settled(publisher, ignore_backlog, partial(terminal.progress, _BACKLOG)).aliases)
        done = forget_samples(publisher, selection, inputs, dry_run, partial(terminal.progress, "forgetting"))
    click.echo(f"{'would forget' if dry_run else 'forgot'} {counted(len(done.removed), 'sample')}")
    own = (class_of(entry.body.sample().spelling) for entry in done.removed.values() if entry.body)
    _list(Counter(class_of(targets.get(class_, class_)) for class_ in own))
    if withdraws:
        click.echo(f"{'would restore' if dry_run else 'restored'} {counted(len(done.restored), 'sample')}")
    elif replaced := sum(entry.replaced for entry in done.removed.values()):
        click.echo(f"{replaced:,} of them had replaced earlier samples, which do not come back")


@command(Services)
@click.argument("classes", metavar="CLASS...", nargs=-1, required=True)
@click.option("--into", metavar="CLASS", help="The class that they become, new or not.")
@click.option("--undo", is_flag=True, help="Make them classes of their own again.")
@click.option("--force", is_flag=True, help="Even if a class has no samples yet, or only one would be left.")
@_backlog_option
@dry_run_option
def merge(
    config: Config,
    classes: tuple[str, ...],
    into: str | None,
    undo: bool,
    force: bool,
    ignore_backlog: bool,
    dry_run: bool,
) -> None:
    """Rename or merge classes, or undo that.

    Answers are as if the samples had always had the new class, those that come later too.
    """
    if undo == (into is not None):
        raise Misconfigured("give either --into CLASS or --undo")
    merger = Merger(classes, into)
    with Publisher(config[Services]) as publisher, Terminal() as terminal:
        progress = partial(terminal.progress, _BACKLOG)
        aliases = settled(publisher, ignore_backlog, progress).aliases
        spellings = publisher.store.classes().spellings
        if not force:
            merger.check(spellings, aliases)
        if not dry_run:
            carry_out(publisher, merger.statements(publisher.services.model, aliases, now_ms()), progress)
    click.echo(f"the classes {'would be' if dry_run else 'are now'}")
    _list(merger.classes_after(spellings, aliases))


@command(Services)
@click.option("--samples", type=click.IntRange(1, 2**53), metavar="N", help="Keep the most recent N samples.")
@click.option("--age", metavar="AGE", help="Keep samples up to this age, such as 90min, 12h, 30d or 8w.")
@click.option("--off", is_flag=True, help="Keep all samples from now on.")
@dry_run_option
def window(config: Config, samples: int | None, age: str | None, off: bool, dry_run: bool) -> None:
    """Keep only recent samples. With no option, show the window.

    Older samples are forgotten now, and by the learners from then on. It needs no learner, and works when Redis
    is full.
    """
    wanted = Window(samples, None if age is None else _age(age))
    if off and wanted != Window():
        raise Misconfigured("--off goes with neither --samples nor --age")
    store = Store(config[Services])
    state = store.live_state()
    if not off and wanted == Window():
        click.echo(f"the model keeps {_described(state.window)}")
    elif dry_run:
        outside = Trimmer(store).outside(wanted)
        click.echo(f"would keep {_described(wanted)}, and forget {outside:,} of {state.samples:,} now")
    else:
        with Terminal() as terminal:
            gone = Trimmer(store).change(wanted, partial(terminal.progress, "forgetting"))
        save_offset_metadata(config[Services], store.live_state())
        click.echo(f"the model keeps {_described(wanted)}; forgot {gone:,}")


@command(Services, ExternalTopics, Mappings)
@click.option("--only", type=click.Choice(["samples", "articles"]), help="Replay only this kind of rejects.")
@_backlog_option
@dry_run_option
def replay(config: Config, only: str | None, ignore_backlog: bool, dry_run: bool) -> None:
    """Send rejects back after a fix.

    Each keeps its first identity and time, so nothing counts twice and later corrections stand. --map and
    --where repair records on the way. Exits with 1 if some still cannot be used.
    """
    with Publisher(config[Services]) as publisher, Terminal() as terminal:
        progress = partial(terminal.progress, _BACKLOG)
        settled(publisher, ignore_backlog or only == "articles", progress)
        by_kind = send_back(publisher, config[ExternalTopics], config[Mappings], only, dry_run, progress)
    for kind, counts in by_kind.items():
        click.echo(
            f"{kind}: {counts.sent:,} {'would be ' if dry_run else ''}sent back, {counts.needless:,} needless, "
            f"{counts.bad.total():,} still bad"
        )
        _list(counts.bad)
        for example in counts.examples:
            click.echo(plain(example), err=True)
    if any(counts.bad for counts in by_kind.values()):
        sys.exit(1)


def _list(counts: Mapping[str, int]) -> None:
    for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        click.echo(f"{count:>11,}  {plain(name)}")


def _age(text: str) -> int:
    """There is no `m`: months that were read as minutes would empty the model."""
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5})(w|d|h|min|s)", text)):
        raise Misconfigured(
            f"--age must be a whole number and one of s, min, h, d or w, such as 30d, not {text!r}"
        )
    return int(match[1]) * _UNITS[match[2]]


def _described(window: Window) -> str:
    which = "all samples" if window.samples is None else f"the {window.samples:,} most recent samples"
    if (age := window.milliseconds) is None:
        return which
    unit = next(unit for unit in ("d", "h", "min", "s") if age % _UNITS[unit] == 0 or unit == "s")
    return f"{which} up to {age // _UNITS[unit]}{unit} old"
