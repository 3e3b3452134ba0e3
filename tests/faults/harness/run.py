"""A run: faults under traffic, with a full check after every few."""

import sys
import time
from collections import Counter
from collections.abc import Iterable

from tests.faults.harness.faults import Fault
from tests.faults.harness.judge import Judge, Wrong
from tests.faults.harness.rig import Rig

CHECK_EVERY = 5
"""Often, since a later reload or refill could mend what a fault has broken."""


def run(rig: Rig, faults: Iterable[Fault]) -> tuple[Counter[Fault], Judge]:
    """Raises `Wrong`, or fails an assertion if the workers do not recover."""
    judge, injected, start = Judge(rig), Counter[Fault](), time.monotonic()
    try:
        rig.wait_shared(rig.workers)
        for earlier, fault in enumerate(faults):
            if earlier and earlier % CHECK_EVERY == 0:
                judge.check()
            print(f"{time.monotonic() - start:6.0f} s {earlier + 1:4} {fault.__name__}", file=sys.stderr)
            fault(rig)
            injected[fault] += 1
            time.sleep(rig.random.uniform(0, 0.5))
        rig.traffic.stop()
        judge.check()
    except BaseException:
        for worker in rig.workers:
            print(f"A worker's log ends:\n{worker.log()[-4000:]}", file=sys.stderr)
        raise
    if (verified := rig.live.run("verify")).returncode:
        raise Wrong(verified.stdout + verified.stderr)
    return injected, judge
