"""A function in a forked process, which can be watched and signalled as a `subprocess.Popen` can."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable

from setproctitle import setproctitle

from etlvars.errors import Error


class Fork:
    def __init__(self, title: str, function: Callable[[], int | None], prepare: Callable[[], None]) -> None:
        def run() -> None:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            os.setsid()
            setproctitle(title)
            prepare()
            try:
                sys.exit(function())
            except Error as error:
                sys.exit(f"{title}: {error}")

        self._process = multiprocessing.get_context("fork").Process(target=run)
        self._process.start()
        self.pid = self._process.pid or 0

    def poll(self) -> int | None:
        return self._process.exitcode

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)
