"""Makes a step that changes the outside world happen once.

The step's intent is written to the journal before the step commits. Whoever later finds an intent in the
checkpoint must learn what became of it before going on: from the target, from `repeatable`, or from a person.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from runs.databases import Connection, Outcome, Pending
from runs.databases.errors import OutcomeUnknown, SourceError
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.stops import Failed, InDoubt, Stop
from runs.language.steps import Step
from runs.scheduling import pulses
from variables.errors import Problem
from variables.wording import counted

DONE, REDO = "done", "redo"
# A step that loses its connection is repeated once, where that is known to be safe. `retries` adds more.
ATTEMPTS = 2


@contextmanager
def settling(run: Interpreter, step: Step, line: Line, source: str = "") -> Iterator[None]:
    """Goes round the whole step. Failing on its way back to an intent, it must not leave that to the next step."""
    try:
        yield
    except (Problem, Failed) as failure:
        if not _happened(run, step, line, source, failure.message):
            raise


def in_transaction(
    run: Interpreter, step: Step, line: Line, source: str, texts: list[str], work: Callable[[Connection], Pending]
) -> None:
    """`work` leaves a transaction open in the source, and this commits it. `texts` name the tables that it changes."""

    def attempt() -> None:
        connection = run.setup.connections.get(run.job.project, source)
        run.journal.stage()
        if not connection.rolls_back(texts, timeout=run.time_left()):
            _as_it_goes(run, line, lambda: _without_rollback(connection, work))
            return
        pending = work(connection)
        report = count_of(pending.rows)
        run.lease.crash_point("before-intent")
        _intend(run, _intent(run.setup.connections.signed(pending.transaction), report))
        _carry_out(run, line, lambda: _committed(connection, report))

    _once(run, step, line, source, attempt)


def at_once(run: Interpreter, step: Step, line: Line, work: Callable[[], str], source: str = "") -> None:
    """For `work` that takes effect as it goes. It returns what the journal should say of it."""
    _once(run, step, line, source, lambda: _as_it_goes(run, line, work))


def _as_it_goes(run: Interpreter, line: Line, work: Callable[[], str]) -> None:
    _intend(run, _intent())
    run.journal.stage()
    _carry_out(run, line, work)


def _without_rollback(connection: Connection, work: Callable[[Connection], Pending]) -> str:
    try:
        pending = work(connection)
    except SourceError as error:
        if error.may_have_committed:
            raise OutcomeUnknown(f"It may have changed a table that has no transactions: {error.message}") from None
        raise
    return _committed(connection, count_of(pending.rows))


def _once(run: Interpreter, step: Step, line: Line, source: str, attempt: Callable[[], None]) -> None:
    worker = (run.position.intent or {}).get("worker")
    why = f"Its worker {worker} was lost. If that is only frozen or cut off, the step may still be going on."
    for _ in range(ATTEMPTS):
        if _happened(run, step, line, source, why):
            return
        run.lease.check()
        try:
            attempt()
            return
        except OutcomeUnknown as unknown:
            why = run.setup.mask.in_error(unknown.message)
            # With no intent on record, the step has committed by itself.
            run.position.intent = run.position.intent or _intent()
    if not _happened(run, step, line, source, why):
        raise Failed(why)


def count_of(rows: int) -> str:
    return f"{counted(rows, 'row')}."


def _committed(connection: Connection, report: str) -> str:
    connection.commit()
    return report


def _intent(transaction: dict[str, Any] | None = None, report: str = "") -> dict[str, Any]:
    return {"transaction": transaction, "report": report, "worker": pulses.process_name()}


def _intend(run: Interpreter, intent: dict[str, Any]) -> None:
    run.position.intent = intent
    run.journal.write()
    try:
        run.lease.check()
    except Stop:
        run.position.intent = None
        raise
    run.lease.crash_point("after-intent")


def _carry_out(run: Interpreter, line: Line, work: Callable[[], str]) -> None:
    intent = run.position.intent
    assert intent is not None
    try:
        report = work()
    except OutcomeUnknown:
        raise
    except (Problem, Stop):
        run.position.intent = None
        raise
    run.lease.crash_point("after-commit")
    line.message = "\n".join(filter(None, [line.message, report]))
    if intent["transaction"] is None:
        # Nobody could ask this target later, so the time in which a crash leaves doubt is kept short.
        intent["outcome"] = DONE
        run.journal.write()
    run.position.intent = None


def _happened(run: Interpreter, step: Step, line: Line, source: str, why: str) -> bool:
    """Settles the intent that is on record, if there is one."""
    intent = run.position.intent
    if intent is None:
        return False
    outcome = intent.get("outcome") or _ask_target(run, source, intent["transaction"])
    if outcome is None and not step.repeatable:
        raise InDoubt(
            f"Nobody can tell whether step {step.path} of {run.job.key} took effect. {why.removesuffix('.')}. "
            'Look at what it should have changed, then say "done" or "redo".'
        )
    run.position.intent = None
    if outcome == DONE and source:
        # The open session has not run the step, so a new one must take over what the step left.
        run.setup.connections.end_session(run.job.project, source)
    if decided_by := intent.get("decided_by"):
        line.message = f'{decided_by} said "{outcome}".'
    elif outcome == DONE:
        line.message = f"{intent['report']} It had taken effect before the interruption.".strip()
    return outcome == DONE


def _ask_target(run: Interpreter, source: str, transaction: dict[str, Any] | None) -> str | None:
    if transaction is None:
        return None
    try:
        outcome = run.setup.connections.outcome(run.job.project, source, transaction)
    except Problem:
        return None
    return {Outcome.COMMITTED: DONE, Outcome.ABORTED: REDO}.get(outcome)
