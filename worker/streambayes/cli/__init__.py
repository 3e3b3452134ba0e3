"""The command line. Commands are thin, and import what they need when they run, so that `--help` is quick."""

import difflib
import pkgutil

import click

_COMMANDS = {
    "demo": "demo:demo",
    "run": "run:run",
    "learn": "learn:learn",
    "classify": "classify:classify",
    "evaluate": "evaluate:evaluate",
    "status": "status:status",
    "check": "check:check",
    "verify": "repair:verify",
    "recover": "repair:recover",
    "forget": "upkeep:forget",
    "merge": "upkeep:merge",
    "window": "upkeep:window",
    "replay": "upkeep:replay",
    "export": "transfer:export",
    "import": "transfer:import_",
    "drop": "transfer:drop",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"{__name__}.{_COMMANDS[cmd_name]}")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            for close in difflib.get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close!r}?")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="streambayes")
def main() -> None:
    """A streaming naive Bayes classifier: learns from Kafka, counts in Redis, classifies to Kafka.

    Each setting comes from a flag, a STREAMBAYES_* variable or the TOML file named by --config, in that order.
    """
