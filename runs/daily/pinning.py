"""Whether a job can do its work while a backfill holds one of its variables still."""

from contextlib import suppress
from enum import IntEnum
from functools import cache

from runs import lineage
from runs.frozen import Frozen
from runs.language import steps
from runs.language.conditions import Condition
from runs.language.usage import Flow
from variables.errors import Invalid, Problem, Refused
from variables.types import ORDERED, Type


class _Seen(IntEnum):
    NOTHING = 0
    USED = 1
    MOVED = 2  # after it was used
    USED_AGAIN = 3


def suggested(frozen: Frozen) -> str | None:
    """The job's own day, even if it is refused: another variable would load one day again and again."""
    return frozen.day or next(iter(choices(frozen)), None)


def choices(frozen: Frozen) -> list[str]:
    """The keys that a backfill may hold at each day, the job's own day first."""
    keys = []
    for key in frozen.definitions:
        with suppress(Problem):
            keys.append(pinnable(frozen, key))
    return sorted(keys, key=lambda key: (key != frozen.day, frozen.definitions[key].type != "date"))


def pinnable(frozen: Frozen, name: str | None) -> str:
    """The key of the variable that a backfill of this scenario may hold at each day."""
    if marks := [key for key in frozen.assigned if frozen.definitions[key].watermark]:
        raise Refused(
            f"{frozen.root} assigns the watermark {marks[0]}. A backfill stores nothing, "
            "so every day would load the same rows. Launch the job instead."
        )
    key = frozen.job(frozen.root).names.key(name) if name else frozen.day
    if key is None:
        raise Invalid(f"{frozen.root} names no `day`, so say which variable holds the day.", field="variable")
    definition = frozen.definitions.get(key)
    if definition is None or definition.type not in ORDERED:
        raise Invalid(f"{key} must be a declared date, timestamp or number.", field="variable")
    if definition.constant or definition.secret or definition.watermark:
        raise Invalid(f"{key} is a constant, a secret or a watermark, which a backfill cannot set.", field="variable")
    for job, parsed in frozen.jobs.items():
        if any(_loops_over(frozen.flow(job), step, key) for step in steps.walk(parsed.steps)):
            raise Refused(
                f"{job} loops over {key} itself, so each day of a backfill would load the same days again. "
                "Launch it, or backfill a job that loads one day."
            )
    if moving := _job_of_two_days(frozen, key):
        raise Refused(
            f"{moving} uses {key}, assigns it and uses it again. A backfill holds it still, so both uses would get "
            "the same value. Keep the second value in another variable."
        )
    if definition.type != Type.NUMERIC and frozen.day in (None, key):
        _require_called_days_to_follow(frozen, key)
    return key


def _require_called_days_to_follow(frozen: Frozen, key: str) -> None:
    """Assignments to the held variable are skipped, but not a `with`, nor those to a called job's own `day`."""
    days = {day: job for job in frozen.jobs if (day := frozen.job(job).day)}
    following = lineage.worked_out_from(frozen, key)
    stray = [f"{day} is the day of {job}, and gets" for day, job in days.items() if day not in following]
    for link in lineage.links(frozen):
        sets_a_day = isinstance(link.step, steps.Call) if link.key == key else link.key in days
        if sets_a_day and not link.reads & following:
            stray.append(f"Step {link.step.path} of {link.job} gives {link.key}")
    if stray:
        raise Refused(
            f"{stray[-1]} a value that does not come from {key}, so each day of a backfill would load the same day. "
            "Hand the day on through `with`, and let no step replace it."
        )


def _loops_over(flow: Flow, step: steps.Step, key: str) -> bool:
    """Whether a `while` waits for its body to move the variable, or a `for` gives it values that owe it nothing."""
    if isinstance(step, steps.While) and key in Condition(step.test, flow.names).keys:
        return any(key in flow.assigns_of(inner) for inner in steps.walk(step.do))
    return isinstance(step, steps.For) and flow.names.key(step.variable) == key and key not in flow.own_reads(step)


def _job_of_two_days(frozen: Frozen, key: str) -> str | None:
    """A job that uses the variable, moves it on and uses it again. Held still, it would give one day twice."""

    @cache
    def through(job: str, seen: _Seen, *, called: bool) -> _Seen:
        flow = frozen.flow(job)
        reaches_caller = key in frozen.assigned or key in flow.names.root_keys

        def moves(step: steps.Step) -> bool:
            # Called jobs often each work out the same day. Only a value that builds on the last is surely another.
            return not isinstance(step, steps.For) and (not called or (reaches_caller and key in flow.own_reads(step)))

        def block(each: steps.Steps, seen: _Seen) -> _Seen:
            for step in each:
                if isinstance(step, steps.Call):
                    callee = frozen.callee(frozen.job(job), step.job)
                    seen = _used(seen) if key in flow.own_reads(step) else seen
                    if all(callee.names.key(name) != key for name, _ in step.values):
                        seen = through(callee.key, seen, called=True)
                elif key in flow.assigns_of(step):
                    seen = _Seen.MOVED if seen == _Seen.USED and moves(step) else seen
                elif key in flow.uses_of(step):
                    seen = _used(seen)
                if isinstance(step, steps.If):
                    seen = max(block(step.then, seen), block(step.otherwise, seen))
                elif isinstance(step, steps.Loop):
                    before, seen = seen, block(step.do, seen)
                    if before < seen < _Seen.USED_AGAIN:  # The next iteration starts from there.
                        seen = block(step.do, seen)
            return seen

        return block(frozen.jobs[job].steps, seen)

    return next((job for job in frozen.jobs if through(job, _Seen.NOTHING, called=False) == _Seen.USED_AGAIN), None)


def _used(seen: _Seen) -> _Seen:
    return _Seen.USED_AGAIN if seen >= _Seen.MOVED else _Seen.USED
