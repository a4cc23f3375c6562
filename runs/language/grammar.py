"""The keys of a job and of each kind of step. Parsing, dumping and the JSON Schema all read this table."""

from typing import Any

from runs.language import steps
from runs.language.nodes import lines_of
from runs.language.shapes import (
    FLAG,
    PAIRS,
    TEXT,
    TIME_LIMIT,
    WORD,
    Form,
    Key,
    Misshapen,
    Shape,
    blank_or,
    choice,
    list_of,
    named,
    unordered,
    whole,
)
from variables.types import Type


def _block(data: Any) -> Any:
    if not isinstance(data, list) or not data:
        raise Misshapen("a list of steps")
    return data


def _cap(data: Any) -> int | None:
    try:
        return None if data == "none" else int(_COUNT.read(data))
    except Misshapen as wrong:
        raise Misshapen(f"none or {wrong}") from None


def _nothing(data: Any) -> None:
    if data not in (None, "", "true", True):
        raise Misshapen("written alone, inside an `if` where it depends on a test")


# A block stays data here, because only the parser knows the paths of its steps.
BLOCK = Shape(_block, {"type": "array", "items": {"$ref": "#/$defs/step"}, "minItems": 1}, tuple)

_COUNT = whole(1, 10**11)
_CAP = Shape(_cap, {"anyOf": [_COUNT.schema, {"const": "none"}]}, lambda cap: str(cap).lower())
_SEVERAL = list_of(WORD, least=1)
_STATEMENTS = Shape(
    lambda data: _SEVERAL.read(data if isinstance(data, list) else [data]),
    {"anyOf": [WORD.schema, _SEVERAL.schema]},
    lambda statements: statements[0] if len(statements) == 1 else list(statements),
)
_NOTHING = Shape(_nothing, {"enum": [None, "", True]})
_TYPE = choice(Type)

_SOURCE = Key("source", WORD, "The source that runs the SQL.", required=True)
_SCOPE = Key("scope", choice(["job", "root"]), "`root` keeps the value after a called job ends.")
_DO = Key("do", BLOCK, "The steps of each iteration.", required=True)
_ON_ERROR = Key("on_error", choice(steps.ON_ERROR), "Whether iterations go on after one fails.")
_FOR = Key("for", WORD, "Loops, with this variable holding each value in turn.", "variable", required=True)
_COMMON = (
    Key("name", TEXT, "What the run's page calls this step."),
    Key("retries", whole(0, 100), "How many more times to try after a failure."),
    Key("timeout", TIME_LIMIT, "The time limit, such as `30 seconds`."),
    Key("repeatable", FLAG, "Whether running it twice is harmless."),
    Key("on_failure", BLOCK, "Steps that run when this one has failed."),
)


def _step(keyword: str, field: str, help: str, *keys: Key, shape: Shape = WORD) -> Form:
    return Form(f"A `{keyword}` step", Key(keyword, shape, help, field, required=True), *keys, *_COMMON)


def _for(*keys: Key) -> Form:
    return Form(f"A `for` step with `{keys[0].name}`", _FOR, *keys, _ON_ERROR, _DO, *_COMMON)


STEP_FORMS: dict[type[steps.Step], Form] = {
    steps.Refresh: _step("refresh", "variable", "Assigns the result of the variable's query."),
    steps.Set: _step(
        "set",
        "variable",
        "Assigns a variable. An undeclared name makes a run variable.",
        Key("to", TEXT, "The value.", required=True),
        Key("type", _TYPE, "The type of a run variable."),
        _SCOPE,
    ),
    steps.Increment: _step(
        "increment",
        "variable",
        "Adds to a number, a date or a timestamp.",
        Key("by", WORD, "Such as `1`, `-5`, `1 day` or `1 month`."),
        _SCOPE,
    ),
    steps.Capture: _step(
        "capture",
        "sql",
        "Makes a run variable of each column of the query's one row.",
        _SOURCE,
        Key("types", unordered(named(_TYPE)), "Types for columns, by alias."),
        _SCOPE,
    ),
    steps.Sql: _step(
        "sql",
        "statements",
        "Runs a statement, or a list of them, in one transaction.",
        _SOURCE,
        Key("autocommit", FLAG, "Runs outside a transaction, so that the SQL may commit by itself."),
        shape=_STATEMENTS,
    ),
    steps.Copy: _step(
        "copy",
        "sql",
        "Streams a query's rows into another source's table.",
        _SOURCE,
        Key("target", WORD, "The source that holds the table.", required=True),
        Key("table", WORD, "The table. Its columns are matched to the query's by name.", required=True),
    ),
    steps.Command: _step(
        "command",
        "arguments",
        "Runs an allowed program with these arguments, without a shell.",
        Key("env", PAIRS, "Environment variables for the program."),
        shape=list_of(TEXT, least=1),
    ),
    steps.If: _step(
        "if",
        "test",
        "Branches on a test, such as `DAY <= ${END}`.",
        Key("then", BLOCK, "Steps for when the test holds."),
        Key("else", BLOCK, "Steps for when it does not.", "otherwise"),
    ),
    steps.While: _step(
        "while",
        "test",
        "Loops while a test holds.",
        Key("max_iterations", _CAP, "The loop fails at this many iterations, 100,000 by default."),
        _DO,
    ),
    steps.ForRange: _for(
        Key("from", WORD, "The first number, date or timestamp.", "start", required=True),
        Key("to", WORD, "The last one, which is included.", "end", required=True),
        Key("by", WORD, "Such as `5`, `-1`, `6 hours` or `1 month`."),
    ),
    steps.ForList: _for(Key("in", list_of(TEXT), "The values.", "items", required=True)),
    steps.ForQuery: _for(Key("query", WORD, "SQL that gives the rows.", "sql", required=True), _SOURCE),
    steps.Call: _step(
        "call",
        "job",
        "Runs a job with the caller's values.",
        Key("with", PAIRS, "More values for the called job.", "values"),
    ),
    steps.Publish: _step("publish", "variable", "Stores the assigned value now."),
    steps.Log: _step("log", "text", "Writes to the run's log.", shape=TEXT),
    steps.Sleep: _step("sleep", "duration", "Waits, such as for `30 seconds`."),
    steps.Break: _step("break", "", "Leaves the loop.", shape=_NOTHING),
    steps.Fail: _step("fail", "text", "Fails the run with this message."),
}

SCHEDULE_FORM = Form(
    "A schedule",
    Key("context", WORD, "Where it runs.", required=True),
    Key("cron", WORD, "Five cron fields, read in the context's time zone.", required=True),
    Key("day_offset", whole(-36_500, 36_500), "The job's day, counted from the tick's: -1 is yesterday."),
    Key("with", PAIRS, "Parameters for each run.", "values"),
)
SCHEDULE = Shape(
    lambda data: steps.Schedule(**SCHEDULE_FORM.read(data), lines=lines_of(data)),
    SCHEDULE_FORM.schema,
    SCHEDULE_FORM.write,
)

JOB_FORM = Form(
    "A job",
    Key("description", blank_or(TEXT, ""), "What the job is for."),
    Key("parameters", list_of(WORD), "The variables that can be set at launch."),
    Key("day", WORD, "The date variable that names the day that an execution loads."),
    Key("concurrency", whole(1, 1000), "How many runs may go at once in each context."),
    Key("schedules", list_of(SCHEDULE), "When it runs by itself."),
    Key("steps", BLOCK, "What it does.", required=True),
)
