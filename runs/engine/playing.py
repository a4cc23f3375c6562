"""Takes a run from its checkpoint to its end: first the iterations that failed, then its main line."""

from collections.abc import Iterator
from dataclasses import asdict
from decimal import Decimal, localcontext

from runs.engine.checkpoints import Frame, Position, Redo
from runs.engine.interpreter import Interpreter, Setup
from runs.engine.memory import ROOT, TO_STORE, packed, unpacked
from runs.engine.steps import PERFORMERS
from runs.engine.steps.calls import execute_job
from runs.engine.stops import Failed, Redone
from runs.models import State
from variables.types import MAX_DIGITS, Type, compare, to_text
from variables.wording import counted


def play(setup: Setup) -> None:
    point = setup.checkpoint
    if point.redo:
        while point.redo.iteration or _go_back(setup, point.redo):
            _redo(setup, point.redo)
        point.redo = None
    if not point.through:
        _interpret(setup)
        point.through = True
    if point.unfinished:
        setup.journal.write()
        first = setup.lease.run.iterations.filter(state=State.FAILED).exclude(checkpoint="").earliest("number")
        values = ", ".join(f"{key} = {'NULL' if text is None else text}" for key, text in first.values.items())
        count = counted(point.unfinished, "iteration")
        raise Failed(f"{count} failed. The first had {values}: {first.error}")


def _interpret(setup: Setup) -> None:
    run = Interpreter(setup, PERFORMERS)
    execute_job(run, run.job)


def _go_back(setup: Setup, redo: Redo) -> bool:
    """Takes up the position in which the next failed iteration stopped, if there is one."""
    failed = setup.lease.run.iterations.filter(state=State.FAILED, number__gt=redo.after, number__lte=redo.until)
    iteration = failed.exclude(checkpoint="").exclude(number__in=redo.inherited).order_by("number").first()
    if iteration is None:
        return False
    point = setup.checkpoint
    redo.after = redo.iteration = iteration.number
    redo.main = asdict(point.position)
    point.position = Position.opened(iteration.checkpoint)
    point.unfinished -= 1
    return True


def _redo(setup: Setup, redo: Redo) -> None:
    try:
        _interpret(setup)
    except Redone as redone:
        assert redo.main is not None
        in_handler = any("failure" in frame for frame in setup.checkpoint.position.frames)
        if redone.before and not in_handler:  # What `on_failure` assigns is dropped.
            for main in (redo.main, *_snapshots(redo.main["frames"])):
                _merge(setup, redone.before, setup.checkpoint.position, main)
        setup.checkpoint.position = Position(**redo.main)
        redo.iteration, redo.main = 0, None
        setup.connections.close()  # What this iteration left in them is not for the next.


def _snapshots(frames: list[Frame]) -> Iterator[Frame]:
    """The values that the main line goes back to after an `on_failure`, or if an iteration under way fails."""
    for frame in frames:
        if failure := frame.get("failure"):
            yield failure["values"]
            yield from _snapshots(failure["frames"])
        if before := frame.get("iteration", {}).get("before"):
            yield before


def _merge(setup: Setup, before: Frame, after: Position, main: Frame) -> None:
    """What the iteration assigned stands unless a later step assigned it too.

    A number that it only incremented gains what it added, and of two watermarks the greater stays.
    """
    own = {key: moment for key, moment in after.assigned.items() if moment != before["assigned"].get(key)}
    latest = {key: moment for key, moment in own.items() if moment > main["assigned"].get(key, [])}
    main["assigned"] |= latest
    replaced = {key: moment for key, moment in after.replaced.items() if moment != before["replaced"].get(key)}
    main["replaced"] |= {key: moment for key, moment in replaced.items() if moment > main["replaced"].get(key, [])}
    for home in (TO_STORE, ROOT):
        began, scope = before["scopes"][home], main["scopes"][home]
        for key, held in after.scopes[home].items():
            if key not in own and held == began.get(key):
                continue
            definition = setup.definitions.get(key)
            was, now = _number(setup, before, key), _number(setup, main, key)
            counts = key not in replaced and main["replaced"].get(key, []) <= after.assigned.get(key, [])
            if counts and was is not None and now is not None:
                with localcontext(prec=3 * MAX_DIGITS):
                    scope[key] = packed(unpacked(held)._replace(text=to_text(now + Decimal(held[1]) - was)))
            elif definition and definition.watermark and held and scope.get(key):
                if compare(definition.type, held[1], scope[key][1]) > 0:
                    scope[key] = held
            elif key in latest:
                scope[key] = held


def _number(setup: Setup, snapshot: Frame, key: str) -> Decimal | None:
    """The key's value as the root job sees it, if that is a number."""
    scopes = snapshot["scopes"]
    held = scopes[ROOT].get(key) or scopes[TO_STORE].get(key)
    value = unpacked(held) if held else setup.start.get(key)
    return Decimal(value.text) if value and value.type == Type.NUMERIC else None
