"""Which of the two hours a row belongs to, when the clocks have gone back and its time has no offset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from variables.archives import is_live
from variables.entries import Write
from variables.evidence import Evidence
from variables.heads import Key
from variables.models import Entry
from variables.reading import clear_value

Table = tuple[str, str]  # a file and its sheet
Dated = tuple[Table, Write, Evidence]
Misplaced = dict[Key, set[int]]  # the versions of entries that an earlier import put an hour too early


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


def with_hours_settled(dated: Iterable[Dated], misplaced: Misplaced) -> Iterator[Dated]:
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


def _stored_near(row: Dated) -> tuple[dict[tuple[str, datetime], list[_Kept]], list[tuple[int, Dated]]]:
    """The entries of a row's night by source key and time, and by version those with a key as rows of their table."""
    table, write, evidence = row
    first, second = _readings(evidence.at)
    entries = Entry.objects.filter(variable=write.variable_id, context=write.context_id, origin=evidence.origin)
    near = entries.filter(at__range=(first - (second - first), second + (second - first)))
    stored, keyed = defaultdict(list), []
    for each in near.annotate(live=is_live()).order_by("version"):
        value, key = clear_value(each.variable_id, each.value, each.sealed), evidence.key and each.source_key
        stored[key, each.at].append(_Kept(each.version, value, each.live))
        if key and _repeats(at := each.at.astimezone(evidence.at.tzinfo).replace(fold=0)):
            again = Evidence(at, each.origin, key, each.actor, rank=each.rank)
            keyed.append((each.version, (table, write._replace(value=value), again)))
    return stored, keyed


def _night(rows: list[Dated], series: _Rows, misplaced: Misplaced, *, rising: bool) -> Iterator[Dated]:
    """What is stored counts too: a row must be known when it comes again, and new rows may show it to be later."""
    stored, keyed = _stored_near(rows[0])
    night: list[tuple[int | None, Dated]] = [*keyed, *((None, row) for row in rows)]
    previous, now = datetime.min.replace(tzinfo=UTC), datetime.now(UTC)
    doubted, confirmed = set[int](), set[int]()  # versions that are stored at the first reading
    for version, (table, write, evidence) in sorted(night, key=lambda each: each[1][2].rank):
        first, second = _readings(evidence.at)
        # A job that runs by the clock has a row at both readings, and only the value tells them apart.
        early, late = (
            [kept for kept in stored.get((evidence.key, at), ()) if evidence.key or kept.value == write.value]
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
