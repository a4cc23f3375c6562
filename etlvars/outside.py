"""A run in this process, as the server sees it: its reads, its assignments, its heartbeat and its end."""

import socket
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from etlvars.errors import ApiError, Error, Unreachable
from etlvars.transport import Api, path
from etlvars.typed import Typed, text, typed

HEARTBEAT = 10  # seconds
# The work is done by the time that a run finishes, so it waits out a restart of the server.
_PATIENCE = 300


class Run:
    def __init__(
        self,
        connect: Callable[[], Api],
        project: str,
        context: str,
        name: str,
        *,
        reason: str,
        repeat: int | None,
        variant: str = "",
    ) -> None:
        self._api, self._lock = connect(), threading.Lock()
        host = socket.gethostname()
        body = {"project": project, "context": context, "name": name, "repeat": repeat, "host": host}
        body |= {"variant": variant, "reason": reason or f"Run of {name} on {host}"}
        self.id: int = self._api.send("POST", "outside-runs/", body, once=True)["id"]
        # Called from another thread when someone cancels the run on the dashboard.
        self.on_cancel: Callable[[], object] = lambda: None
        self.notes: list[str] = []  # after the end: what was not stored, and why
        self._known: dict[str, dict[str, Any]] = {}
        self._assigned: dict[str, dict[str, Any]] = {}  # by qualified name
        self._ended = threading.Event()
        threading.Thread(target=self._beat, args=[connect()], daemon=True).start()

    def get(self, name: str) -> Typed:
        """What this run has set, or else the value when it started. Reading it is recorded."""
        answer = self._known.get(name) or self.read([name])[name]
        answer = self._assigned.get(answer["variable"], answer)
        if answer["value"] is None:
            raise ApiError(f"Variable has no value: {answer['variable']}", 404, "no-value")
        return typed(answer)

    def set(self, name: str, value: Typed | int) -> None:
        """Checks the value now. It is stored when the run succeeds."""
        self.assign({name: text(value)})

    def read(self, names: Collection[str] | None = None, *, secrets: bool = True) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = self._post("reads", {"names": names, "secrets": secrets})["values"]
        self._known |= found
        return found

    def assign(self, values: Mapping[str, str]) -> None:
        for answer in self._post("assignments", {"values": values})["values"].values():
            self._assigned[answer["variable"]] = answer

    def succeed(self) -> None:
        if (state := self._finish()["state"]) != "succeeded":
            raise ApiError(f"Run {self.id} was {state}, so nothing that it set was stored.", 409, "refused")

    def _finish(self, error: str | None = None) -> dict[str, Any]:
        try:
            ended: dict[str, Any] = self._post("finish", {"error": error}, patient=error is None)
        finally:
            self._ended.set()
            self._api.close()
        self.notes = ended["notes"]
        return ended

    def fail(self, error: str) -> None:
        # The program's own error matters more. If the server is away, it will see the run go silent.
        with suppress(Error):
            self._finish(error[:100_000].replace("\x00", "").encode(errors="replace").decode() or "It failed.")

    def _post(self, action: str, body: Mapping[str, Any], *, patient: bool = True) -> Any:
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                with self._lock:
                    return self._api.send("POST", path("outside-runs", self.id, action), body, once=True)
            except (Unreachable, ApiError) as error:
                passing = isinstance(error, Unreachable) or error.status >= 502
                if not (patient and passing) or time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def _beat(self, api: Api) -> None:
        while not self._ended.wait(HEARTBEAT):
            with suppress(Error):
                if api.send("POST", path("outside-runs", self.id, "heartbeat"), {})["state"] == "cancelled":
                    self.on_cancel()
        api.close()
