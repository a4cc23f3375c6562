"""One run: how far it is, what it did, and which values it used beside today's."""

from functools import cached_property
from typing import Any

from django.db.models.functions import Coalesce

from runs import control, journals, listing, slots
from runs.inputs import ORIGINAL, OVERRIDE
from runs.models import Iteration, Kind, Run, State
from runs.pages import journal
from runs.pages.runs import KINDS, position
from runs.scheduling import pulses
from variables.errors import NotFound, Problem
from variables.pages.base import Page
from variables.pages.links import link

RERUNS_SHOWN = 5
_ORIGINS = {ORIGINAL: "as the first run", OVERRIDE: "overridden"}


class AboutRun(Page):
    section = "runs"

    @cached_property
    def run(self) -> Run:
        return listing.find_run(self.actor, self.kwargs["id"])

    @cached_property
    def resume_refusal(self) -> Problem | None:
        try:
            control.check_resume(self.actor, self.run)
        except Problem as refusal:
            return refusal
        return None

    def remedy(self, offer: dict[str, Any] | None) -> tuple[str, str] | None:
        """The label and the address of the dialog that would put an error right."""
        run, action = self.run, (offer or {}).get("action")
        if not offer or not self.actor.can_write(run.project_id, run.context):
            return None
        known = Coalesce("published", "version")
        unmoved = run.values.filter(variable__heads__context=run.context, variable__heads__version=known)
        # Once the mark has moved again, the old refresh's value would undo that.
        row = unmoved.filter(name=offer["variable"]).first() if action == "rewind" else None
        if row and (mark := row.variable):  # It may have been renamed.
            address = link("variable-rewind", mark.project.code, mark.name, context=run.context, value=offer["value"])
            return "Rewind the watermark", address
        if action == "rerun" and "values" in offer:
            return "Rerun with today's values", link("run-rerun", run.pk, values=offer["values"])
        if action in ("release", "regenerate"):
            route = f"job-{action}" if run.job_id else "variable-release"
            return action.capitalize(), link(route, *run.name.split(".", 1), context=run.context)
        return None


class RunPage(AboutRun):
    template_name = "runs/run/run.html"

    def context(self) -> dict[str, Any]:
        run = self.run
        steps = journal.timeline(run, 0, self._number("steps_after"))
        return {
            "run": run,
            "kind": KINDS[run.kind],
            "owner": self._owner(),
            "unserved": run.active and run.scenario_id and not pulses.alive().get(pulses.worker_of(run.context.queue)),
            "blocker": slots.blocker(run),
            "remedy": self.remedy(run.offer),
            "reruns": run.reruns.only("pk", "state", "rerun_of").order_by("-pk")[:RERUNS_SHOWN],
            "resumes": journals.resumes(run)[:RERUNS_SHOWN],
            "steps": steps,
            "values": self.paginate(self._values()),
            **self._actions(),
            **self._iterations(steps),
        }

    def _number(self, name: str) -> int:
        return position(self.request.GET.get(name))

    def _owner(self) -> str:
        """The page of the job or variable, under today's name."""
        owner = self.run.job or self.run.variable
        if owner is None or owner.deleted_at:
            return ""
        return link("job" if self.run.job else "variable", self.run.project.code, owner.name, context=self.run.context)

    def _actions(self) -> dict[str, Any]:
        actions = control.actions(self.actor, self.run) - (set() if self._owner() else {"rerun"})
        refusal = self.resume_refusal if "resume" in actions else None
        if refusal and refusal.details.get("offer") != "confirm":
            return {"actions": actions - {"resume"}, "no_resume": refusal.message}
        return {"actions": actions}

    def _iterations(self, steps: journal.Timeline) -> dict[str, Any]:
        run, state = self.run, State.FAILED if self.request.GET.get("only") == State.FAILED else None
        chosen = self._chosen()
        after = self._number("after") if "after" in self.request.GET or state else self._window(chosen)
        # A backfill has a row for each day from the start.
        total = run.total if run.waiting and not state and run.kind != Kind.BACKFILL else 0
        shown: dict[str, Any] = {"waiting": run.waiting, "only": state, "chosen": chosen}
        shown |= {"grid": journal.grid(journals.iterations(run, 0, state), after, steps, total)}
        if chosen is None:
            return shown
        inner = journal.timeline(run, chosen.number, self._number("inner_steps_after"))
        shown |= {"inner_steps": inner}
        if inner.has_loop and run.kind != Kind.BACKFILL:
            shown |= {
                "inner_grid": journal.grid(journals.iterations(run, chosen.number), self._number("inner_after"), inner)
            }
        return shown

    def _window(self, chosen: Iteration | None) -> int:
        return journal.window_round(chosen if chosen and not chosen.parent else None)

    def _chosen(self) -> Iteration | None:
        if index := self._number("index"):
            found = journals.iterations(self.run).filter(index=index, number__gte=index).first()
        elif number := self._number("iteration"):
            found = journals.iterations(self.run, None).filter(number=number).first()
        else:
            return journal.worth_a_look(self.run)
        if found is None:
            raise NotFound(f"Run {self.run.pk} has not begun that iteration.")
        return found

    def _values(self) -> list[dict[str, Any]]:
        rows = []
        for used in journals.values(self.actor, self.run):
            row, variable = used.row, used.row.variable
            known = variable is not None and not variable.deleted_at and self.actor.can_read(variable.project_id)
            own = row.fate == row.Fate.STORED and not row.secret and row.assigned == used.today
            # A value that is never stored has nothing to be compared with.
            comparable = known and variable is not None and (variable.persistent or used.today is not None)
            address = (row.name.partition(".")[0], variable.name) if known and variable else None
            rows.append(
                {
                    "row": row,
                    "url": link("variable", *address, context=self.run.context) if address else "",
                    "origin": _ORIGINS.get(row.origin, row.origin),
                    "today": used.today,
                    "comparable": comparable,
                    "own": own,
                    "changed": comparable and used.changed and not own,
                }
            )
        return sorted(rows, key=lambda each: not each["changed"])
