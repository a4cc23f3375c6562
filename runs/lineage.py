"""Which variables a scenario works out from which, as far as its text shows and in whatever order its steps run."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from runs.frozen import Frozen
from runs.language import steps
from runs.language.usage import texts_of


class Link(NamedTuple):
    """A step of this job gives `key` a value."""

    job: str
    step: steps.Step
    key: str
    reads: set[str]
    # Those of `reads` that it hands on as they are.
    copies: set[str]


@lru_cache(maxsize=64)
def links(frozen: Frozen) -> list[Link]:
    return [
        link
        for job, parsed in frozen.jobs.items()
        for step in steps.walk(parsed.steps)
        for link in _of(frozen, job, step)
    ]


def worked_out_from(frozen: Frozen, key: str) -> set[str]:
    """The variable, and all that may owe their value to it."""
    found = {key}
    while more := {link.key for link in links(frozen) if link.reads & found} - found:
        found |= more
    return found


def copied_into(frozen: Frozen, keys: Collection[str]) -> set[str]:
    """The variables whose value may reach one of these unchanged."""
    found: set[str] = set()
    while more := {each for link in links(frozen) if link.key in {*keys, *found} for each in link.copies} - found:
        found |= more
    return found


def _of(frozen: Frozen, job: str, step: steps.Step) -> Iterator[Link]:
    flow, own = frozen.flow(job), frozen.job(job)
    parts: list[tuple[str, steps.Step]]
    if isinstance(step, steps.Call):
        names = frozen.callee(own, step.job).names
        parts = [(names.key(name), replace(step, values=((name, text),))) for name, text in step.values]
    else:
        parts = [(key, step) for key in flow.assigns_of(step)]
    for key, part in parts:
        texts = texts_of(part) if isinstance(part, steps.Set | steps.Call | steps.ForList) else []
        alone = [own.evaluator.template(text).sole for _, text in texts]
        yield Link(job, step, key, flow.own_reads(part), {each.key for each in alone if each and not each.format})
