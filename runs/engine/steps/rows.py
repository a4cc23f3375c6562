"""`for` over a query. Its rows are put by in batches, so memory stays flat and a resume sees the same rows."""

from contextlib import closing
from functools import lru_cache
from itertools import islice
from typing import Any

from runs import sealing
from runs.databases import Row
from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.iterations import Pass, iterate
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.steps.assigning import origin_of, tainted
from runs.engine.steps.queries import prepared
from runs.language import steps
from runs.models import Batch

BATCH_ROWS = 200


def for_query(run: Interpreter, step: steps.ForQuery, line: Line) -> None:
    frame = run.frames.top
    if "rows" not in frame:
        frame["rows"] = _put_by(run, step, line, frame["number"])
        frame["batches"], frame["sql"] = frame["number"], line.text
    line.text = frame["sql"]

    @lru_cache(maxsize=1)
    def batch(number: int) -> list[Frame]:
        found = Batch.objects.get(run=run.lease.run, step=frame["batches"], number=number)
        return list(sealing.unseal(found.sealed))

    def next_pass(index: int) -> Pass | None:
        if index >= frame["rows"]:
            return None
        row = batch(index // BATCH_ROWS)[index % BATCH_ROWS]
        return Pass.binding({key: held and unpacked(held) for key, held in row.items()})

    iterate(run, step, line, frame["rows"], next_pass)


def _put_by(run: Interpreter, step: steps.ForQuery, line: Line, step_number: int) -> int:
    connection, statement = prepared(run, line, run.job.evaluator, step.source, step.sql)
    origin = origin_of(connection, run.job.project, step.source)

    def bound(row: Row) -> Frame:
        values = run.job.evaluator.looped(step, row)
        return run.values.bindings({key: each and tainted(each, statement, origin) for key, each in values.items()})

    total = 0
    with closing(connection.rows(statement, timeout=run.time_left())) as rows:
        while batch := [bound(row) for row in islice(rows, BATCH_ROWS)]:
            place: dict[str, Any] = {"run": run.lease.run, "step": step_number, "number": total // BATCH_ROWS}
            with run.lease.fenced():
                # An attempt that died here left batches, which these replace.
                Batch.objects.update_or_create(**place, defaults={"sealed": sealing.seal(batch)})
            total += len(batch)
    return total
