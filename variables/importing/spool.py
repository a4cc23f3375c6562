"""History rows on disk, encrypted, between the pass that reads them and the pass that stores them."""

import heapq
import marshal
import tempfile
from collections.abc import Iterator
from itertools import chain

from variables.encryption import seal_bytes, unseal_bytes

RUN_ROWS = 20_000
RUN_CHARACTERS = 8_000_000
PARTS_A_RUN = 50
SCOPE = "import:spool"

# The number of its series, then line, value, time, source key and actor.
Row = tuple[int, int | None, str | None, str, str, str]


def _source_order(row: Row) -> tuple[int, str]:
    return len(row[4]), row[4]


class Spool:
    """Gives rows back in the order of their source keys, which settles entries of the same second.

    It is a merge sort: sorted runs on disk, read back a small part of each at a time.
    """

    def __init__(self) -> None:
        self.count = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._runs: list[list[tuple[int, int]]] = []  # the offset and size of each part
        self._waiting: list[Row] = []
        self._characters = 0
        self._keyed = False

    def close(self) -> None:
        self._file.close()

    def add(self, row: Row) -> bool:
        """True when this row completed a run."""
        self._waiting.append(row)
        self.count += 1
        self._characters += len(row[2] or "")
        if full := len(self._waiting) >= RUN_ROWS or self._characters >= RUN_CHARACTERS:
            self._write_run()
        return full

    def __iter__(self) -> Iterator[Row]:
        self._write_run()
        runs = map(self._read_run, self._runs)
        return iter(heapq.merge(*runs, key=_source_order) if self._keyed else chain.from_iterable(runs))

    def __reversed__(self) -> Iterator[Row]:
        """For rows with no source key: the last to be added comes first."""
        self._write_run()
        for part in reversed(list(chain.from_iterable(self._runs))):
            yield from reversed(list(self._read_run([part])))

    def _write_run(self) -> None:
        rows, self._waiting, self._characters = self._waiting, [], 0
        if any(row[4] for row in rows):
            self._keyed = True
            rows.sort(key=_source_order)
        step = len(rows) // PARTS_A_RUN + 1
        parts = (seal_bytes(marshal.dumps(rows[n : n + step]), SCOPE) for n in range(0, len(rows), step))
        self._runs.append([(self._file.tell(), self._file.write(part)) for part in parts])

    def _read_run(self, parts: list[tuple[int, int]]) -> Iterator[Row]:
        for offset, size in parts:
            self._file.seek(offset)
            yield from marshal.loads(unseal_bytes(self._file.read(size), SCOPE))
