"""`streambayes evaluate` in this process, and samples for it."""

import json
import random

from click.testing import CliRunner

from streambayes.cli import main


def run(*args, **options):
    return CliRunner().invoke(main, ["evaluate", *map(str, args)], catch_exceptions=False, **options)


def evaluate(*args, **options):
    """The JSON report."""
    result = run(*args, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def topics(count, classes=("law", "sport", "tech"), seed=0):
    """Distinct texts whose classes differ in size and overlap in words, so that a model makes some mistakes."""
    draw = random.Random(seed)
    records = []
    for number in range(count):
        class_ = int(draw.random() ** 1.4 * len(classes))
        words = [f"w{abs(round(draw.gauss(20 + 3 * class_, 6)))}" for _ in range(draw.randint(3, 9))]
        text = " ".join([*words, f"only{seed}x{number}"])
        records.append({"id": f"{seed}-{number}", "class": classes[class_], "text": text})
    return records


def noise(count):
    """Texts that say nothing of their class, except to a model that has learned that very text."""
    draw = random.Random(0)
    return [
        {"id": number, "class": draw.choice("ab"), "text": f"the u{number} v{number} x{number}"}
        for number in range(count)
    ]
