"""Thinning a long history in the database: each slice of time keeps its lowest, highest and latest entry."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from variables import sql
from variables.models import Head
from variables.models.entries import BY_NEWEST

SLICES = 200
WHOLE = 3 * SLICES  # A history of up to this many entries is not thinned.
STRETCH = 256
LONG = 20_000  # From this many entries on, a history is summarised before anyone asks.

# Orders numbers and ISO times. Text gets its hash, so that a short-lived other text is an extreme too.
_HEIGHT = r"""CASE
    WHEN e.value IS NULL THEN '-infinity'
    WHEN e.type = 'numeric' AND NOT e.sealed THEN e.value::float8
    WHEN e.value ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2}|$)'
        THEN rpad(translate(left(e.value, 19), '-T: ', ''), 14, '0')::float8
    WHEN e.value ~ '^-?[0-9]{1,38}(\.[0-9]{1,38})?$' THEN e.value::float8
    ELSE hashtext(e.value) END"""
_EXTREMES = """
    (min(ARRAY[height, version]))[2]::int, (max(ARRAY[height, version]))[2]::int,
    (max(ARRAY[date_part('epoch', at), rank, version]))[3]::int
"""
_OF_HEAD = "e.variable_id = h.variable_id AND e.context_id = h.context_id"
# Where most histories are short, the planner would as soon walk this one's whole index of times. So these two
# ask for the order of versions, and for one version at a time.
_STRETCH = f"""(
    SELECT * FROM variables_entry e
    WHERE {_OF_HEAD} AND e.version BETWEEN n * {STRETCH} + 1 AND (n + 1) * {STRETCH} ORDER BY version
) e"""
_VERSION = f"LATERAL (SELECT * FROM variables_entry e WHERE {_OF_HEAD} AND e.version = wanted LIMIT 1) e"

_SUMMARISE = f"""
    INSERT INTO variables_stretch (head_id, number, first_at, last_at, lowest, highest, latest)
    SELECT h.id, n, summary.*
    FROM variables_head h,
         generate_series(
             (SELECT coalesce(max(number) + 1, 0) FROM variables_stretch WHERE head_id = h.id),
             h.arrivals / {STRETCH} - 1
         ) n,
         LATERAL (
             SELECT min(at), max(at), {_EXTREMES}
             FROM (SELECT at, rank, version, {_HEIGHT} height FROM {_STRETCH} OFFSET 0) e
         ) summary (first_at)
    WHERE h.id = ANY(%s::bigint[]) AND h.live > {WHOLE} AND summary.first_at IS NOT NULL
    ORDER BY h.id, n
    ON CONFLICT DO NOTHING
"""
# A stretch stands in for its entries where it is no longer than a slice, lies inside the period and has
# nothing archived. Any other is read entry by entry. OFFSET 0 keeps each read a probe of the index.
_THIN = f"""
    WITH h AS MATERIALIZED (
        SELECT h.*, (
            SELECT coalesce(range_agg(versions), '{{}}') FROM variables_archive e
            WHERE {_OF_HEAD} AND undone_at IS NULL
        ) archived
        FROM variables_head h WHERE id = ANY(%(heads)s::bigint[])
    ), stretches AS MATERIALIZED (
        SELECT h.variable_id, h.context_id, h.live, h.archived, n, ARRAY[lowest, highest, latest] kept,
               coalesce(
                   first_at >= %(since)s AND last_at <= %(until)s AND last_at - first_at <= %(slice)s
                   AND h.live > {WHOLE} AND NOT versions && archived, false
               ) summarised
        FROM h CROSS JOIN generate_series(0, (h.arrivals - 1) / {STRETCH}) n
        CROSS JOIN int4range(n * {STRETCH} + 1, (n + 1) * {STRETCH} + 1) versions
        LEFT JOIN variables_stretch s ON s.head_id = h.id AND s.number = n
        WHERE NOT versions <@ archived AND coalesce(last_at >= %(since)s AND first_at <= %(until)s, true)
    ), candidates AS (
        SELECT h.variable_id, h.context_id, h.live, h.summarised, e.* FROM stretches h, LATERAL (
            SELECT at, rank, version, {_HEIGHT} height FROM unnest(kept) wanted, {_VERSION} WHERE h.summarised
            UNION ALL
            SELECT at, rank, version, {_HEIGHT} FROM (SELECT * FROM {_STRETCH} WHERE NOT h.summarised OFFSET 0) e
            WHERE at BETWEEN %(since)s AND %(until)s AND NOT version <@ archived
            OFFSET 0
        ) e
    ), slices (variable_id, context_id, kept, count, summarised) AS (
        SELECT variable_id, context_id, ARRAY[{_EXTREMES}], count(*), bool_or(summarised) FROM candidates
        GROUP BY variable_id, context_id,
                 CASE WHEN live <= {WHOLE} THEN version
                 ELSE floor(date_part('epoch', at - %(since)s) / date_part('epoch', %(slice)s)) END
    )
    SELECT h.context_id, e.* FROM slices h, LATERAL (
        SELECT at, rank, version, value, sealed, actor, h.summarised OR h.count > count(*) OVER ()
        FROM (SELECT DISTINCT unnest(kept) wanted) versions, {_VERSION}
    ) e
    UNION ALL
    SELECT h.context_id, e.* FROM h, LATERAL (
        SELECT at, rank, version, value, sealed, actor, false FROM variables_entry e
        WHERE {_OF_HEAD} AND at < %(since)s AND %(carry)s AND NOT version <@ archived
        {BY_NEWEST} LIMIT 1
    ) e
    ORDER BY at, rank, version
"""


def summarise_long_histories() -> None:
    sql.rows(_SUMMARISE, [list(Head.objects.filter(live__gte=LONG).values_list("pk", flat=True))])


def thinned(head_ids: Sequence[int], since: datetime, until: datetime, *, carry: bool) -> list[Any]:
    """Rows of (context id, time, rank, version, value, sealed, actor, whether neighbours were left out).

    `carry` adds the entry that was current at `since`. The first call for a history reads all of it.
    """
    sql.rows(_SUMMARISE, [list(head_ids)])
    slice = max((until - since) / SLICES, datetime.resolution)
    period = {"since": since, "until": until, "slice": slice, "carry": carry}
    return sql.rows(_THIN, {"heads": list(head_ids), **period})
