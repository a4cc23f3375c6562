"""Whether a job can do its work while a backfill holds one of its variables still."""

from enum import IntEnum
from functools import cache

from runs.frozen import Frozen, FrozenJob
from runs.language import steps
from runs.language.references import candidates
from runs.language.scope import assigned_keys
from runs.language.usage import sql_of, texts_of


class _Seen(IntEnum):
    NOTHING = 0
    USED = 1
    MOVED = 2  # after it was used
    USED_AGAIN = 3


def works_on_two_days(frozen: Frozen, key: str) -> str | None:
    """A job that uses the variable, moves it on and uses it again. Held still, it would give one day twice."""

    @cache
    def through(job: str) -> _Seen:
        return block(frozen.job(job), frozen.job(job).parsed.steps, _Seen.NOTHING)

    def uses(job: FrozenJob, step: steps.Step) -> bool:
        if isinstance(step, steps.MessageStep):
            return False
        texts = [each[1] for each in (*texts_of(step), *sql_of(step))]
        if any(each.key == key for text in texts for each in candidates(text, job.names, colons=True)):
            return True
        if not isinstance(step, steps.Call):
            return False
        callee = frozen.callee(job, step.job)
        return all(callee.names.key(name) != key for name, _ in step.values) and through(callee.key) > _Seen.NOTHING

    def block(job: FrozenJob, each: steps.Steps, seen: _Seen) -> _Seen:
        for step in each:
            if key in assigned_keys(step, job.names):
                seen = _Seen.MOVED if seen == _Seen.USED and not isinstance(step, steps.For) else seen
            elif uses(job, step):
                seen = _Seen.USED_AGAIN if seen >= _Seen.MOVED else _Seen.USED
            if isinstance(step, steps.If):
                seen = max(block(job, step.then, seen), block(job, step.otherwise, seen))
            elif isinstance(step, steps.Loop):
                before, seen = seen, block(job, step.do, seen)
                if before < seen < _Seen.USED_AGAIN:  # The next iteration starts from there.
                    seen = block(job, step.do, seen)
        return seen

    return next((job for job in frozen.jobs if through(job) == _Seen.USED_AGAIN), None)
