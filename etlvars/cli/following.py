"""Waiting for a run, and saying how it stands."""

import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from etlvars.cli.options import Args, route
from etlvars.cli.output import harmless, say
from etlvars.errors import ApiError, Unreachable

if TYPE_CHECKING:
    from etlvars.transport import Api

Run = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
_PATIENCE = 120  # seconds without an answer
_QUIET = 5  # seconds between looks at whether anything is there to carry the run out
_NEXT = {
    "failed": (
        "Continue it with `etlvars resume {id}{why}`, or start again with `etlvars rerun {id}{why}`. "
        "If a value was wrong or missing, set it and give the rerun `--values current`."
    ),
    "in-doubt": "Look at its target, then say `etlvars decide {id} done{why}` or `etlvars decide {id} redo{why}`.",
}


def report(args: Args, run: Run) -> None:
    counts = run["iterations"]
    lines = [f"Run {run['id']} of {run['name']} in {run['context']}: {run['state']}."]
    if run.get("parent"):
        lines.append(f"It is a day of the backfill that is run {run['parent']}.")
    if step := run.get("stopped_at"):
        lines.append(f"It stopped at step {step['path']} of {step['job']}: {step['label']}")
    if run.get("blocked_by"):
        lines.append(_blocked(run))
    if counts["total"]:
        lines.append(
            f"Iterations: {counts['succeeded']:,} of {counts['total']:,} succeeded, {counts['failed']:,} failed."
        )
    if run["kind"] == "backfill" and (skipped := run["details"].get("skipped")):
        lines.append(f"Days left out, having succeeded before: {skipped:,}. --all runs them too.")
    say(args, run, "\n".join(lines + run["notes"]))
    if run["error"]:
        print(harmless(run["error"], lines=True), file=sys.stderr)


def finish(args: Args, api: "Api", run: Run) -> int:
    """Waits for the run to end, reports it, and gives the exit status."""
    try:
        run = _watched(api, run) if _active(run) and sys.stderr.isatty() else [run, *_updates(api, run, _QUIET)][-1]
    except KeyboardInterrupt:
        print(f"Run {run['id']} goes on. `etlvars cancel {run['id']}{_why(run)}` stops it.", file=sys.stderr)
        raise
    report(args, run)
    if run["state"] in _NEXT and not args.json:
        print(harmless(_advice(run)), file=sys.stderr)
    return 0 if run["state"] == "succeeded" else 1


def _why(run: Run) -> str:
    """What a suggested command needs, so that it is not refused."""
    return " --reason WHY" if run.get("protected") else ""


def _advice(run: Run) -> str:
    rerun = f"etlvars rerun {run['id']}{_why(run)}"
    if (offer := run["offer"]) and offer["action"] == "rewind" and offer["value"] is not None:
        rewind = shlex.join(["etlvars", "rewind", offer["variable"], offer["value"], "-c", run["context"]])
        return f"That is `{rewind} --reason WHY`, and then `{rerun}`."
    if offer and offer["action"] == "rerun":
        if "variable" in offer:
            return f"Pass it with `{rerun} --param {shlex.quote(offer['variable'])}=VALUE`."
        if "values" in offer:
            return f"Pass it with `{rerun} --param NAME=VALUE`, or set it and say `{rerun} --values {offer['values']}`."
        return f"Start again with `{rerun}`."
    repeats = run["state"] == "failed" and run["iterations"]["succeeded"]
    advice = _NEXT[run["state"]].format(id=run["id"], why=_why(run))
    return f"{advice} A rerun also repeats the iterations that succeeded." if repeats else advice


def _blocked(run: Run) -> str:
    blocker = run["blocked_by"]
    return f"It waits for run {blocker}, which is in doubt. {_NEXT['in-doubt'].format(id=blocker, why=_why(run))}"


def _active(run: Run) -> bool:
    return run["state"] in ("queued", "running")


def _updates(api: "Api", run: Run, every: int) -> Iterator[Run]:
    # The first look comes after one short wait.
    wait, look_at, warned = min(every, 2), 0.0, False
    blocker = None
    while _active(run):
        asked = time.monotonic()
        yield (run := patiently(api.get, route("runs", run["id"]), wait=wait))
        if run["blocked_by"] not in (None, blocker):
            blocker = run["blocked_by"]
            print(_blocked(run), file=sys.stderr)
        if _active(run):
            if not warned and time.monotonic() >= look_at:
                wait, look_at, warned = every, time.monotonic() + _QUIET, _warn_of_dead_parts(api)
            # A busy server answers early.
            time.sleep(max(0, asked + 0.2 - time.monotonic()))


def patiently(ask: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Asks again while the server fails or is away, as when it restarts."""
    give_up = time.monotonic() + _PATIENCE
    while True:
        try:
            return ask(*args, **kwargs)
        except (Unreachable, ApiError) as error:
            if (isinstance(error, ApiError) and error.status < 500) or time.monotonic() > give_up:
                raise
        time.sleep(0.2)


def _warn_of_dead_parts(api: "Api") -> bool:
    with suppress(Unreachable, ApiError):  # The wait goes on without the hint.
        if dead := api.dead_parts():
            parts = ["worker for one of its queues" if part == "queues" else harmless(part) for part in dead]
            print(f"Still waiting. The server sees no {' and no '.join(parts)}.", file=sys.stderr)
            return True
    return False


def _watched(api: "Api", run: Run) -> Run:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(f"Run {run['id']} {run['state']}", total=None)
        for run in _updates(api, run, 1):  # noqa: B020
            counts = run["iterations"]
            done, label = counts["succeeded"] + counts["failed"], f"Run {run['id']} {run['state']}"
            progress.update(bar, description=label, completed=done, total=counts["total"] or None)
    return run
