"""The life of a connection: opening, deadlines, cancelling from another thread, and errors fit to be shown."""

import math
import os
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import ClassVar, Self, TypeVar

from runs.databases.addresses import CONNECT_SECONDS, Address
from runs.databases.errors import Cancelled, SourceError, TimedOut, Unreachable, scrubbed
from runs.language.statements import Statement
from variables.wording import MASK

STOP_SECONDS = 5

T = TypeVar("T")


class Session(ABC):
    dialect: ClassVar[str]
    driver_error: ClassVar[type[Exception]]

    def __init__(self, address: Address) -> None:
        self.address = address
        self._cancelled = self._closed = self._abandoned = self._ending = False
        self._work: object | None = None  # names the call in progress
        self._deadline: tuple[float, float] | None = None  # its end, and its length
        self._statements: Sequence[Statement] = ()  # of the call that is under way
        self._secrets: list[str] = []
        self._used_at = time.monotonic()
        self._interrupting = threading.Lock()
        try:
            self._open()
        except (self.driver_error, OSError, ValueError) as error:
            raise Unreachable(address.hidden_in(self._message(error))) from None
        except SourceError:
            raise
        except Exception as error:  # Drivers let anything through when they meet another protocol or an odd option.
            why = address.hidden_in(self._message(error))
            raise Unreachable(f"Check the port and the options of the URL. The driver failed with: {why}") from None

    def _open_in_time(self, open: Callable[[], None]) -> None:
        """For a driver whose own limit does not cover a server that accepts and then says nothing."""
        opened: Future[None] = Future()

        def attempt() -> None:
            try:
                open()
            except Exception as error:
                opened.set_exception(error)
            else:
                opened.set_result(None)

        threading.Thread(target=attempt, daemon=True).start()
        if not wait([opened], CONNECT_SECONDS).done:
            opened.add_done_callback(lambda late: None if late.exception() else self.close())
            raise Unreachable(f"The database did not answer within {CONNECT_SECONDS} seconds.")
        opened.result()

    def cancel(self) -> None:
        """Stop the call in progress, in the database too, and refuse later ones. Any thread may call it."""
        self._cancelled = True
        self._stop(self._work)

    @property
    def usable(self) -> bool:
        return not self._cancelled and self._answers()

    def close(self) -> None:
        self._closed = True
        with self._interrupting, suppress(self.driver_error):
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rollback(self) -> None:
        try:
            self._rollback()
        except self.driver_error:
            self.close()  # which rolls back too

    @contextmanager
    def _working(self, timeout: float | None, statements: Sequence[Statement] = ()) -> Iterator[None]:
        """Make a call stoppable, keep its deadline, and turn the driver's errors into ours."""
        self._statements = statements
        self._secrets = [secret for each in statements for secret in each.secrets]
        self._deadline = None if timeout is None else (time.monotonic() + timeout, timeout)
        timer = self._watch()
        try:
            self._refuse_if_stopped()
            yield
            # MariaDB lets an interrupted function return a value with no error.
            self._refuse_if_stopped()
        except (self.driver_error, UnicodeError) as error:
            raise self._failure(error) from None
        finally:
            self._unwatch(timer)

    def _watch(self, *, ending: bool = False) -> threading.Timer | None:
        """From now on, a cancel or the deadline stops the call. A commit or a rollback is only given up on."""
        self._work, self._ending = object(), ending
        if self._deadline is None:
            return None
        timer = threading.Timer(self._deadline[0] - time.monotonic(), self._stop, [self._work])
        timer.daemon = True
        timer.start()
        return timer

    def _driver_seconds(self) -> int:
        """A limit for the driver that ends after ours, or 0 for none."""
        return max(math.ceil(self._deadline[0] - time.monotonic()), 0) + STOP_SECONDS if self._deadline else 0

    def _unwatch(self, timer: threading.Timer | None) -> None:
        with self._interrupting:  # so that no late interruption hits the next call
            self._work = None
        self._used_at = time.monotonic()
        if timer:
            timer.cancel()

    def _answers(self) -> bool:
        return not (self._closed or self._abandoned) and self._alive()

    def _own_errors(self, batches: Iterator[T]) -> Iterator[T]:
        """Translated here, so that the target of a copy does not take them for its own."""
        try:
            for batch in batches:
                self._refuse_if_stopped()
                yield batch
        except (self.driver_error, UnicodeError) as error:
            raise self._failure(error) from None

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            timer = self._watch(ending=True)
            try:
                self.rollback()
            finally:
                self._unwatch(timer)
            raise

    def _refuse_if_stopped(self) -> None:
        if self._cancelled:
            raise Cancelled("The query was cancelled.")
        if self._deadline and time.monotonic() >= self._deadline[0]:
            raise TimedOut(f"The database did not finish within {round(self._deadline[1], 1):,g} seconds.")

    def _failure(self, error: Exception) -> SourceError:
        self._refuse_if_stopped()
        message = self._message(error, self._secrets)
        return SourceError(message) if self._alive() else Unreachable(f"The connection was lost: {message}")

    def _stop(self, work: object | None) -> None:
        """Interrupt until the call ends, since a request that comes between two statements stops nothing."""
        give_up = time.monotonic() + STOP_SECONDS
        while time.monotonic() < give_up:
            with self._interrupting, suppress(self.driver_error, OSError):
                if work is None or self._work is not work or self._closed:
                    return
                if not self._ending:
                    self._interrupt()
            time.sleep(0.1)
        with self._interrupting, suppress(self.driver_error, OSError):
            if self._work is work and not self._closed:
                self._abandoned = True
                self._abandon()

    def _message(self, error: Exception, secrets: Iterable[str] = ()) -> str:
        message = self._describe(error)
        for password in filter(None, self.address.secrets):
            message = message.replace(password, MASK)
        return scrubbed(message, secrets)

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _alive(self) -> bool:
        """As far as is known without asking the server."""

    @abstractmethod
    def _rollback(self) -> None: ...

    @abstractmethod
    def _interrupt(self) -> None:
        """Ask the database, from another thread, to stop the statement in progress."""

    def _abandon(self) -> None:
        """Stop waiting, from another thread, for a database that does not answer."""
        self._interrupt()

    def _describe(self, error: Exception) -> str:
        return str(error)


def hang_up(descriptor: int) -> None:
    """Wake whoever waits on this socket, and leave closing it to its owner."""
    with socket.socket(fileno=os.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)
