"""A run's connections to its sources: opened when first needed, and kept until the attempt ends."""

from runs.databases import Connection
from runs.models import Run
from runs.sources import open_source

# How many earlier attempts may still have a session in a source.
_EARLIER_ATTEMPTS = 50


class Connections:
    def __init__(self, run: Run, sessions: dict[str, dict[str, list[str]]]) -> None:
        self._run = run
        self._sessions = sessions
        self._set_up: set[tuple[str, str, bool]] = set()
        self._open: dict[tuple[str, str, bool], Connection] = {}

    def get(self, project: str, source: str, *, second: bool = False) -> Connection:
        """`second` gives another connection to the same source, for the reading side of a copy."""
        key = (project, source, second)
        if key in self._open and not self._open[key].usable:
            self._open.pop(key).close()
        if key not in self._open:
            self._set_up.discard(key)
            self._open[key] = self.fresh(project, source)
            self._displace_earlier_attempts(self._open[key])
        if key not in self._set_up:
            if made := self._sessions.get(f"{project}.{source}"):
                self._open[key].execute_autocommit([text for texts in made.values() for text in texts], timeout=10)
            self._set_up.add(key)
        return self._open[key]

    def keep_settings(self, project: str, source: str, step: str, statements: list[str]) -> None:
        """Without this, a new connection would go on with another search path or time zone, and say nothing."""
        made = self._sessions.setdefault(f"{project}.{source}", {})
        made.pop(step, None)
        made[step] = statements
        self._set_up -= {(project, source, False), (project, source, True)}

    def fresh(self, project: str, source: str) -> Connection:
        """A connection that the caller closes, and that a cancel does not reach."""
        return open_source(project, source, self._run.context)

    def cancel(self) -> None:
        for connection in list(self._open.values()):
            connection.cancel()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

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
        # The time tells this run from one with its number in another installation.
        return f"etlvars run {self._run.pk} of {self._run.created_at.timestamp():.6f} attempt {attempt}"
