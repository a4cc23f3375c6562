"""The keys of the project file, and the JSON Schema that describes them to editors."""

from typing import Any

from runs.language.grammar import JOB_FORM, STEP_FORMS
from runs.language.parsing import parse_job
from runs.language.shapes import FLAG, TEXT, WORD, Form, Key, Schema, Shape, blank_or, choice, list_of, named
from variables.records import Drift, OnEmpty, Persistence
from variables.types import Type

_CLEARABLE = blank_or(TEXT, "")


def _of(form: Form) -> Shape:
    return Shape(form.read, form.schema)


_CONTEXT = Form(
    "A context",
    Key("protected", FLAG, "Only operators write and run here, with a reason, and only what was released."),
    Key("timezone", WORD, "Such as Europe/Berlin. Schedules and days are read in it. UTC by default."),
    Key("approval", FLAG, "A second operator approves manual writes, promotions and releases."),
    Key("queue", _CLEARABLE, "The queue of its runs, for workers that only it may use."),
)

_FROM_ENVIRONMENT = Form(
    "A connection", Key("env", WORD, "The environment variable that holds the URL.", required=True)
)
_CONNECTION = Shape(
    lambda data: _FROM_ENVIRONMENT.read(data) if isinstance(data, dict) else {"url": WORD.read(data)},
    {"anyOf": [{"type": "string", "description": "The database's URL."}, _FROM_ENVIRONMENT.schema]},
)

_MIRROR = Form(
    "A mirror",
    Key("source", WORD, "The source that is an ODI repository.", required=True),
    Key("context", WORD, "The context whose connection reaches it.", required=True),
    Key("map", named(_CLEARABLE), "ODI's context codes, each with its context here, or none to skip it.", "mapping"),
    Key("cron", _CLEARABLE, "When to read it."),
    Key("definitions", FLAG, "Whether the repository owns the definitions, which are then read-only here."),
)

_REFRESH_SCHEDULE = Form(
    "A refresh's schedule",
    Key("context", WORD, "Where it runs.", required=True),
    Key("cron", WORD, "Five cron fields, read in the context's time zone.", required=True),
)
_REFRESH = Form(
    "`refresh`",
    Key("source", _CLEARABLE, "The source that runs the query.", "refresh_source"),
    Key("sql", _CLEARABLE, "A read-only query that gives one row and one column.", "refresh_sql"),
    Key("on_empty", choice(OnEmpty), "What NULL or no row leads to."),
    Key("schedules", list_of(_of(_REFRESH_SCHEDULE)), "When it refreshes by itself."),
)
IN_REFRESH = {key.target: key.name for key in _REFRESH.keys.values()}
_NO_REFRESH = {"refresh_source": "", "refresh_sql": "", "on_empty": OnEmpty.FAIL}
_VARIABLE = Form(
    "A variable",
    Key("type", choice(Type), "alphanumeric by default."),
    Key("persistence", choice(Persistence), "What is stored. historize by default."),
    Key("default", blank_or(TEXT), "The value where a context has none stored. Leave it blank for none."),
    Key("description", _CLEARABLE, "What it is for."),
    Key("secret", FLAG, "Encrypted at rest, and masked wherever it is shown."),
    Key("constant", FLAG, "Has only its default, which only an admin may change."),
    Key("watermark", FLAG, "Moves only forward."),
    Key("drift", blank_or(choice(Drift), ""), "Whether contexts should agree on it."),
    Key("max_age", _CLEARABLE, "It is overdue when it has not moved for this long, such as `26 hours`."),
    Key("refresh", blank_or(_of(_REFRESH), _NO_REFRESH), "The query that gives its value."),
)


def _variable(data: Any) -> dict[str, Any]:
    """The fields of a `Definition`, and `schedules`."""
    fields = _VARIABLE.read(data)
    return fields | fields.pop("refresh") if "refresh" in fields else fields


PROJECT_FORM = Form(
    "The project file",
    Key("project", WORD, "The project's code, without a dot.", required=True),
    Key("name", _CLEARABLE, "What people call it."),
    Key("description", _CLEARABLE, "What it is for."),
    Key("contexts", named(_of(_CONTEXT)), "Environments, such as DEV and PROD. All projects share them."),
    Key("sources", named(named(_CONNECTION)), "Databases by logical name, with a connection for each context."),
    Key("mirrors", named(_of(_MIRROR)), "Sources that are ODI repositories."),
    Key("variables", named(Shape(_variable, _VARIABLE.schema)), "Definitions by name. A key left out stays as it is."),
    Key("jobs", named(Shape(parse_job, JOB_FORM.schema)), "Jobs by name."),
)


def json_schema() -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "etlvars project file",
        **PROJECT_FORM.schema,
        "$defs": {"step": {"anyOf": [{"const": "break"}, *(form.schema for form in STEP_FORMS.values())]}},
    }
