"""The iterations that fail under `on_error: continue`: put aside while their loop goes on, and taken up again."""

from collections.abc import Iterable
from decimal import Decimal, localcontext

from django.db.models import QuerySet

from runs import sealing
from runs.engine.checkpoints import Frame
from runs.engine.interpreter import Interpreter
from runs.engine.memory import TO_STORE, packed, place, unpacked
from runs.engine.stops import Failed, FailedPartway
from runs.models import Iteration, State
from variables.types import MAX_DIGITS, Type, compare, to_text
from variables.wording import counted


def any_aside(frames: Iterable[Frame]) -> bool:
    """Whether a loop that is under way, or whose failure is being handled, has failed iterations."""
    return any(
        frame.get("aside", {}).get("count") or any_aside(frame.get("failure", {}).get("frames", ())) for frame in frames
    )


class Aside:
    """One loop's. Their state is in their own rows, so the checkpoint does not grow with their number."""

    def __init__(self, run: Interpreter, loop: Frame) -> None:
        self._run, self._loop = run, loop
        resumes = run.checkpoint.resumes
        # `assigned` and `replaced` hold, for each slot, the index of the last iteration that did so.
        self._own = loop.setdefault("aside", {"count": 0, "resumes": resumes, "assigned": {}, "replaced": {}})
        if self._own["resumes"] != resumes:
            # The iteration under way comes first, and gets no second try.
            self._own.update(resumes=resumes, partway=False, after=0, skip=loop.get("iteration", {}).get("number", 0))
            run.journal.write()

    def begin(self, iteration: Frame) -> None:
        iteration["before"] = self._run.values.snapshot()
        self._run.position.written.clear()

    def take_up(self) -> bool:
        """Goes back to where the next failed iteration stopped, if this try has one left."""
        own, run = self._own, self._run
        if "after" not in own:
            return False
        row = self._rows().filter(number__gt=own["after"]).exclude(number=own["skip"]).first()
        if row is None:
            del own["after"]
            return False
        run.time_left()
        own.update(after=row.number, main=self._state())
        kept = sealing.unseal(row.checkpoint)
        self._loop["iteration"] = kept["iteration"]
        run.frames.forget_deeper()
        run.frames.frames.extend(kept["frames"])
        self._enter(kept)
        return True

    def put(self, iteration: Frame, failure: Failed) -> str:
        """Drops what the iteration assigned, and gives all that `take_up` needs."""
        own, run = self._own, self._run
        sealed = sealing.seal({**self._state(), "iteration": iteration, "frames": run.frames.forget_deeper()})
        own["partway"] = own.get("partway") or isinstance(failure, FailedPartway)
        if main := own.pop("main", None):
            self._enter(main)
        else:
            own["count"] += 1
            run.values.restore(iteration["before"])
        return sealed

    def keep(self, iteration: Frame) -> None:
        """Lets what a finished iteration assigned stand."""
        own, written = self._own, self._run.position.written
        outer = len(iteration["before"]["scopes"])
        wrote = {slot: replaced for slot, replaced in written.items() if place(slot)[0] < outer}
        if main := own.pop("main", None):
            own["count"] -= 1
            for slot, replaced in wrote.items():
                self._merge(iteration, slot, replaced, main["values"])
            self._enter(main)
        else:
            written.clear()
            written.update(iteration["before"]["written"])
        for slot, replaced in wrote.items():
            written[slot] = replaced or written.get(slot, False)
            for last in (own["assigned"], own["replaced"]) if replaced else (own["assigned"],):
                last[slot] = max(iteration["index"], last.get(slot, 0))

    def require_none(self) -> None:
        """Fails the loop, so that no later step builds on a partial result."""
        own = self._own
        if not own["count"]:
            return
        self._run.journal.write()
        first = self._rows()[0]
        values = ", ".join(f"{key} = {'NULL' if text is None else text}" for key, text in first.values.items())
        message = f"{counted(own['count'], 'iteration')} failed. The first had {values}: {first.error}"
        if not own["partway"]:
            own["resumes"] = None  # `retries` may take them up too.
        # Raised from a frame further in, because the rows that tell why are the iterations'.
        with self._run.frames:
            raise (FailedPartway if own["partway"] else Failed)(message)

    def _rows(self) -> QuerySet[Iteration]:
        failed = self._run.lease.run.iterations.filter(state=State.FAILED, step=self._loop["step"])
        return failed.order_by("number")

    def _state(self) -> Frame:
        point = self._run.checkpoint
        point.assigned_aside = sorted({*point.assigned_aside, *point.position.scopes[TO_STORE]})
        return {"values": self._run.values.snapshot(), "sessions": self._run.position.sessions}

    def _enter(self, state: Frame) -> None:
        self._run.setup.connections.close()  # What one iteration left in them is not for another.
        self._run.position.sessions = state["sessions"]
        self._run.values.restore(state["values"])

    def _merge(self, iteration: Frame, slot: str, replaced: bool, main: Frame) -> None:
        """What an iteration that was taken up assigned stands, unless a later one assigned it too.

        A number that it only incremented gains what it added, and of two watermarks the greater stays.
        """
        (depth, key), index = place(slot), iteration["index"]
        held, scope = self._run.position.scopes[depth][key], main["scopes"][depth]
        definition = self._run.setup.definitions.get(key)
        was, now = self._number(iteration["before"], key), self._number(main, key)
        if not replaced and self._own["replaced"].get(slot, 0) < index and was is not None and now is not None:
            with localcontext(prec=3 * MAX_DIGITS):
                scope[key] = packed(unpacked(held)._replace(text=to_text(now + Decimal(unpacked(held).text) - was)))
        elif definition and definition.watermark and held and scope.get(key):
            if compare(definition.type, unpacked(held).text, unpacked(scope[key]).text) > 0:
                scope[key] = held
        elif self._own["assigned"].get(slot, 0) < index:
            scope[key] = held

    def _number(self, snapshot: Frame, key: str) -> Decimal | None:
        """The key's value as the loop sees it, if that is a number."""
        held = next((scope[key] for scope in reversed(snapshot["scopes"]) if key in scope), None)
        value = unpacked(held) if held else self._run.setup.start.get(key)
        return Decimal(value.text) if value and value.type == Type.NUMERIC else None
