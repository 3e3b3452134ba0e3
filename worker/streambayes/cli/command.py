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


class Command(click.Command):
    """Refuses a repeated flag that takes one value. Its help lists each group of settings under a heading."""

    headings: Mapping[str | None, str] = {}

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (option.multiple or ctx.resilient_parsing):
                ctx.fail(f"{' or '.join(option.opts + option.secondary_opts)} can be given only once.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections.setdefault(self.headings.get(parameter.name, "Options"), []).append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def command(*groups: type[Struct]) -> Callable[[Callable[..., None]], click.Command]:
    """Give a command a flag for each setting of these groups. It gets a `Config`, and then its own parameters.

    A `StreambayesError` ends it with the message on standard error and exit code 1.
    """
    settings = [setting for setting in settings_of(*groups) if setting.help]

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def invoke(config: Path | None, **arguments: Any) -> None:
            flags = {setting.name: arguments.pop(setting.name) for setting in settings}
            try:
                function(
                    Config({name: value for name, value in flags.items() if value not in (None, ())}, config),
                    **arguments,
                )
            except StreambayesError as error:
                raise click.ClickException(str(error)) from None

        made = click.command(cls=Command)(invoke)
        made.headings = {name: _heading(group) for group in groups for name in group.__struct_fields__}
        made.params += map(_option, settings)
        made.params.append(
            click.Option(
                ["--config"],
                type=click.Path(path_type=Path),
                envvar=CONFIG_VARIABLE,
                metavar="FILE",
                help="A TOML file of settings.",
            )
        )
        return made

    return decorate


def _heading(group: type[Struct]) -> str:
    """The first clause of the group's docstring."""
    return re.split(r"[.,]", group.__doc__ or "Options")[0]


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
