"""The short fault run, and proof that it can fail."""

import shutil
from itertools import islice
from pathlib import Path

import pytest

import streambayes
from tests.faults.harness import faults
from tests.faults.harness.judge import Wrong
from tests.faults.harness.rig import PROTOCOLS, TRANSACTIONS, Rig
from tests.faults.harness.run import run

pytestmark = pytest.mark.timeout(900)


def test_after_one_of_each_fault_counters_and_mirrors_equal_a_recount(broker):
    with Rig(broker, seed=1, algorithm="weighted") as rig:
        injected, judge = run(rig, islice(faults.deal(rig), len(faults.SHARES) + 3))
    assert injected == dict.fromkeys(faults.SHARES, 1) | {faults.change_window: 3}
    assert judge.checks == 4


@pytest.mark.long
def test_the_consumer_group_protocol_gives_exactly_once_through_zombies_kills_and_scaling(broker):
    with Rig(broker, seed=2, options=[*PROTOCOLS["consumer"], *TRANSACTIONS]) as rig:
        _, judge = run(rig, [faults.scale_up, faults.wake_zombie, faults.kill_worker, faults.scale_down])
    assert (judge.mirrors, judge.duplicates) == (2, 0)


@pytest.mark.long
@pytest.mark.parametrize(
    ("file", "check", "fault", "verdict"),
    [
        (
            "store/scripts/commit.lua",
            'return { "conflict", "cursor" }',
            faults.lose_tail,
            "Redis's counters differ",
        ),
        (
            "store/model_copy.py",
            'raise BrokenFeed("the feed was trimmed or rolled back")',
            faults.trim_feed,
            "a mirror differs",
        ),
    ],
    ids=["cursor check", "parent check"],
)
def test_the_run_catches_the_removal_of_a_check(broker, tmp_path, file, check, fault, verdict):
    mutant = shutil.copytree(Path(streambayes.__file__).parent, tmp_path / "streambayes") / file
    source = mutant.read_text("utf-8")
    assert source.count(check) == 1
    mutant.write_text(source.replace(check, "pass" if mutant.suffix == ".py" else ""), "utf-8")
    with Rig(broker, seed=3, env={"PYTHONPATH": str(tmp_path)}) as rig, pytest.raises(Wrong, match=verdict):
        run(rig, [fault])
