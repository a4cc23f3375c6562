"""Named points at which the fault tests make a worker kill or freeze itself.

`ETLVARS_CRASH=after-intent:3:KILL` sends that signal the third time that a run's first attempt passes there.
"""

import os
import signal
from collections import Counter

_PLANNED = os.environ.get("ETLVARS_CRASH", "")
_passed: Counter[tuple[str, int]] = Counter()


def crash_point(name: str, run_id: int, attempt: int) -> None:
    if not _PLANNED or attempt > 1:
        return
    point, count, how = _PLANNED.split(":")
    _passed[name, run_id] += 1
    if point == name and _passed[name, run_id] == int(count):
        os.kill(os.getpid(), signal.Signals[f"SIG{how}"])
