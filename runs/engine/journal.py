"""The record of what a run does. Rows gather in memory and reach PostgreSQL together with a checkpoint."""

import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from runs import sealing
from runs.engine.checkpoints import Checkpoint
from runs.engine.lease import BEAT_SECONDS, Lease
from runs.models import State
from variables import sql
from variables.masking import Masker
from variables.wording import shortened

MAX_TEXT = 100_000
MAX_VALUE = 2_000
MAX_ROWS = 500
# How long a worker waits for our own database to come back before it gives the run up.
PATIENCE_SECONDS = 60

_LEASE = "lease_until = clock_timestamp() + make_interval(secs => %(lease)s)"
_FENCE = "WHERE id = %(run)s AND attempt = %(attempt)s AND lease_until IS NOT NULL RETURNING cancelled_by"
_RENEW = f"UPDATE runs_run SET {_LEASE} {_FENCE}"
# One statement, so one round trip and one commit. The inserts join `run`, so the fence stops them too.
_WRITE = f"""
WITH run AS (
    UPDATE runs_run SET {_LEASE}, checkpoint = %(checkpoint)s, total = %(total)s, succeeded = %(succeeded)s,
        failed = %(failed)s, stalls = CASE WHEN %(progressed)s THEN -1 ELSE stalls END
    {_FENCE}
), steps AS (
    INSERT INTO runs_step SELECT new.* FROM run, json_populate_recordset(NULL::runs_step, %(steps)s::json) new
    ON CONFLICT (run_id, number) DO UPDATE SET state = excluded.state, finished_at = excluded.finished_at,
        text = excluded.text, message = excluded.message, "values" = excluded."values"
), iterations AS (
    INSERT INTO runs_iteration
    SELECT new.* FROM run, json_populate_recordset(NULL::runs_iteration, %(iterations)s::json) new
    ON CONFLICT (run_id, number) DO UPDATE SET state = excluded.state, finished_at = excluded.finished_at,
        error = excluded.error, checkpoint = excluded.checkpoint
), days AS (
    INSERT INTO runs_dayoutcome
    SELECT new.* FROM run, json_populate_recordset(NULL::runs_dayoutcome, %(days)s::json) new
    ON CONFLICT (job_id, context_id, day, run_id, variant) DO UPDATE SET state = excluded.state, at = excluded.at
)
SELECT cancelled_by FROM run
"""

Row = dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat()


@dataclass(slots=True)
class Line:
    """A step's row, as far as the step itself fills it in."""

    head: Row
    state: str = State.RUNNING.value
    text: str = ""
    message: str = ""
    values: dict[str, str | None] = field(default_factory=dict)


@dataclass(slots=True)
class Rows:
    """A later row replaces an earlier one with its key, as it will in the table."""

    steps: dict[int, Row] = field(default_factory=dict)
    iterations: dict[int, Row] = field(default_factory=dict)
    days: dict[tuple[int, str, str], Row] = field(default_factory=dict)


class Journal:
    def __init__(self, lease: Lease, checkpoint: Checkpoint, mask: Masker) -> None:
        self.open_lines: list[Line] = []
        self.open_iterations: list[Row] = []
        self._lease = lease
        self._checkpoint = checkpoint
        self._mask = mask
        self._run = lease.run
        self._fence = {"run": self._run.pk, "attempt": self._run.attempt, "lease": float(settings.LEASE_SECONDS)}
        self._closed = Rows()
        self._progressed = False
        self._written_at = time.monotonic()
        # The heartbeat shares what follows.
        self._lock = threading.Lock()
        self._staged = Rows()
        self._staged_state: Row | None = None
        self._staged_open: tuple[list[Line], list[Row]] = ([], [])

    def shown(self, text: str, limit: int = MAX_TEXT) -> str:
        # Masked first, or the cut could leave the start of a secret behind.
        return shortened(self._mask(text), limit)

    def shown_values(self, values: dict[str, str | None]) -> dict[str, str | None]:
        return {name: text and self.shown(text, MAX_VALUE) for name, text in values.items()}

    def add_step(self, line: Line) -> None:
        self._progressed |= line.state == State.SUCCEEDED
        self._closed.steps[line.head["number"]] = self._step_row(line)

    def add_iteration(self, row: Row) -> None:
        self._closed.iterations[row["number"]] = row

    def add_day(self, job_id: int, day: str, variant: str, state: str) -> None:
        where = {"job_id": job_id, "context_id": self._run.context_id, "run_id": self._run.pk}
        self._closed.days[job_id, day, variant] = {**where, "day": day, "variant": variant, "state": state, "at": now()}

    def _step_row(self, line: Line) -> Row:
        return {
            **line.head,
            "state": line.state,
            "finished_at": None if line.state == State.RUNNING else now(),
            "text": line.text and self.shown(line.text),
            "message": line.message and self.shown(line.message),
            "values": self.shown_values(line.values),
        }

    def stage(self) -> None:
        """Call before anything that may take long. If it does, the heartbeat writes the journal up to here."""
        point = self._checkpoint
        state = {"total": point.total, "succeeded": point.succeeded, "failed": point.failed}
        with self._lock:
            self._staged_state = {**state, "checkpoint": orjson.dumps(point), "progressed": self._progressed}
            self._staged_open = (self.open_lines.copy(), self.open_iterations.copy())
            self._staged.steps |= self._closed.steps
            self._staged.iterations |= self._closed.iterations
            self._staged.days |= self._closed.days
        self._closed = Rows()

    def write(self, *, with_open: bool = False) -> None:
        """Makes the journal durable up to here, unless the lease is lost."""
        self.stage()
        give_up = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                with self._lock:
                    return self._write_staged(with_open)
            except (OperationalError, InterfaceError):
                # This worker may be the only one to know that its last step committed, so it holds on.
                if connection.in_atomic_block or time.monotonic() > give_up:
                    raise
                connection.close()
                time.sleep(BEAT_SECONDS)

    def write_if_due(self) -> None:
        """Keeps memory flat and the page live where steps follow each other with nothing to commit."""
        waiting = len(self._closed.steps) + len(self._staged.steps)
        if waiting >= MAX_ROWS or (waiting and time.monotonic() - self._written_at > BEAT_SECONDS):
            self.write(with_open=True)

    def renew(self) -> None:
        """The heartbeat's turn."""
        with self._lock:
            if self._staged_state:
                self._write_staged(with_open=True)
            else:
                self._send(_RENEW, {})

    def _write_staged(self, with_open: bool) -> None:
        if self._staged_state is None:
            return
        steps, iterations = self._staged.steps, self._staged.iterations
        if with_open:
            open_lines, open_iterations = self._staged_open
            steps = steps | {line.head["number"]: self._step_row(line) for line in open_lines}
            iterations = iterations | {row["number"]: row for row in open_iterations}
        tables = {"steps": steps.values(), "iterations": iterations.values(), "days": self._staged.days.values()}
        rows = {name: sql.as_json(list(table)) for name, table in tables.items()}
        # Sealed only now, because most of what is staged is replaced before it is written.
        sealed = {"checkpoint": sealing.seal_json(self._staged_state["checkpoint"])}
        self._send(_WRITE, self._staged_state | sealed | rows)
        self._staged, self._staged_state = Rows(), None
        self._written_at = time.monotonic()

    def _send(self, statement: str, parameters: Row) -> None:
        found = sql.rows(statement, self._fence | parameters, prepare=True)
        self._lease.heard(found[0][0] if found else None)
