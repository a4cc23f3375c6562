"""ODI's sessions as read-only runs, each with the values that its variables had when it started."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from heapq import nlargest
from itertools import islice
from typing import Any

from django.db.models import Prefetch, Q

from runs.inputs import PARAMETER
from runs.launchers.links import odi_jobs
from runs.mirrors import days
from runs.mirrors.matching import context_named, contexts_by_name
from runs.mirrors.remote import MAX_ID, Remote
from runs.mirrors.screening import Screen
from runs.mirrors.session_values import starting_values
from runs.models import ACTIVE, Job, Kind, Mirror, Run, RunValue, State
from variables import types
from variables.access import Actor
from variables.errors import Invalid, quoted
from variables.formats.odi.directory import split
from variables.formats.odi.repository import Row
from variables.models import Consumer, Context, Use
from variables.wording import MASK

FIRST_PASS = 1000  # A repository's log can reach back years.
EACH_PASS = 5000
# So many unfinished sessions are read again, and as many failed ones: ODI restarts one under its own number.
WATCHED = 500  # Oracle takes 1,000 in one IN.

_TABLE = "snp_session"
SESSION_COLUMNS = ("sess_no", "context_code", "sess_status", "sess_beg")
_COLUMNS = (*SESSION_COLUMNS, "sess_name", "scen_name", "scen_version", "sess_end", "user_name", "startup_variables")
_STATES = {
    "D": State.SUCCEEDED,
    "M": State.SUCCEEDED,
    "E": State.FAILED,
    "R": State.RUNNING,
    "W": State.QUEUED,
    "Q": State.QUEUED,
}
_PROGRESS = ("state", "started_at", "finished_at", "error", "notes")


def key_prefix(mirror: Mirror) -> str:
    return f"mirror/{mirror.qualified}/"


class Sessions:
    def __init__(self, actor: Actor, mirror: Mirror, remote: Remote, screen: Screen) -> None:
        self.actor, self.mirror, self.remote, self.screen = actor, mirror, remote, screen
        self.runs = Run.objects.filter(kind=Kind.MIRRORED, key__startswith=key_prefix(mirror))
        self.watched = {
            run.details["session"]: run
            for states in (ACTIVE, [State.FAILED])
            for run in self.runs.filter(state__in=states).order_by("-id")[:WATCHED]
        }
        self.logged = remote.has(_TABLE, *SESSION_COLUMNS)
        read = list(self._rows(self.watched)) if self.logged else []
        self.cut_short = len(read) >= FIRST_PASS
        rows = screen.rows(_TABLE, read)
        self.rows = {row.number("sess_no"): row for row in rows if screen.passes("a session", partial(_check, row))}
        self.jobs = odi_jobs()
        # The runs that this pass has saved, by each job that launches their scenario.
        self.saved: dict[Job, list[int]] = defaultdict(list)
        self.progressed: list[int] = []  # those of them that an earlier pass had brought
        uses = Use.objects.filter(variable__isnull=False).select_related("variable__project")
        self.in_context = Consumer.objects.filter(tool="odi", kind="scenario", context=mirror.context)
        # Another repository may have a scenario of the same name, in a project with other readers.
        own = self.in_context.filter(origin=mirror.qualified)
        self.scenarios = own.select_related("project").prefetch_related(Prefetch("uses", uses))

    def name_anothers_scenario(self) -> bool:
        """Whether a file or another mirror last brought the scenario of a session that is new or has just started.

        It may be this one's too.
        """
        new = (
            row
            for number, row in self.rows.items()
            if number not in self.watched or (row.word("sess_beg") and not self.watched[number].started_at)
        )
        named = {(row.word("scen_name"), row.word("scen_version")) for row in new}
        found = self.in_context.filter(name__in={name for name, _ in named}).values_list("name", "version")
        return bool(named.intersection(found).difference(found.filter(origin=self.mirror.qualified)))

    def follow(self) -> int:
        """Brings in new sessions and the progress of known ones, and counts both."""
        if not self.logged:
            return 0
        rows, contexts = self.rows, contexts_by_name()
        named = self.scenarios.filter(name__in={row.word("scen_name") for row in rows.values()})
        scenarios = {(each.name, each.version): each for each in named}
        known = self.runs.filter(key__in=[f"{key_prefix(self.mirror)}{number}" for number in rows])
        runs = {run.details["session"]: run for run in known}
        changed = 0
        for number, row in sorted(rows.items()):
            scenario = scenarios.get((row.word("scen_name"), row.word("scen_version")))
            code = row.word("context_code")
            name = self.mirror.context_for(code)
            if context := context_named(contexts, name):
                with self.screen.skipping(f"the session {number}"):
                    changed += self._record(row, runs.get(number), context, scenario)
            elif name:
                why = "There is no such context here. Name one in the mirror's map."
                self.screen.report(f"the sessions in {quoted(code)}", why)
        for job, sessions in self.saved.items():
            days.record(job, Context.objects.all(), Q(pk__in=sessions))
        purged = [run.pk for number, run in self.watched.items() if run.active and number not in rows]
        changed += self.runs.filter(pk__in=purged).update(
            state=State.CANCELLED, error="The session left ODI's log before it was seen to end."
        )
        days.follow([*self.progressed, *purged])
        if self.mirror.last_session is None and self.cut_short and rows:
            self.mirror.first_session = min(rows)
        self.mirror.last_session = max([*rows, self.mirror.last_session or 0])
        return changed

    def _rows(self, watched: dict[int, Run]) -> Iterator[Row]:
        number, last = self.remote.number(_TABLE, "sess_no"), self.mirror.last_session
        for again in (watched, [] if last is None else self._overtaken(last)):
            if again:
                yield from self.remote.rows(_TABLE, _COLUMNS, f"{number} IN ({', '.join(map(str, again))})")
        if last is None:
            fresh = self.remote.rows(_TABLE, _COLUMNS, order=f"{number} DESC")
        else:
            fresh = self.remote.rows(_TABLE, _COLUMNS, f"{number} > {last}", order=number)
        yield from islice(fresh, FIRST_PASS if last is None else EACH_PASS)
        fresh.close()

    def _overtaken(self, last: int) -> list[int]:
        """Agents work side by side, so a session can appear after one with a higher number."""
        recent = set(self.runs.order_by("-id").values_list("details__session", flat=True)[:FIRST_PASS])
        floor = min(recent) if len(recent) == FIRST_PASS else self.mirror.first_session
        number, table = self.remote.number(_TABLE, "sess_no"), self.remote.table(_TABLE)
        logged = self.remote.query(f"SELECT {number} AS n FROM {table} WHERE {number} BETWEEN {floor} AND {last}")
        return nlargest(WATCHED, (each for [text] in logged if (each := int(text)) not in recent))

    def _record(self, row: Row, run: Run | None, context: Context, scenario: Consumer | None) -> bool:
        progress = _progress(row, context)
        if run and all(getattr(run, name) == progress[name] for name in _PROGRESS):
            return False
        self.progressed += [run.pk] if run else []
        had_started = bool(run and run.started_at)
        run = run or self._new_run(row, context, scenario)
        for name, value in progress.items():
            setattr(run, name, value)
        run.created_at = run.created_at if had_started else run.started_at or run.created_at
        values = [] if had_started else starting_values(self.actor, run, row, scenario)
        run.parameters = run.parameters or {
            split(each.name)[1]: MASK if each.secret else each.value for each in values if each.origin == PARAMETER
        }
        # Not the parameters again, in which a new secret may have been masked since they were read.
        run.save(update_fields=_PROGRESS if had_started else None)
        if run.started_at:
            RunValue.objects.bulk_create(values, ignore_conflicts=True)
        for job in self.jobs.get((run.project_id, run.details["scenario"], run.details["version"]), ()):
            self.saved[job].append(run.pk)
        return True

    def _new_run(self, row: Row, context: Context, scenario: Consumer | None) -> Run:
        project = scenario.project if scenario else self.mirror.project
        name, version, number = row.word("scen_name"), row.word("scen_version"), row.number("sess_no")
        return Run(
            kind=Kind.MIRRORED,
            name=f"{project.code}.{name or row.word('sess_name') or number}",
            project=project,
            context=context,
            job=next(iter(self.jobs.get((project.pk, name, version), ())), None),
            actor=row.word("user_name") or "unknown",
            route=self.actor.route,
            key=f"{key_prefix(self.mirror)}{number}",
            details={"mirror": self.mirror.qualified, "session": number, "scenario": name, "version": version},
        )


def _check(row: Row) -> None:
    if abs(number := row.number("sess_no")) > MAX_ID:
        raise row.place.invalid(f"SESS_NO {number} is too large.")


def _progress(row: Row, context: Context) -> dict[str, Any]:
    status = row.word("sess_status").upper()
    state = _STATES.get(status, State.QUEUED)
    return {
        "state": state.value,
        "started_at": _instant(row, "sess_beg", context),
        "finished_at": None if state in ACTIVE else _instant(row, "sess_end", context),
        "error": f"Session {row.id('sess_no')} ended in error. ODI's log has the cause." if status == "E" else "",
        "notes": ["ODI reports warnings."] if status == "M" else [],
    }


def _instant(row: Row, column: str, context: Context) -> datetime | None:
    try:
        return types.parse_instant(row.word(column), context.zone) if row.word(column) else None
    except Invalid as error:
        raise row.place.invalid(f"{column.upper()}: {error.message}") from None
