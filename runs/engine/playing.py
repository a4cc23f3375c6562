"""Takes a run from its checkpoint to its end: first the iterations that failed, then its main line."""

from dataclasses import asdict
from decimal import Decimal, localcontext

from runs.engine.checkpoints import Frame, Position, Redo
from runs.engine.interpreter import Interpreter, Setup
from runs.engine.memory import packed, unpacked
from runs.engine.steps import PERFORMERS
from runs.engine.steps.calls import execute_job
from runs.engine.stops import Failed, Redone
from runs.models import State
from variables.types import MAX_DIGITS, compare, to_text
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
        values = ", ".join(f"{key} = {text}" for key, text in first.values.items())
        count = counted(point.unfinished, "iteration")
        raise Failed(f"{count} failed. The first had {values}: {first.error}")


def _interpret(setup: Setup) -> None:
    run = Interpreter(setup, PERFORMERS)
    execute_job(run, run.job)


def _go_back(setup: Setup, redo: Redo) -> bool:
    """Takes up the position in which the next failed iteration stopped, if there is one."""
    failed = setup.lease.run.iterations.filter(state=State.FAILED, number__gt=redo.after, number__lte=redo.until)
    iteration = failed.exclude(checkpoint="").order_by("number").first()
    if iteration is None:
        return False
    point = setup.checkpoint
    redo.iteration, redo.main = iteration.number, asdict(point.position)
    point.position = Position.opened(iteration.checkpoint)
    point.unfinished -= 1
    return True


def _redo(setup: Setup, redo: Redo) -> None:
    try:
        _interpret(setup)
    except Redone as redone:
        assert redo.main is not None
        main = setup.checkpoint.position = Position(**redo.main)
        for (before, after), scope in zip(redone.scopes, main.scopes, strict=False):
            _merge(setup, before, after, scope)
        redo.after, redo.iteration, redo.main = redo.iteration, 0, None
        setup.connections.close()  # What this iteration left in them is not for the next.


def _merge(setup: Setup, before: Frame, after: Frame, main: Frame) -> None:
    """What the iteration assigned stands unless a later one assigned it too.

    A counter gains what the iteration added, and of two watermarks the greater stays.
    """
    for key, held in after.items():
        definition = setup.definitions.get(key)
        if key in setup.frozen.counters and key in setup.start and held and main.get(key):
            began = unpacked(before[key]) if before.get(key) else setup.start[key]
            with localcontext(prec=3 * MAX_DIGITS):
                total = Decimal(main[key][1]) + Decimal(held[1]) - Decimal(began.text)
            main[key] = packed(unpacked(held)._replace(text=to_text(total)))
        elif definition and definition.watermark and held and main.get(key):
            if compare(definition.type, held[1], main[key][1]) > 0:
                main[key] = held
        elif list(main.get(key) or ()) == list(before.get(key) or ()):
            main[key] = held
