"""The values that one of ODI's sessions started with."""

from datetime import datetime, timedelta

from runs.inputs import PARAMETER
from runs.models import Run, RunValue
from variables import lookup, reading, types
from variables.access import Actor
from variables.credentials import looks_like_credential
from variables.formats.odi.repository import Row
from variables.models import Consumer, Context, Variable
from variables.records import GLOBAL


def starting_values(actor: Actor, run: Run, row: Row, scenario: Consumer | None) -> list[RunValue]:
    used = [use.variable_id for use in scenario.uses.all() if use.variable_id] if scenario else []
    # ODI's times are whole seconds, and a row of the session's first second is most likely its own work.
    before = (run.started_at or run.created_at) - timedelta(microseconds=1)
    values = {
        each.variable: RunValue(
            run=run,
            variable_id=each.variable_id,
            name=each.variable,
            type=each.type,
            secret=each.secret,
            value=None if each.secret else each.clear,
            origin="" if each.origin == reading.Origin.NONE else each.origin,
            version=each.version,
            at=each.at,
        )
        for each in _held(actor, used, run.context, before)
    }
    given = startup_variables(row["startup_variables"])
    variables = lookup.resolve(GLOBAL, given) if given else {}
    values |= {name: _parameter(run, name, text, variables.get(name)) for name, text in given.items()}
    return list(values.values())


def _held(actor: Actor, used: list[int], context: Context, at: datetime) -> list[reading.Reading]:
    """A last value reads as its newest, often the session's own work. An earlier pass may have seen the one before."""
    found = {each.variable_id: each for each in reading.read_many(actor, used, [context], at)}
    later = [key for key, each in found.items() if each.at and each.at > at]
    replaced = reading.read_many(actor, later, [context], at, replaced=True)
    return list((found | {each.variable_id: each for each in replaced if each.at}).values())


def _parameter(run: Run, name: str, text: str, variable: Variable | None) -> RunValue:
    secret = variable.secret if variable else looks_like_credential(name, text)
    converted = types.converted(variable.type, text) if variable else None
    return RunValue(
        run=run,
        variable=variable,
        name=name,
        type=variable.type if variable and converted is not None else types.Type.TEXT,
        secret=secret,
        value=None if secret else text if converted is None else converted,
        origin=PARAMETER,
    )


def startup_variables(text: str) -> dict[str, str]:
    """Lines of `CODE.NAME=value`. Any other line continues the value above it."""
    values: dict[str, str] = {}
    name = None
    for line in text.strip("\r\n").splitlines():
        head, equals, value = line.partition("=")
        code, _, bare = head.partition(".")
        if equals and bare.isidentifier() and f"_{code}".isidentifier():
            name = head
            values[name] = value
        elif name:
            values[name] += f"\n{line}"
    return values
