"""A run: faults under traffic, with a full check after every few."""

import sys
import time
from collections import Counter
from collections.abc import Iterable

from tests.faults.faults import Fault
from tests.faults.judge import Judge, Wrong
from tests.faults.rig import Rig


def run(rig: Rig, faults: Iterable[Fault], check_every: int = 10) -> tuple[Counter[Fault], Judge]:
    """Raises `Wrong`, or fails an assertion if the workers do not recover."""
    judge, injected, start = Judge(rig), Counter[Fault](), time.monotonic()
    try:
        rig.wait_shared(rig.workers)
        for number, fault in enumerate(faults, start=1):
            print(f"{time.monotonic() - start:6.0f} s {number:4} {fault.__name__}", file=sys.stderr)
            fault(rig)
            injected[fault] += 1
            if number % check_every == 0:
                judge.check()
            else:
                time.sleep(rig.random.uniform(0, 0.5))
        if injected.total() % check_every:
            judge.check()
    except BaseException:
        for worker in rig.workers:
            print(f"A worker's log ends:\n{worker.log()[-4000:]}", file=sys.stderr)
        raise
    if (verified := rig.live.run("verify")).returncode:
        raise Wrong(verified.stdout + verified.stderr)
    return injected, judge
