"""`publish`."""

from runs.endings import SKIPPED
from runs.engine import storing
from runs.engine.aside import any_aside
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.memory import ROOT, TO_STORE, unpacked
from runs.language import steps


def publish(run: Interpreter, step: steps.Publish, line: Line) -> None:
    key = run.job.names.key(step.variable)
    held = run.position.scopes[TO_STORE].get(key)
    if any_aside(run.position.frames):
        line.state, line.message = SKIPPED, f"An iteration has failed, so {key} is stored only if the run succeeds."
    elif not storing.stores(run.setup, key):
        line.state, line.message = SKIPPED, f"A backfill, or a rerun with original values, does not store {key}."
    elif held is None and run.values.rebound(key, ROOT):
        line.state = SKIPPED
        line.message = (
            f"{key} has its value from `capture`, `for` or `with`, and such a value is never stored. "
            "Assign it with `set`, `increment` or `refresh`."
        )
    elif held is None:
        line.state, line.message = SKIPPED, f"The run has assigned nothing to {key}."
    else:
        # From this checkpoint a second attempt could only publish the same value again.
        run.journal.write()
        with run.lease.fenced():
            notes = storing.store(run.setup, {key: unpacked(held)})
        line.message = " ".join(notes) or "Stored."
        line.values[key] = run.values.guarded(key, unpacked(held)).shown
