"""Where times alone do not put history in order, the order of its rows does.

That is so for rows with one time, as when Excel has dropped the seconds, and in the hour that repeats when the clocks
go back. Rows come here oldest first, or in the order of their source keys.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from zoneinfo import ZoneInfo

from variables.entries import Write
from variables.evidence import Evidence
from variables.models import Entry
from variables.reading import clear_value

Table = tuple[str, str]  # a file and its sheet
Dated = tuple[Table, Write, Evidence]


def in_order(rows: Iterable[Dated]) -> Iterator[Write]:
    """A value that comes back within one time gets a key, or it would be taken for its earlier row.

    The key counts that value's returns, so a file that starts partway through the time has no key that the whole lacks.
    """
    ties: dict[object, tuple[datetime, str | None, dict[str | None, int]]] = {}
    for table, write, evidence in _with_hours_settled(rows):
        if not evidence.key:
            tie = ties.get(key := (table, write.variable_id, write.context_id))
            if tie is None or tie[0] != evidence.at:
                ties[key] = evidence.at, write.value, {write.value: 0}
            elif write.value != tie[1]:
                at, _, returns = tie
                ties[key] = at, write.value, returns
                returns[write.value] = count = returns.get(write.value, -1) + 1
                if count:
                    write = write._replace(evidence=evidence._replace(key=str(count)))
        yield write


@dataclass(slots=True)
class _Rows:
    """Those that one table has for one variable in one context."""

    last: datetime | None = None
    rose: bool = False
    fell: bool = False
    held: list[Dated] = field(default_factory=list)


def _with_hours_settled(dated: Iterable[Dated]) -> Iterator[Dated]:
    """Holds back the rows of a repeated hour until the rest have shown whether their table is in order."""
    tables: dict[object, dict[tuple[int, int], _Rows]] = defaultdict(lambda: defaultdict(_Rows))
    for each in dated:
        table, write, evidence = each
        # A time that came with an offset has no such zone.
        if isinstance((at := evidence.at).tzinfo, ZoneInfo):
            rows = tables[evidence.origin if evidence.key else table][write.variable_id, write.context_id]
            repeated, last, rows.last = _repeats(at), rows.last, at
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
                yield from _night(list(night), rising=rising and not rows.fell)


def _repeats(at: datetime) -> bool:
    return at.replace(fold=1).timestamp() > at.timestamp()


def _readings(at: datetime) -> tuple[datetime, datetime]:
    return at.astimezone(UTC), at.replace(fold=1).astimezone(UTC)


def _night(rows: list[Dated], *, rising: bool) -> Iterator[Dated]:
    """What is stored counts too: a mirror brings a few rows at a time, and a row must be known when it comes again."""
    _, write, evidence = rows[0]
    earliest, latest = _readings(evidence.at)
    shift, now = latest - earliest, datetime.now(UTC)
    entries = Entry.objects.filter(variable=write.variable_id, context=write.context_id, origin=evidence.origin)
    near = entries.filter(at__range=(earliest - shift, latest + shift))
    stored = defaultdict[tuple[str, datetime], set[str | None]](set)
    for key, at, value, sealed in near.values_list("source_key", "at", "value", "sealed"):
        stored[key, at].add(clear_value(write.variable_id, value, sealed))
    before = (at for key, at in stored if key and (len(key), key) < (len(evidence.key), evidence.key))
    previous = max(before, default=earliest)
    for table, write, evidence in rows:
        first, second = _readings(evidence.at)
        known = [at for at in (first, second) if (evidence.key, at) in stored]
        # A job that runs by the clock has a row at both readings, and only the value tells them apart.
        known = [at for at in known if write.value in stored[evidence.key, at]] or known
        if known == [second] or (known and evidence.key):
            previous = known[0]
        else:
            previous = second if (rising or evidence.key) and first < previous <= second <= now else first
        evidence = evidence._replace(at=previous)
        yield table, write._replace(evidence=evidence), evidence
