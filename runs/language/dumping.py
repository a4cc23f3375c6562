"""From a job back to the data and the text that `parsing` reads."""

from typing import Any

from runs.language.grammar import JOB_FORM, STEP_FORMS
from runs.language.nodes import dump
from runs.language.steps import Break, Job, Step


def job_data(job: Job) -> dict[str, Any]:
    """JSON in which every scalar is text."""
    return JOB_FORM.write(job) | {"steps": [step_data(step) for step in job.steps]}


def job_text(job: Job) -> str:
    return dump(job_data(job))


def step_data(step: Step) -> dict[str, Any] | str:
    data = STEP_FORMS[type(step)].write(step)
    data |= {key: [step_data(each) for each in block] for key, block in step.blocks.items()}
    if isinstance(step, Break):
        return {"break": "true", **data} if data else "break"
    return data
