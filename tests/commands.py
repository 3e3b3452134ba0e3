"""The command line, run in the test's own process."""

import json
import random
from pathlib import Path

from click.testing import CliRunner

from streambayes.cli import main


class Commands:
    """Runs commands on one model, which `flags` name."""

    def __init__(self, *flags):
        self.flags = flags

    def run(self, command, *args, code=0, **options):
        arguments = [command, *map(str, (*self.flags, *args))]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert done.exit_code == code, done.output
        return done

    def fails(self, command, *args, **options):
        """The message of a command that must end with exit code 1."""
        return self.run(command, *args, code=1, **options).stderr

    def learn(self, *args, **options):
        """The outcomes that some row had, each with its count."""
        rows = json.loads(self.run("learn", "--json", *args, **options).stdout)["rows"]
        return {outcome: count for outcome, count in rows.items() if count}

    def classify(self, *args, **options):
        return list(map(json.loads, self.run("classify", *args, **options).stdout_bytes.splitlines()))

    def status(self, *args):
        return json.loads(self.run("status", "--json", *args).stdout)


def on_file(path) -> Commands:
    return Commands("--model-file", path)


def on_live(live) -> Commands:
    return Commands("--kafka", live.kafka, "--redis", live.redis_url, "--model", live.model)


def jsonl(path: Path, records) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def mail_like(count: int, seed: int) -> list[dict]:
    """Records of two overlapping classes with every kind of content, which any algorithm can learn."""
    draw = random.Random(seed)
    shared = ["the", "today", "please", "今天"]
    own = {"spam": ["cheap", "pills", "win", "offer"], "Ham": ["lunch", "notes", "agenda", "offer"]}
    return [
        {
            "id": f"{seed}-{number}",
            "class": (name := ["spam", "Ham"][number % 2]),
            "text": f"<p>{' '.join(draw.choices(own[name] + shared, k=7))}</p>",
            "tags": [draw.choice([name, "inbox"])],
            "features": {
                "links": draw.randrange(3) + 2 * (name == "spam"),
                "day": draw.choice(["mon", "sat"]),
            },
        }
        for number in range(count)
    ]
