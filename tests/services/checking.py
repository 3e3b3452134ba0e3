"""Running `check`, and reading what it says."""

from typing import NamedTuple

from click.testing import CliRunner

from streambayes.cli import main
from streambayes.demo.processes import LOOPBACK, free_port


class Checked(NamedTuple):
    code: int
    output: str

    def lines(self, word: str) -> list[str]:
        """The rest of each line that starts with this word, such as "problem" or "redis"."""
        rows = (line.strip().partition(" ") for line in self.output.splitlines())
        return [rest.strip() for first, _, rest in rows if first == word]

    @property
    def problem(self) -> str:
        """The one thing that is wrong."""
        assert (self.code, len(self.lines("problem"))) == (1, 1), self.output
        return self.lines("problem")[0]

    def passes(self) -> Checked:
        assert (self.code, self.lines("problem")) == (0, []), self.output
        return self


def check(kafka: str, redis_url: str, model: str, *args: object) -> Checked:
    """In this process, which saves its start."""
    arguments = ["check", "--kafka", kafka, "--redis", redis_url, "--model", model, *map(str, args)]
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return Checked(outcome.exit_code, outcome.output)


def closed_port() -> str:
    """A loopback "host:port" at which nothing listens."""
    return f"{LOOPBACK}:{free_port()}"
