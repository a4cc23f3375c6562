"""Where times alone do not put history in order, the order of its rows does.

That is so for rows with one time, as when Excel has dropped the seconds, and in the hour that repeats when the clocks
go back. Rows come here oldest first, or in the order of their source keys.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from variables.entries import BATCH, Write
from variables.errors import Invalid
from variables.evidence import Tie, stored_in
from variables.formats.spelling import Spelling
from variables.heads import Key
from variables.importing.repeated_hour import Dated, Misplaced, Table, with_hours_settled
from variables.importing.spool import Spool
from variables.models.entries import MAX_RANK

ENOUGH_STEPS = 100  # to show which way a table runs


def rank_of(source_key: str) -> int:
    return max(-MAX_RANK, min(int(source_key), MAX_RANK)) if source_key else 0


def newest_first(series: Mapping[int, tuple[Table, Key, Spelling]], spool: Spool) -> set[int]:
    """The series of the tables in which a variable's times mostly fall."""
    rises = dict.fromkeys((table for table, _, _ in series.values()), 0)
    undecided, last = set(rises), dict[object, str]()
    for number, _, _, time, source_key, _ in spool:
        if not undecided:
            break
        if number in series and series[number][0] in undecided:
            table, key, spelling = series[number]
            before, last[table, key] = last.get((table, key), time), time
            if before != time and not source_key:
                # A bad time is reported later, and times with and without an offset have no order.
                with suppress(Invalid, TypeError):
                    rises[table] += 1 if spelling.moment(time) >= spelling.moment(before) else -1
            if source_key or abs(rises[table]) == ENOUGH_STEPS:
                undecided.remove(table)
    return {number for number, (table, _, _) in series.items() if rises[table] < 0}


def in_order(rows: Iterable[Dated], misplaced: Misplaced) -> Iterator[Write]:
    """Adds to `misplaced` the entries that some of these writes replace."""
    batch: list[Dated] = []
    for row in _with_returns_keyed(with_hours_settled(rows, misplaced)):
        # A batch ends with a time, so that the rows of a tie are seen together.
        if len(batch) >= BATCH and (row[2].at != batch[-1][2].at or len(batch) >= 10 * BATCH):
            yield from _ranked(batch)
            batch = []
        batch.append(row)
    yield from _ranked(batch)


def _ranked(batch: list[Dated]) -> list[Write]:
    """With no source key, a row is ranked below the stored row of its time that follows it in its table."""
    writes = [write for _, write, _ in batch]
    places = defaultdict[tuple[Table, Tie], list[int]](list)
    for n, (table, write, evidence) in enumerate(batch):
        if not evidence.rank:
            places[table, Tie(write.variable_id, write.context_id, evidence.at, evidence.origin)].append(n)
    tied = [(tie, rows) for (_, tie), rows in places.items() if len(rows) > 1]
    stored = stored_in({tie for tie, _ in tied})
    for tie, rows in (each for each in tied if each[0] in stored):
        ranks, rank = {(key, value): rank for key, value, rank in stored[tie]}, 0
        for n in reversed(rows):
            _, write, evidence = batch[n]
            if (known := ranks.get((evidence.key, write.value))) is not None:
                rank = min(rank, known - 1)
            else:
                writes[n] = write._replace(evidence=evidence._replace(rank=rank))
    return writes


def _with_returns_keyed(rows: Iterable[Dated]) -> Iterator[Dated]:
    """A value that comes back within one time gets a key, or it would be taken for its earlier row.

    The key counts that value's returns, so a file that starts partway through the time has no key that the whole lacks.
    """
    ties: dict[object, tuple[datetime, str | None, dict[str | None, int]]] = {}
    for table, write, evidence in rows:
        if not evidence.key:
            tie = ties.get(key := (table, write.variable_id, write.context_id))
            if tie is None or tie[0] != evidence.at:
                ties[key] = evidence.at, write.value, {write.value: 0}
            elif write.value != tie[1]:
                at, _, returns = tie
                ties[key] = at, write.value, returns
                returns[write.value] = count = returns.get(write.value, -1) + 1
                if count:
                    evidence = evidence._replace(key=str(count))
                    write = write._replace(evidence=evidence)
        yield table, write, evidence
