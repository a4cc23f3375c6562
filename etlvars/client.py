"""The Python client."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import Any

from etlvars.outside import Run
from etlvars.transport import Api, path
from etlvars.typed import Typed, text, typed


class Client:
    """Reads and writes one project's variables in one context. Threads and forked processes can share it.

    Without `url` and `token` it finds the server as the command does.
    """

    def __init__(
        self, project: str, context: str, *, url: str | None = None, token: str | None = None, timeout: float = 30
    ) -> None:
        self.project, self.context = project, context
        self._open = partial(Api, url, token, timeout=timeout)
        self._local = threading.local()
        self._values = path("projects", project, "contexts", context, "values")

    @property
    def api(self) -> Api:
        """The connection, for any other route of the API."""
        if getattr(self._local, "pid", None) != os.getpid():
            self._local.api, self._local.pid = self._open(), os.getpid()
        api: Api = self._local.api
        return api

    def read(self, name: str, *, at: date | str | None = None) -> dict[str, Any]:
        """The API's answer: `value` as a string, `type`, `origin`, `version`, `at`, `actor`. It reveals a secret."""
        route, when = self._values + path(name), None if at is None else text(at)
        answer: dict[str, Any] = self.api.get(route, at=when)
        if answer["secret"]:
            answer = self.api.send("POST", f"{route}reveal/", {"at": when}, once=True)
        return answer

    def get(self, name: str, *, at: date | str | None = None) -> Typed:
        """The value in its Python type. A time without an offset is in the context's zone."""
        return typed(self.read(name, at=at))

    def values(self, *, at: date | str | None = None) -> dict[str, Typed]:
        """The project's values by name, without secrets and without variables that have no value."""
        found = self.api.pages(self._values, at=None if at is None else text(at), limit=10_000)
        return {
            each["variable"].partition(".")[2]: typed(each)
            for each in found
            if each["value"] is not None and not each["secret"]
        }

    def set(self, name: str, value: Typed | int, *, reason: str = "", if_version: int | None = None) -> int:
        """Stores the value at once, and gives its version. Once sent, it is never sent again."""
        body = {"value": text(value), "reason": reason, "if_version": if_version}
        return int(self.api.send("PUT", self._values + path(name), body)["version"])

    @contextmanager
    def run(self, name: str | None = None, *, reason: str = "", repeat: int | None = None) -> Iterator[Run]:
        """Records the block as a run. What it sets is stored only if it ends without an exception.

        `repeat` is the id of an earlier run whose values it takes, except for watermarks and secrets.
        """
        name = name or os.path.basename(sys.argv[0]) or "python"
        run = Run(self._open, self.project, self.context, name, reason=reason, repeat=repeat)
        try:
            yield run
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                run.fail(f"{type(error).__name__}: {error}")
                raise
            run.succeed()
            raise
        run.succeed()
