"""Where times alone do not put history in order, the order of its rows does.

That is so for rows with one time, as when Excel has dropped the seconds, and in the hour that repeats when the clocks
go back. Rows come here oldest first, or in the order of their source keys.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from variables.archives import is_live
from variables.entries import BATCH, Write
from variables.errors import Invalid
from variables.evidence import Evidence, probed
from variables.formats.spelling import Spelling
from variables.heads import Key
from variables.importing.spool import Spool
from variables.models import Entry
from variables.reading import clear_value

ENOUGH_STEPS = 100  # to show which way a table runs
MAX_RANK = 2**63 - 1

# Only the as-of index gives this order.
_TIED = """
    SELECT w.n, w.v, e.* FROM json_to_recordset(%s::json) AS w(n int, v bigint, c bigint, at timestamptz, origin text),
    LATERAL (
        SELECT source_key, value, sealed, rank FROM variables_entry e
        WHERE (e.variable_id, e.context_id, e.origin) = (w.v, w.c, w.origin) AND e.at BETWEEN w.at AND w.at
        ORDER BY e.at, e.rank, e.version
    ) e
"""

Table = tuple[str, str]  # a file and its sheet
Dated = tuple[Table, Write, Evidence]
Misplaced = dict[Key, set[int]]  # the versions of entries that an earlier import put an hour too early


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
    for row in _with_returns_keyed(_with_hours_settled(rows, misplaced)):
        # A batch ends with a time, so that the rows of a tie are seen together.
        if len(batch) >= BATCH and (row[2].at != batch[-1][2].at or len(batch) >= 10 * BATCH):
            yield from _ranked(batch)
            batch = []
        batch.append(row)
    yield from _ranked(batch)


def _ranked(batch: list[Dated]) -> list[Write]:
    """With no source key, a row is ranked below the stored row of its time that follows it in its table."""
    writes = [write for _, write, _ in batch]
    places = defaultdict[tuple[Table, int, int, datetime, str], list[int]](list)
    for n, (table, write, evidence) in enumerate(batch):
        if not evidence.rank:
            places[table, write.variable_id, write.context_id, evidence.at, evidence.origin].append(n)
    ties = [(key, tie) for key, tie in places.items() if len(tie) > 1]
    probes = [{"n": n, "v": v, "c": c, "at": at, "origin": origin} for n, ((_, v, c, at, origin), _) in enumerate(ties)]
    stored = defaultdict[int, dict[tuple[str, str | None], int]](dict)
    for n, variable_id, key, value, sealed, rank in probed(_TIED, probes):
        stored[n][key, clear_value(variable_id, value, sealed)] = rank
    for number, ranks in stored.items():
        rank = 0
        for n in reversed(ties[number][1]):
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


@dataclass(slots=True)
class _Rows:
    """Those that one table has for one variable in one context."""

    first: datetime | None = None
    last: datetime | None = None
    rose: bool = False
    fell: bool = False
    held: list[Dated] = field(default_factory=list)


class _Kept(NamedTuple):
    version: int
    value: str | None
    live: bool


def _with_hours_settled(dated: Iterable[Dated], misplaced: Misplaced) -> Iterator[Dated]:
    """Holds back the rows of a repeated hour until the rest have shown whether their table is in order."""
    tables: dict[object, dict[tuple[int, int], _Rows]] = defaultdict(lambda: defaultdict(_Rows))
    for each in dated:
        table, write, evidence = each
        # A time that came with an offset has no such zone.
        if isinstance((at := evidence.at).tzinfo, ZoneInfo):
            rows = tables[evidence.origin if evidence.key else table][write.variable_id, write.context_id]
            repeated, last, rows.last = _repeats(at), rows.last, at
            rows.first = rows.first or at
            if last and not (repeated and _repeats(last) and at.date() == last.date()):
                rows.rose |= at > last
                rows.fell |= at < last
            if repeated:
                rows.held.append(each)
                continue
        yield each
    for series in tables.values():
        rising = any(rows.rose for rows in series.values())
        for rows in series.values():
            for _, night in groupby(rows.held, lambda each: each[2].at.date()):
                yield from _night(list(night), rows, misplaced, rising=rising and not rows.fell)


def _repeats(at: datetime) -> bool:
    return at.replace(fold=1).timestamp() > at.timestamp()


def _readings(at: datetime) -> tuple[datetime, datetime]:
    return at.astimezone(UTC), at.replace(fold=1).astimezone(UTC)


def _night(rows: list[Dated], series: _Rows, misplaced: Misplaced, *, rising: bool) -> Iterator[Dated]:
    """What is stored counts too: a row must be known when it comes again, and new rows may show it to be later."""
    _, write, evidence = rows[0]
    earliest, latest = _readings(evidence.at)
    shift, now = latest - earliest, datetime.now(UTC)
    entries = Entry.objects.filter(variable=write.variable_id, context=write.context_id, origin=evidence.origin)
    near = entries.filter(at__range=(earliest - shift, latest + shift)).annotate(live=is_live()).order_by("version")
    stored = defaultdict[tuple[str, datetime], list[_Kept]](list)
    night: list[tuple[int | None, Dated]] = []  # Source keys give the stored versions their places among the new.
    for each in near:
        value, key = clear_value(each.variable_id, each.value, each.sealed), evidence.key and each.source_key
        stored[key, each.at].append(_Kept(each.version, value, each.live))
        if key and _repeats(at := each.at.astimezone(evidence.at.tzinfo).replace(fold=0)):
            again = Evidence(at, each.origin, key, each.actor, rank=each.rank)
            night.append((each.version, (rows[0][0], write._replace(value=value), again)))
    previous, doubted, confirmed = earliest - shift, set[int](), set[int]()
    night += [(None, row) for row in rows]
    for version, (table, write, evidence) in sorted(night, key=lambda each: each[1][2].rank):
        first, second = _readings(evidence.at)
        # A job that runs by the clock has a row at both readings, and only the value tells them apart.
        early, late = (
            [kept for kept in stored[evidence.key, at] if evidence.key or kept.value == write.value]
            for at in (first, second)
        )
        shown = {kept.version for kept in early if kept.live}
        known_late = late and (evidence.key or not early or (late[-1].live and not shown))
        ordered = rising or evidence.key
        previous = second if known_late or (ordered and first < previous <= second <= now) else first
        if previous == first:
            confirmed |= shown
        elif evidence.key or (rising and series.first and series.first.astimezone(UTC) < first):
            doubted |= shown  # Only a table that began before the first reading would have a row there too.
        if version is None or (version in shown and previous == second):
            evidence = evidence._replace(at=previous)
            yield table, write._replace(evidence=evidence), evidence
    if moved := doubted - confirmed:
        misplaced[write.variable_id, write.context_id] |= moved
