"""The one-step job that launches an imported job or scenario, before it is saved."""

import re
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Count

from runs.language import steps
from runs.launchers.commands import PREFIX
from runs.launchers.tools import TOOLS
from variables.errors import Invalid, Refused, nearest, quoted
from variables.models import Consumer, Project, Use, Variable
from variables.types import Type

_DAY_FORMATS = {Type.TIMESTAMP.value: "%Y-%m-%d %H:%M:%S", Type.NUMERIC.value: "%Y%m%d"}
_PASSED = re.compile(r"(?:-param:|--parameters=)?([^=]+)=\$\{([^{}:]+)(?::([^{}]*))?\}")


class Choices(NamedTuple):
    target: str = ""
    parameters: Collection[str] | None = None
    day: str = ""  # The parameter that a backfill sets.
    day_format: str = ""


class Draft(NamedTuple):
    job: steps.Job
    # A date variable that it needs, where the tool keeps its day as text, a number or a timestamp.
    new_day: str = ""


class Passed(NamedTuple):
    reference: str  # The job's own parameter.
    format: str


def is_launchable(consumer: Consumer) -> bool:
    return consumer.tool in TOOLS and consumer.kind in TOOLS[consumer.tool].kinds


def default_name(consumer: Consumer) -> str:
    return re.sub(r"[^\w-]+", "_", consumer.name).strip("_")[:200] or "JOB"


def default_target(consumer: Consumer) -> str:
    """What stands for {job} in the launcher's command."""
    return str(consumer.details.get("file", consumer.name))


def shared_files(project: Project) -> set[str]:
    """File names such as main.kjb that several jobs have, each in its own folder."""
    jobs = project.consumers.filter(details__has_key="file").values("details__file")
    return {row["details__file"] for row in jobs.annotate(names=Count("name", distinct=True)).filter(names__gt=1)}


def needs_target(consumer: Consumer) -> bool:
    return default_target(consumer) in shared_files(consumer.project)


def description(consumer: Consumer) -> str:
    return f"Starts the {TOOLS[consumer.tool].title} {consumer.kind} {consumer}."


def offered_parameters(consumer: Consumer) -> dict[str, Variable]:
    """By the name that the tool knows. Kettle would drop, without a word, one that the job does not declare."""
    return {
        use.name: use.variable
        for use in consumer.uses.all()
        if use.variable and (use.parameter or (use.parameter is None and consumer.tool == "odi"))
    }


def default_parameters(consumer: Consumer) -> list[str]:
    offered = offered_parameters(consumer).keys() - contested(consumer)
    return [use.name for use in consumer.uses.all() if use.name in offered and _is_passed(consumer, use)]


def contested(consumer: Consumer) -> set[str]:
    """Each job in these tools has its own parameters, and here namesakes are one variable. It may hold another's."""
    uses = [use for use in consumer.uses.all() if use.parameter]
    if consumer.tool in ("kettle", "hop"):
        return {use.name for use in uses if use.variable and use.frozen.get("default") != use.variable.default}
    if consumer.tool != "talend":
        return set()
    others = consumer.project.consumers.filter(tool="talend", superseded=False).exclude(name=consumer.name)
    namesakes = Use.objects.filter(consumer__in=others, parameter=True, name__in=[use.name for use in uses])
    own = consumer.details.get("built_in", ())
    rows = namesakes.values_list("name", "consumer__details__built_in")
    return {name for name, theirs in rows if name in own or name in (theirs or ())}


def _is_passed(consumer: Consumer, use: Use) -> bool:
    # Anyone on the worker's machine could read a secret on the command line.
    if use.variable is None or use.variable.secret:
        return False
    if consumer.tool == "odi":
        # A mirror may be minutes behind. Its copy of a mark that the scenario moves could load a range twice.
        return use.reads_first and not (use.assigns and use.variable.persistent)
    # Talend has its own values for a context's other variables. Kettle hands parameters on to what it calls.
    return use.reads_first or consumer.tool != "talend"


def draft(consumer: Consumer, choices: Choices) -> Draft:
    if not is_launchable(consumer):
        raise Refused(
            "A launcher starts ODI scenarios, Kettle and Talend jobs, and Hop workflows and pipelines. "
            f"{consumer} is not one of those."
        )
    if not choices.target.strip() and needs_target(consumer):
        raise Invalid(
            f"Another job's file is also named {default_target(consumer)}, so say what to launch. "
            f"This one came from {consumer.origin}.",
            field="target",
            option="target",
        )
    tool, offered = TOOLS[consumer.tool], offered_parameters(consumer)
    chosen = default_parameters(consumer) if choices.parameters is None else choices.parameters
    day = choices.day and _parameter(consumer, choices.day, "day")
    names = [*(_parameter(consumer, name, "parameters") for name in chosen), *filter(None, [day])]
    passed = {name: _passed(consumer, offered[name]) for name in names}
    new_day = ""
    if day:
        new_day = "" if offered[day].type == Type.DATE else f"{offered[day].name}_DAY"
        format = choices.day_format or _DAY_FORMATS.get(offered[day].type) or passed[day].format
        passed[day] = Passed(new_day or passed[day].reference, format)
    arguments = [PREFIX + consumer.tool, choices.target.strip() or default_target(consumer)]
    arguments += [consumer.version] if tool.versioned else []
    for name, (reference, format) in passed.items():
        value = f"${{{reference}{format and ':'}{format}}}"
        arguments += [each.format(name=name, value=value) for each in tool.parameter]
    job = steps.Job(
        steps=(steps.Command(path="1", arguments=tuple(arguments)),),
        parameters=tuple(each.reference for each in passed.values()),
        day=passed[day].reference if day else None,
        description=description(consumer),
    )
    return Draft(job, new_day)


def passed_by(job: steps.Job) -> dict[str, Passed]:
    """The parameters that a launching job passes on, by the names that the tool knows."""
    commands = (step for step in steps.walk(job.steps) if isinstance(step, steps.Command))
    found = (_PASSED.fullmatch(argument) for step in commands for argument in step.arguments)
    return {each[1]: Passed(each[2], each[3] or "") for each in found if each and each[2] in job.parameters}


def _passed(consumer: Consumer, variable: Variable) -> Passed:
    reference = variable.name if variable.project_id == consumer.project_id else variable.qualified
    return Passed(reference, TOOLS[consumer.tool].formats.get(variable.type, ""))


def _parameter(consumer: Consumer, name: str, field: str) -> str:
    """The name as the tool knows it. ODI's are qualified, and people may leave the code out."""
    offered = offered_parameters(consumer)
    spellings = {variable.name: key for key, variable in offered.items()} | {key: key for key in offered}
    if name not in spellings:
        raise Invalid(f"{consumer} has no parameter {quoted(name)}.{nearest(name, spellings)}", field=field)
    return spellings[name]
