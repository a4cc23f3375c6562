"""From YAML, or from the JSON that a scenario stores, to a job."""

from itertools import count
from typing import Any

from runs.language import steps
from runs.language.grammar import BLOCK, JOB_FORM, STEP_FORMS
from runs.language.nodes import MAX_DEPTH, at, lines_of, load
from runs.language.shapes import mapping
from runs.language.steps import Job, Step, Steps
from variables.errors import Invalid, nearest, quoted

MAX_STEPS = 2_000

_KINDS = {kind.kind: kind for kind in STEP_FORMS}
_LOOPS = {"from": steps.ForRange, "to": steps.ForRange, "in": steps.ForList, "query": steps.ForQuery}


def read_job(text: str) -> Job:
    data = load(text)
    with at(1):
        return parse_job(data)


def parse_job(data: Any) -> Job:
    fields = JOB_FORM.read(data)
    fields["steps"] = _block(fields["steps"], "", count(1))
    return Job(**fields, lines=lines_of(data))


def _block(data: list[Any], prefix: str, numbers: "count[int]") -> Steps:
    if prefix.count(".") > MAX_DEPTH:
        raise Invalid(f"Steps are nested more than {MAX_DEPTH // 2} deep.")
    block: list[Step] = []
    for index, each in enumerate(data):
        with at(line := lines_of(data).get(index)):
            if next(numbers) > MAX_STEPS:
                raise Invalid(f"A job holds at most {MAX_STEPS:,} steps. Split it, and use `call`.")
            path = f"{prefix}{index + 1}"
            if each == "break":
                block.append(steps.Break(path=path, lines={"break": line} if line else {}))
            else:
                block.append(_step(each, path, numbers))
    return tuple(block)


def _step(data: Any, path: str, numbers: "count[int]") -> Step:
    kind = _kind(data)
    form = STEP_FORMS[kind]
    fields = form.read(data)
    fields.pop("break", None)
    for key in form.keys.values():
        if key.shape is BLOCK and key.target in fields:
            fields[key.target] = _block(fields[key.target], f"{path}.{key.name}.", numbers)
    if kind is steps.If and not fields.keys() & {"then", "otherwise"}:
        raise Invalid("An `if` step needs `then` or `else`.")
    return kind(path=path, lines=lines_of(data), **fields)


def _kind(data: Any) -> type[Step]:
    keywords = [key for key in mapping(data, "A step") if key in _KINDS]
    if "for" in keywords:
        if loop := next((kind for key, kind in _LOOPS.items() if key in data), None):
            return loop
        raise Invalid("A `for` step needs `from` and `to`, or `in`, or `query` and `source`.")
    if len(keywords) > 1:
        raise Invalid(f"A step cannot be both `{keywords[0]}` and `{keywords[1]}`. Start each with a dash.")
    if not keywords:
        first = next(iter(data or ()), "")
        offer = nearest(first, _KINDS) or f" A step is one of {', '.join(_KINDS)}."
        raise Invalid(f"There is no step {quoted(first)}.{offer}")
    return _KINDS[keywords[0]]
