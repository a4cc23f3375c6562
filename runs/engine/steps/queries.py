"""`sql` and `copy`."""

from functools import lru_cache

from runs.databases.errors import OutcomeUnknown, SourceError, Unreachable
from runs.engine import effects
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.steps.calls import note_day
from runs.engine.stops import FailedPartway
from runs.language import steps
from runs.language.statements import Statement, session_settings


def sql(run: Interpreter, step: steps.Sql, line: Line) -> None:
    settings: list[str] = []
    with effects.settling(run, step, line, step.source):
        connection = run.setup.connections.get(run.job.project, step.source)
        statements = [run.job.evaluator.sql(text, connection.dialect, run.values) for text in step.statements]
        settings = [text for each in statements for text in _settings(each, connection.dialect)]
        line.text = ";\n".join(statement.shown for statement in statements)
        note_day(run)
        if step.autocommit:
            effects.at_once(run, step, line, lambda: _autocommitted(run, step, statements))
        else:
            effects.in_transaction(
                run, step, line, step.source, lambda target: target.execute(statements, timeout=run.time_left())
            )
    if settings:
        run.setup.connections.keep_settings(run.job.project, step.source, f"{run.job.key} {step.path}", settings)


_settings_of_shape = lru_cache(maxsize=256)(session_settings)


def _settings(statement: Statement, dialect: str) -> list[str]:
    if statement.shape and not _settings_of_shape(statement.shape, dialect):
        return []
    return session_settings(statement.text, dialect)


def _autocommitted(run: Interpreter, step: steps.Sql, statements: list[Statement]) -> str:
    connection = run.setup.connections.get(run.job.project, step.source)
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
        source = run.setup.connections.get(run.job.project, step.source, second=True)
        query = run.job.evaluator.sql(step.sql, source.dialect, run.values)
        table = run.job.evaluator.table(step.table, run.values)
        line.text = f"-- into {table} of {step.target}\n{query.shown}"
        note_day(run)
        effects.in_transaction(
            run, step, line, step.target, lambda target: target.copy(source, query, table, timeout=run.time_left())
        )
