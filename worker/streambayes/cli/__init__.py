"""The command line. Commands are thin, and import what they need when they run, so that `--help` is quick."""

import click

from streambayes.cli.commands import (
    check,
    classify,
    demo,
    evaluate,
    learn,
    repair,
    run,
    status,
    transfer,
    upkeep,
)

_COMMANDS = {
    "demo": demo.demo,
    "run": run.run,
    "learn": learn.learn,
    "classify": classify.classify,
    "evaluate": evaluate.evaluate,
    "status": status.status,
    "check": check.check,
    "verify": repair.verify,
    "recover": repair.recover,
    "forget": upkeep.forget,
    "merge": upkeep.merge,
    "window": upkeep.window,
    "replay": upkeep.replay,
    "export": transfer.export,
    "import": transfer.import_,
    "drop": transfer.drop,
}


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="streambayes")
def main() -> None:
    """A streaming naive Bayes classifier: learns from Kafka, counts in Redis, classifies to Kafka.

    Each setting comes from a flag, a STREAMBAYES_* variable or the TOML file named by --config, in that order.
    """
