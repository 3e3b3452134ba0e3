"""The decorator that makes a function a command."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from msgspec import Struct

from streambayes.cli.config import CONFIG_VARIABLE, Config, Setting, settings_of
from streambayes.errors import StreambayesError

_METAVARS = {int: "N", float: "NUMBER"}
_CONFIG = click.Option(
    ["--config"], type=Path, envvar=CONFIG_VARIABLE, metavar="FILE", help="A TOML file of settings."
)
_OF_ONE_ALGORITHM = {
    "Only for `mixed` and `binned`": "precision attribute_precision derive_precision estimator term_weights bins",
    "Only for `bags`": "min_support min_confidence max_bag_size",
    "Only for `fisher`": "spam_class spam_cutoff ham_cutoff",
}
"""Headings that come last, so that these settings do not crowd the common ones."""


class Command(click.Command):
    """Refuses a repeated flag that takes one value. A `StreambayesError` ends it with its message and exit code 1."""

    headings: Mapping[str | None, str] = {}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (option.multiple or ctx.resilient_parsing):
                ctx.fail(f"{' or '.join(option.opts + option.secondary_opts)} can be given only once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StreambayesError as error:
            raise click.ClickException(str(error)) from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(self.headings.get(parameter.name, "Options"), []).append(row)
        for heading in sorted(sections, key=_OF_ONE_ALGORITHM.__contains__):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def command(*groups: type[Struct]) -> Callable[[Callable[..., None]], click.Command]:
    """Give a command a flag for each setting of these groups, unless it has its own of that name.

    It gets a `Config`, and then its own parameters. A group's heading is the first clause of its docstring.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        @click.command(cls=Command)
        @functools.wraps(function)
        def made(config: Path | None, **arguments: Any) -> None:
            flags = {setting.name: arguments.pop(setting.name) for setting in settings}
            stated = {name: value for name, value in flags.items() if value not in (None, ())}
            function(Config(stated, config), **arguments)

        own = {flag for parameter in made.params for flag in parameter.opts}
        settings = [setting for setting in settings_of(*groups) if setting.help and setting.flag not in own]
        made.params += [*map(_option, settings), _CONFIG]
        headings: dict[str | None, str] = {}
        for group in groups:
            headings |= dict.fromkeys(group.__struct_fields__, re.split("[.,]", str(group.__doc__))[0])
        for heading, names in _OF_ONE_ALGORITHM.items():
            headings |= dict.fromkeys(names.split(), heading)
        made.headings = headings
        return made

    return decorate


def _option(setting: Setting) -> click.Option:
    shape, flag, text = setting.shape, setting.flag, setting.help
    if shape is bool:
        default = " [default: on]" if setting.default else ""
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=f"{text}{default}")
    if setting.repeats:
        metavar = "NAME=VALUE" if get_origin(shape) is dict else "TEXT"
        return click.Option([flag], multiple=True, metavar=metavar, help=f"{text} Can be repeated.")
    metavar = "|".join(get_args(shape)) if get_origin(shape) is Literal else _METAVARS.get(shape, "TEXT")
    default = "" if setting.default is None else f" [default: {setting.default}]"
    return click.Option([flag], metavar=metavar, help=f"{text}{default}")
