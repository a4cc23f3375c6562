"""`for` over a query. Its rows are put by in batches, so memory stays flat and a resume sees the same rows."""

from functools import lru_cache
from itertools import count, islice

from runs import sealing
from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.iterations import Pass, iterate
from runs.engine.journal import Line
from runs.engine.memory import unpacked
from runs.engine.steps.assigning import tainted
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
    connection = run.setting.connections.get(run.job.project, step.source)
    statement = run.job.evaluator.sql(step.sql, connection.dialect, run.values)
    line.text = statement.shown
    run.journal.stage()
    looped = (run.job.evaluator.looped(step, row) for row in connection.rows(statement, timeout=run.time_left()))
    rows = (
        run.values.bindings({key: value and tainted(value, statement) for key, value in row.items()}) for row in looped
    )
    total = 0
    for number in count():
        batch = list(islice(rows, BATCH_ROWS))
        if not batch:
            break
        total += len(batch)
        with run.lease.fenced():
            # An attempt that died here left batches, which these replace.
            Batch.objects.update_or_create(
                run=run.lease.run, step=step_number, number=number, defaults={"sealed": sealing.seal(batch)}
            )
    return total
