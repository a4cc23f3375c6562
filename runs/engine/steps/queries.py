"""`sql` and `copy`."""

from runs.databases.errors import OutcomeUnknown, SourceError, Unreachable
from runs.engine import effects
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.steps.calls import note_day
from runs.engine.stops import FailedPartway
from runs.language import steps
from runs.language.statements import Statement


def sql(run: Interpreter, step: steps.Sql, line: Line) -> None:
    with effects.settling(run, step, line, step.source):
        connection = run.setting.connections.get(run.job.project, step.source)
        statements = [run.job.evaluator.sql(text, connection.dialect, run.values) for text in step.statements]
        line.text = ";\n".join(statement.shown for statement in statements)
        note_day(run)
        if step.autocommit:
            effects.at_once(run, step, line, lambda: _autocommitted(run, step, statements))
        else:
            effects.in_transaction(
                run, step, line, step.source, lambda target: target.execute(statements, timeout=run.time_left())
            )


def _autocommitted(run: Interpreter, step: steps.Sql, statements: list[Statement]) -> str:
    connection = run.setting.connections.get(run.job.project, step.source)
    try:
        return effects.count_of(connection.execute_autocommit(statements, timeout=run.time_left()))
    except SourceError as error:
        if step.repeatable:
            raise
        if isinstance(error, Unreachable) or len(statements) > 1:
            raise OutcomeUnknown(f"Part of it may have been committed: {error.message}") from None
        run.lease.check()
        # One statement can call a procedure that commits, so it is not retried unasked.
        raise FailedPartway(error.message) from None


def copy(run: Interpreter, step: steps.Copy, line: Line) -> None:
    with effects.settling(run, step, line, step.target):
        source = run.setting.connections.get(run.job.project, step.source, second=True)
        query = run.job.evaluator.sql(step.sql, source.dialect, run.values)
        table = run.job.evaluator.table(step.table, run.values)
        line.text = f"-- into {table} of {step.target}\n{query.shown}"
        note_day(run)
        effects.in_transaction(
            run, step, line, step.target, lambda target: target.copy(source, query, table, timeout=run.time_left())
        )
