"""`sql` and `copy`, and the way to a source for the other steps that query one."""

from functools import lru_cache

from runs.databases import Connection, Pending
from runs.databases.errors import OutcomeUnknown, SourceError
from runs.engine import effects
from runs.engine.interpreter import Interpreter
from runs.engine.journal import Line
from runs.engine.steps.calls import note_day
from runs.engine.stops import FailedPartway
from runs.language import steps
from runs.language.evaluation import Evaluator
from runs.language.statements import Statement, split
from runs.language.tokens import MYSQL
from runs.language.traces import Traces, traces


def prepared(run: Interpreter, line: Line, evaluator: Evaluator, source: str, sql: str) -> tuple[Connection, Statement]:
    """A query with its values in it, and the connection to run it on."""
    connections, project = run.setup.connections, evaluator.names.project
    connection = connections.get(project, source)
    statement = evaluator.sql(sql, connection.dialect, run.values)
    line.text = statement.shown
    connections.admit(connection, [statement.text])
    # Elsewhere a query is rolled back, which leaves nothing but a lock.
    traced = connection.dialect == MYSQL or "advisory_" in statement.text.lower()
    if traced and (left := _traces([statement], connection.dialect)):
        connections.keep(project, source, "", left, asker=run.job.key)
    run.journal.stage()
    return connection, statement


def sql(run: Interpreter, step: steps.Sql, line: Line) -> None:
    connections, frame = run.setup.connections, run.frames.top
    with effects.settling(run, step, line, step.source):
        connection = connections.get(run.job.project, step.source)
        statements = [run.job.evaluator.sql(text, connection.dialect, run.values) for text in step.statements]
        if left := _traces(statements, connection.dialect):
            frame["traces"] = tuple(left)  # for a successor that finds the step done and the source down
        line.text = ";\n".join(statement.shown for statement in statements)
        note_day(run)

        def execute(target: Connection) -> Pending:
            connections.admit(target, (each.text for each in statements))
            return target.execute(statements, timeout=run.time_left())

        if step.autocommit:
            effects.at_once(run, step, line, lambda: _autocommitted(run, step, statements), step.source)
        else:
            effects.in_transaction(run, step, line, step.source, [each.text for each in statements], execute)
    if "traces" in frame:
        connections.keep(run.job.project, step.source, f"{run.job.key} {step.path}", Traces(*frame["traces"]))


@lru_cache(maxsize=256)
def _leaves_nothing(shape: str, dialect: str) -> bool:
    return bool(shape) and not any(traces([shape], dialect))


def _traces(statements: list[Statement], dialect: str) -> Traces | None:
    if all(_leaves_nothing(each.shape, dialect) for each in statements):
        return None
    found = traces((each.text for each in statements), dialect)
    return found if any(found) else None


def _autocommitted(run: Interpreter, step: steps.Sql, statements: list[Statement]) -> str:
    connection = run.setup.connections.get(run.job.project, step.source)
    run.setup.connections.admit(connection, (each.text for each in statements))
    try:
        return effects.count_of(connection.execute_autocommit(statements, timeout=run.time_left()))
    except SourceError as error:
        if step.repeatable:
            raise
        if error.may_have_committed or sum(len(split(each.text, connection.dialect)) for each in statements) > 1:
            raise OutcomeUnknown(f"Part of it may have been committed: {error.message}") from None
        run.lease.check()
        # One statement can call a procedure that commits, so it is not retried unasked.
        raise FailedPartway(error.message) from None


def copy(run: Interpreter, step: steps.Copy, line: Line) -> None:
    connections = run.setup.connections
    with effects.settling(run, step, line, step.target):
        source = connections.get(run.job.project, step.source, second=step.source == step.target)
        query = run.job.evaluator.sql(step.sql, source.dialect, run.values)
        table = run.job.evaluator.table(step.table, run.values)
        line.text = f"-- into {table} of {step.target}\n{query.shown}"
        note_day(run)

        def execute(target: Connection) -> Pending:
            connections.admit(source, [query.text])
            connections.admit(target, [table])
            return target.copy(source, query, table, timeout=run.time_left())

        effects.in_transaction(run, step, line, step.target, [table], execute)
