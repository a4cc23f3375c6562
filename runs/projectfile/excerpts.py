"""Each job's own lines of a project file, so that its comments reach the job's page."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, takewhile
from textwrap import dedent
from typing import Any

from runs.language.nodes import lines_of
from runs.language.parsing import read_job
from runs.language.steps import Job
from variables.errors import Invalid


def job_texts(text: str, data: Any, jobs: Mapping[str, Job]) -> dict[str, str]:
    """Only for jobs whose lines say the same on their own, as those that use another's anchor do not."""
    lines = text.replace("\r\n", "\n").split("\n")
    texts = {}
    for name, line in lines_of(data["jobs"]).items():
        excerpt = _below(lines, line)
        with suppress(Invalid):
            if read_job(excerpt) == jobs[name]:
                texts[name] = excerpt
    return texts


def _below(lines: list[str], heading: int) -> str:
    margin = _indent("".join(lines[heading - 1 : heading]))
    inside = takewhile(lambda line: not line.strip() or _indent(line) > margin, islice(lines, heading, None))
    return dedent("\n".join(inside)).strip("\n") + "\n"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
