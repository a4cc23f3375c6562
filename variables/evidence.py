"""Imported history, which is kept as it is and recognised when it comes again."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from variables import sql, types
from variables.errors import Invalid
from variables.heads import Locked
from variables.models.entries import BY_NEWEST
from variables.reading import clear_value
from variables.records import MAX_INDEXED

# Only the as-of index gives this order. With `=` for BETWEEN, the planner would drop the time from it.
_KNOWN = f"""
    SELECT w.n FROM json_to_recordset(%s::json)
        AS w(n int, v bigint, c bigint, at timestamptz, origin text, key text, value text, live bool),
    LATERAL (
        SELECT e.value FROM variables_entry e
        WHERE (e.variable_id, e.context_id, e.origin, e.source_key) = (w.v, w.c, w.origin, w.key)
          AND e.at BETWEEN w.at AND w.at AND (w.live OR e.value IS NOT DISTINCT FROM w.value)
        {BY_NEWEST} LIMIT 1
    ) e
    WHERE e.value IS NOT DISTINCT FROM w.value
"""
# Entries keep the type that they were written in, and stay sealed when a variable is no longer secret.
_REFORMED = """
    SELECT DISTINCT v.id FROM variables_variable v JOIN variables_revision r ON r.variable_id = v.id
    WHERE v.id = ANY(%s::bigint[]) AND (r.type <> v.type OR r.secret AND NOT v.secret)
"""
_STORED = """
    SELECT w.n, e.* FROM json_to_recordset(%s::json)
        AS w(n int, v bigint, c bigint, at timestamptz, origin text, key text),
    LATERAL (
        SELECT e.source_key, e.value, e.sealed, e.rank FROM variables_entry e
        WHERE (e.variable_id, e.context_id, e.origin) = (w.v, w.c, w.origin)
          AND e.at BETWEEN w.at AND w.at AND (w.key IS NULL OR e.source_key = w.key)
        ORDER BY e.at, e.rank, e.version
    ) e
"""


class Evidence(NamedTuple):
    """What a dated row of imported history says of itself. With its value, this recognises it again."""

    at: datetime
    origin: str  # the kind of source, not a file's name; never empty
    key: str = ""
    actor: str = ""
    live: bool = False  # The source holds it now, so a value that this row had before and has again is news.
    rank: int = 0  # Its place among the entries of its time.


class Tie(NamedTuple):
    """The evidence that one origin gives for a variable and a context at one time, under one key or any."""

    v: int
    c: int
    at: datetime
    origin: str
    key: str | None = None


def stored_in(ties: Iterable[Tie]) -> dict[Tie, list[tuple[str, str | None, int]]]:
    """The source key, clear value and rank of each entry, oldest first. A tie with no entries is left out."""
    asked, found = list(ties), defaultdict(list)
    for n, key, value, sealed, rank in _probed(_STORED, [{"n": n, **tie._asdict()} for n, tie in enumerate(asked)]):
        found[asked[n]].append((key, clear_value(asked[n].v, value, sealed), rank))
    return dict(found)


def already_kept(batch: list[tuple[Locked, Evidence, str | None]]) -> set[int]:
    """The places in the batch of the rows that are entries already."""
    probes: list[dict[str, Any]] = [
        {"n": n, "v": head.variable_id, "c": head.context.pk, "value": head.at_rest(value)}
        | {"at": evidence.at, "origin": evidence.origin, "key": evidence.key, "live": evidence.live}
        for n, (head, evidence, value) in enumerate(batch)
        if head.may_hold(evidence.at)
    ]
    reformed = {id for (id,) in sql.rows(_REFORMED, [list({each["v"] for each in probes})])} if probes else set()
    known = {n for (n,) in _probed(_KNOWN, [each for each in probes if each["v"] not in reformed])}
    return known | _kept_in_any_form({each["n"]: batch[each["n"]] for each in probes if each["v"] in reformed})


def _kept_in_any_form(rows: dict[int, tuple[Locked, Evidence, str | None]]) -> set[int]:
    """As `_KNOWN`, where the database cannot compare the values."""
    ties = defaultdict(list)
    for n, (head, evidence, _) in rows.items():
        ties[Tie(head.variable_id, head.context.pk, evidence.at, evidence.origin, evidence.key)].append(n)
    known = set()
    for tie, stored in stored_in(ties).items():
        head = rows[ties[tie][0]][0]
        values = [types.fitted(head.type, value) for _, value, _ in stored]
        ever, latest = set(values), values[-1]
        for n in ties[tie]:
            _, evidence, value = rows[n]
            if value == latest or (value in ever and not evidence.live):
                known.add(n)
    return known


def _probed(statement: str, probes: list[dict[str, Any]]) -> list[Any]:
    """Forbids sorting, or a planner that knows nothing of a new history may read all of it for each probe."""
    if not probes:
        return []
    sql.rows("SET LOCAL enable_sort = off")
    rows = sql.rows(statement, [sql.as_json(probes)])
    sql.rows("SET LOCAL enable_sort TO DEFAULT")
    return rows


def checked_evidence(head: Locked, evidence: Evidence) -> Evidence:
    # In UTC, because two times in one zone compare by their clock faces, which repeat each autumn.
    if (at := evidence.at.astimezone(UTC)) > head.now:
        raise Invalid(f"{head.variable} is dated {evidence.at.isoformat()}, in the future. Is the time zone right?")
    if len(evidence.actor) > MAX_INDEXED:
        raise Invalid(f"An actor's name may have at most {MAX_INDEXED} characters.")
    types.storable(evidence.key + evidence.actor)
    return evidence if at is evidence.at else evidence._replace(at=at)


def watch_mark(head: Locked, evidence: Evidence, value: str | None) -> None:
    """Evidence is kept even where the mark went back. This notes it, in whichever order the rows come."""
    try:
        if not head.yields_to(evidence.at, evidence.rank):
            if not head.rewound and head.below(head.value, value):
                head.regress(value, head.value)
        elif head.below(value, head.regressed_from or head.value):
            head.regress(head.regressed_from or head.value, value)
        elif value is not None:
            head.regressed_at = head.regressed_from = head.regressed_to = None
    except Invalid:
        pass  # marks with and without an offset have no order
