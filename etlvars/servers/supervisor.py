"""Keeps children running, and stops them in the reverse of the order in which they started."""

import signal
import sys
import time
from collections.abc import Sequence
from types import TracebackType
from typing import NoReturn, Self

from etlvars.errors import Error
from etlvars.servers.child import Child

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LONGEST_DELAY = 15


class Supervisor:
    """As a context manager, it turns a stop signal into an orderly exit."""

    def __init__(self) -> None:
        self.stages: list[Sequence[Child]] = []
        self.delays: dict[str, float] = {}
        self.started_at: dict[str, float] = {}

    def __enter__(self) -> Self:
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, signal.default_int_handler)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for stage in reversed(self.stages):
            for child in stage:
                child.ask_to_stop()
            for child in stage:
                child.finish()
        return kind is KeyboardInterrupt

    def start(self, children: Sequence[Child]) -> None:
        self.stages.append(children)
        for child in children:
            child.start()
        for child in children:
            child.wait_ready()

    def watch(self) -> NoReturn:
        while True:
            for stage in self.stages:
                for child in stage:
                    if not child.running:
                        self._restart(child)
            time.sleep(0.2)

    def _restart(self, child: Child) -> None:
        """At once the first time, then ever more slowly while it keeps dying young."""
        age = time.monotonic() - self.started_at.get(child.name, float("-inf"))
        delay = self.delays.get(child.name, 0)
        if age < delay:
            return
        self.delays[child.name] = 1 if age > 2 * LONGEST_DELAY else min(2 * delay, LONGEST_DELAY)
        self.started_at[child.name] = time.monotonic()
        print(f"{child.name} stopped; starting it again.", file=sys.stderr)
        try:
            child.start()
        except (Error, OSError) as error:
            print(error, file=sys.stderr)
