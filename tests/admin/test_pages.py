import os
import shlex
import signal
from contextlib import suppress
from itertools import groupby

import pytest

from streambayes.cli import main
from tests.admin.helpers import command
from tests.docs import Examples, blocks
from tests.live import Live

SAMPLES_AFTER = {
    "Backfill from a CSV": 60,
    "Evaluate": 60,
    "Go live": 60,
    "Correct a sample": 60,
    "Add a class": 80,
    "Merge two classes": 80,
    "Undo a poisoned batch": 80,
    "Export": 80,
    "Import": 80,
}


@pytest.mark.long
def test_the_walkthrough_runs_and_verify_passes_after_each_step(kafka, redis_url, tmp_path):
    live = Live(kafka, redis_url, "walkthrough")
    env = {"STREAMBAYES_KAFKA": kafka, "STREAMBAYES_REDIS": redis_url, "STREAMBAYES_MODEL": live.model}
    examples, verified, counters = Examples(tmp_path, env), [], {}
    try:
        for heading, step in groupby(blocks("walkthrough.md"), lambda block: block.heading):
            for block in step:
                assert examples.run(block)
            counters[heading] = live.counters()
            if heading in SAMPLES_AFTER:
                assert f"a recount of {SAMPLES_AFTER[heading]} samples" in command(live, "verify")
                verified.append(heading)
    finally:
        for path in tmp_path.glob("*.pid"):
            with suppress(ProcessLookupError):
                os.kill(int(path.read_text()), signal.SIGKILL)
    assert verified == list(SAMPLES_AFTER)
    assert counters["Merge two classes"] == counters["Undo a poisoned batch"] == counters["Import"]
    assert counters["Drop"] == ({}, {})


def test_the_upkeep_page_names_only_commands_and_options_that_exist():
    lines = [shlex.split(line) for block in blocks("upkeep.md") for line in block.code.splitlines()]
    for _, name, *args in lines:
        main.get_command(None, name).make_context(name, args)
    assert {line[1] for line in lines} >= {"forget", "merge", "window", "replay", "export", "import", "drop"}
