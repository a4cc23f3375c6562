"""A run's connections to its sources: opened when first needed, and kept until the attempt ends.

A new session is given the settings of the one before, and refuses SQL that needs anything else of it.
"""

import hashlib
from collections.abc import Iterable
from functools import cached_property

from runs.databases import Connection, Outcome
from runs.databases.connection import Transaction
from runs.engine.checkpoints import Checkpoint
from runs.language.traces import LAST_IDS, LOCK, Traces, freed, still_lost
from runs.models import Run
from runs.sources import open_source
from variables import sql
from variables.errors import Problem

# How many earlier attempts may still have a session in a source.
_EARLIER_ATTEMPTS = 50
# These outlast a restart and a failover. Unlike anything in our tables, they are not part of a backup.
_INSTALLATION = "SELECT system_identifier, oid FROM pg_control_system(), pg_database WHERE datname = current_database()"


class Connections:
    def __init__(self, run: Run, checkpoint: Checkpoint) -> None:
        self._run = run
        self._checkpoint = checkpoint
        self._open: dict[tuple[str, str, bool], Connection] = {}
        # What the run left in earlier sessions, and each open one lacks.
        self._lost: dict[Connection, set[str]] = {}

    def get(self, project: str, source: str, *, second: bool = False) -> Connection:
        """`second` gives another connection to the same source, for the reading side of a copy within it."""
        key = (project, source, second)
        if key not in self._open or not self._open[key].still_usable():
            self._close(key)
            self._open[key] = self.fresh(project, source)
            try:
                self._displace_earlier_attempts(self._open[key])
                self._restore(self._open[key], f"{project}.{source}")
            except Problem:
                self._close(key)
                raise
            if second:
                lost = self._lost[self._open[key]]
                lost -= freed(lost, {LOCK})  # the first session holds them for both
        return self._open[key]

    def admit(self, connection: Connection, texts: Iterable[str]) -> None:
        """Refuses SQL that would miss something of an earlier session."""
        if lost := self._lost[connection]:
            left = still_lost(texts, connection.dialect, lost)
            if left.stand_ins:
                connection.execute_autocommit(left.stand_ins, timeout=10)
            # Any other name stays lost until its step has succeeded.
            lost -= LAST_IDS.get(connection.dialect, set()) - left.names

    def keep(self, project: str, source: str, step: str, traces: Traces, *, asker: str = "") -> None:
        """Notes what a step has left in the session. Its latest settings replace those that it made before.

        `asker` is the job, if the step is a query: one that polls for a lock has taken it once.
        """
        kept = self._checkpoint.position.sessions[f"{project}.{source}"]
        kept["settings"].pop(step, None)
        if traces.settings:
            kept["settings"][step] = traces.settings
        made = {*traces.made}
        for old, new in traces.renamed:
            if old in made or old in kept["names"]:
                made.add(new)
        connection = self._open.get((project, source, False))
        lost = self._lost[connection] if connection else set()
        held_before = {*kept["locks"]}
        _count_locks(kept["locks"], traces.locks, lost, asker)
        kept["names"] = sorted(({*kept["names"], *made} - {*traces.dropped, *held_before}).union(kept["locks"]))
        lost -= {*made, *traces.dropped}
        self._close((project, source, True))

    def replaceable(self) -> bool:
        """Whether new sessions could be given all that steps have left in the open ones."""
        sessions = self._checkpoint.position.sessions
        return all(
            self._lost[connection].issuperset(sessions[f"{project}.{source}"]["names"])
            for (project, source, _), connection in self._open.items()
        )

    def fresh(self, project: str, source: str) -> Connection:
        """A connection that the caller closes, and that a cancel does not reach."""
        return open_source(project, source, self._run.context)

    def signed(self, transaction: Transaction | None) -> Transaction | None:
        """The transaction as an intent must hold it, for `outcome`."""
        return transaction and transaction | {"owner": self._owner}

    def outcome(self, project: str, source: str, transaction: Transaction) -> Outcome:
        """One that came with a backup may be the original's live one, so it is waited for and not ended."""
        own = transaction["owner"] == self._owner
        with self.fresh(project, source) as connection:
            return connection.outcome(transaction if own else transaction | {"pid": None})

    def cancel(self) -> None:
        for connection in list(self._open.values()):
            connection.cancel()

    def end_session(self, project: str, source: str) -> None:
        self._close((project, source, False))

    def close(self) -> None:
        for key in list(self._open):
            self._close(key)

    def _close(self, key: tuple[str, str, bool]) -> None:
        if connection := self._open.pop(key, None):
            self._lost.pop(connection, None)
            connection.close()

    def _restore(self, connection: Connection, source: str) -> None:
        sessions = self._checkpoint.position.sessions
        last_ids = LAST_IDS.get(connection.dialect, ()) if source in sessions else ()
        kept = sessions.setdefault(source, {"settings": {}, "names": [], "locks": {}})
        if kept["settings"]:
            connection.execute_autocommit([text for texts in kept["settings"].values() for text in texts], timeout=10)
        self._lost[connection] = {*kept["names"], *last_ids}

    def _displace_earlier_attempts(self, connection: Connection) -> None:
        """A frozen worker cannot commit, but the locks of its open transaction would hold this one up."""
        if connection.dialect != "postgresql":
            return
        attempt = self._run.attempt
        statements = [f"SET application_name = '{self._session_name(attempt)}'"]
        if attempt > 1:
            earlier = range(max(1, attempt - _EARLIER_ATTEMPTS), attempt)
            names = ", ".join(f"'{self._session_name(each)}'" for each in earlier)
            statements.append(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                f" WHERE usename = session_user AND application_name IN ({names})"
            )
        connection.execute_autocommit(statements, timeout=10)

    def _session_name(self, attempt: int) -> str:
        return f"etlvars run {self._run.pk} of {self._owner} attempt {attempt}"

    @cached_property
    def _owner(self) -> str:
        """Tells this run from its copy in a restored backup, and from any other with its number."""
        facts = [*sql.rows(_INSTALLATION, prepare=True)[0], self._run.created_at.timestamp()]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _count_locks(held: dict[str, list[str]], locks: Iterable[tuple[str, bool]], lost: set[str], asker: str) -> None:
    """A lock is held until it has been freed as often as it was taken. `held` has the asker of each taking."""
    for lock, taken in locks:
        if taken:
            askers = [] if lock in lost else held.get(lock, [])
            held[lock] = askers if asker and asker in askers else [*askers, asker]
            lost.discard(lock)
        elif len(held.get(lock, ())) > 1:
            held[lock] = held[lock][:-1]
        else:
            for name in freed(held, {lock}):
                del held[name]
                lost.discard(name)
