"""Named points at which the fault tests make a worker kill or freeze itself.

`ETLVARS_CRASH=SALES.LOAD:after-intent:3:KILL` sends that signal the third time that the first attempt at a
run of that job passes there. Commas separate several.
"""

import os
import signal
from collections import Counter

from runs.models import Run

_PLANNED = [each.split(":") for each in os.environ.get("ETLVARS_CRASH", "").split(",") if each]
_passed: Counter[tuple[str, int]] = Counter()


def crash_point(run: Run, name: str) -> None:
    for job, point, count, how in _PLANNED:
        if (job, point, 1) == (run.name, name, run.attempt):
            _passed[name, run.pk] += 1
            if _passed[name, run.pk] == int(count):
                os.kill(os.getpid(), signal.Signals[f"SIG{how}"])
