"""A job's steps as the boxes of its diagram."""

from collections.abc import Collection
from dataclasses import dataclass

from runs.language import steps
from runs.pages.step_kinds import icon_of
from variables.pages.links import link
from variables.records import GLOBAL
from variables.templatetags.times import duration

_BLOCKS = {"do": "each time", "then": "if true", "else": "if false", "on_failure": "if it fails"}


@dataclass(frozen=True)
class Node:
    kind: str
    icon: str
    name: str
    subject: str
    code: str
    url: str
    facts: list[str]
    blocks: list[tuple[str, str, list["Node"]]]


def nodes(block: steps.Steps, project: str, calls: Collection[str] = ()) -> list[Node]:
    """`calls` holds the qualified names of the jobs that a `call` may link to."""
    return [
        Node(
            kind=step.kind,
            icon=icon_of(step.kind),
            name=step.name,
            subject=_subject(step),
            code=_code(step).strip(),
            url=_callee(step.job, project, calls) if isinstance(step, steps.Call) else "",
            facts=_facts(step),
            blocks=[(key, _BLOCKS[key], nodes(inner, project, calls)) for key, inner in step.blocks.items()],
        )
        for step in block
    ]


def _subject(step: steps.Step) -> str:
    if isinstance(step, steps.ForQuery):
        return f"{step.variable} in the rows of {step.source}"
    if isinstance(step, steps.Sql | steps.Capture):
        return f"on {step.source}"
    return "" if isinstance(step, steps.Command) else step.subject


def _code(step: steps.Step) -> str:
    if isinstance(step, steps.Sql):
        return ";\n".join(each.strip() for each in step.statements)
    if isinstance(step, steps.QueryStep | steps.ForQuery):
        return step.sql
    return step.subject if isinstance(step, steps.Command) else ""


def _facts(step: steps.Step) -> list[str]:
    given = [f"{name} = {text}" for name, text in step.values] if isinstance(step, steps.Call) else []
    options = {
        f"retries: {step.retries}": step.retries,
        f"timeout: {duration(step.timeout)}": step.timeout,
        "repeatable": step.repeatable,
        "autocommit": isinstance(step, steps.Sql) and step.autocommit,
        "continues after an error": isinstance(step, steps.For) and step.on_error == "continue",
        "scope: root": getattr(step, "scope", "") == "root",
    }
    return given + [text for text, holds in options.items() if holds]


def _callee(name: str, project: str, calls: Collection[str]) -> str:
    key = next((key for key in (f"{project}.{name}", f"{GLOBAL}.{name}", name) if key in calls), None)
    return link("job", *key.split(".", 1)) if key else ""
