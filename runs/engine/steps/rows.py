"""`for` over a query. Its rows are put by in batches, so memory stays flat and a resume sees the same rows."""

from contextlib import closing
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from runs import sealing
from runs.databases import Row
from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.iterations import Pass, iterate
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.steps.assigning import tainted
from runs.engine.steps.marks import bound_for_marks, check_marks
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

    batch = lru_cache(maxsize=1)(partial(_batch, run, frame["batches"]))

    def next_pass(index: int) -> Pass | None:
        if index >= frame["rows"]:
            return None
        row = batch(index // BATCH_ROWS)[index % BATCH_ROWS]
        return Pass.binding({key: held and unpacked(held) for key, held in row.items()})

    iterate(run, step, line, frame["rows"], next_pass)


def _batch(run: Interpreter, step_number: int, number: int) -> list[Frame]:
    return list(sealing.unseal(Batch.objects.get(run=run.lease.run, step=step_number, number=number).sealed))


def _put_by(run: Interpreter, step: steps.ForQuery, line: Line, step_number: int) -> int:
    connection, statement = prepared(run, line, run.job.evaluator, step.source, step.sql)
    evaluator, marks = run.job.evaluator, bound_for_marks(run)
    columns: dict[str, int] = {}  # of those that are bound for a watermark

    def bound(row: Row) -> Frame:
        if marks and not total:
            named = evaluator.looped_columns(step, row)
            columns.update({key: list(row).index(named[key]) for key in marks & named.keys()})
        values = evaluator.looped(step, row)
        return run.values.bindings({key: each and tainted(run, each, statement) for key, each in values.items()})

    total = 0
    with closing(connection.rows(statement, timeout=run.time_left())) as rows:
        while batch := [bound(row) for row in islice(rows, BATCH_ROWS)]:
            place: dict[str, Any] = {"run": run.lease.run, "step": step_number, "number": total // BATCH_ROWS}
            with run.lease.fenced():
                # An attempt that died here left batches, which these replace.
                Batch.objects.update_or_create(**place, defaults={"sealed": sealing.seal(batch)})
            total += len(batch)
    # Only now is the connection free to be asked.
    for start in range(0, total, BATCH_ROWS) if columns else ():
        for row in _batch(run, step_number, start // BATCH_ROWS):
            check_marks(run, connection, {at: row[key] and unpacked(row[key]) for key, at in columns.items()})
    return total
