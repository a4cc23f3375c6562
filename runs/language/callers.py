"""What a called job is handed: the run variables of the jobs above it, and the names in their `with`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from runs.language import steps
from runs.language.names import Catalog
from runs.language.scope import Scopes
from variables.errors import Invalid


class Callers:
    def __init__(self, catalog: Catalog, suspects: Callable[[str], Iterable[str]]) -> None:
        """`suspects` gives the keys of the jobs that may call a job. It is asked only about unknown names."""
        self._catalog, self._suspects = catalog, suspects
        self._scopes = Scopes(catalog)
        self._calls_of = cache(lambda job: list(self._find_calls(job)))

    def handed(self, job: str, name: str) -> str | None:
        """The key of the run variable that a caller, at any remove, has under this name."""
        above = [job]
        for callee in above:
            for caller, call in self._calls_of(callee):
                if name in dict(call.values) and not self._catalog.variable_key(callee.partition(".")[0], name):
                    return name
                if key := self._scopes.of(caller).run_key(name):
                    return key
                if caller not in above:
                    above.append(caller)
        return None

    def _find_calls(self, job: str) -> Iterator[tuple[str, steps.Call]]:
        for caller in sorted(self._suspects(job)):
            for step in steps.walk(self._catalog.jobs[caller].steps):
                with suppress(Invalid):
                    if (
                        isinstance(step, steps.Call)
                        and self._catalog.job_key(caller.partition(".")[0], step.job) == job
                    ):
                        yield caller, step
