"""The SQL that finds a variable's definition and stored value, now or at an earlier instant.

Its joins follow the variable `v`. They add the definition as a table, say `d`, and the stored value as `d_stored`,
which is null where the definition reads none.
"""

from variables.models.entries import BY_NEWEST

_DEFINITION = (
    "type",
    "persistence",
    "constant",
    "default_value",
    "sealed",
    "drift",
    "watermark",
    "secret",
    "refresh_sql",
)


def unarchived(entry: str, at: str = "'infinity'") -> str:
    """SQL that is true where the row aliased `entry` is not hidden at the instant `at`, itself SQL."""
    archives = _archives(f"{entry}.variable_id", f"{entry}.context_id", at)
    return f"NOT EXISTS (SELECT FROM {archives} AND {entry}.version <@ a.versions)"


def shown(variable: str, context: str, at: str) -> str:
    """Like `unarchived`, for a scan of one variable's entries in one context. It reads the archives only once."""
    hidden = f"(SELECT coalesce(range_agg(versions), '{{}}') FROM {_archives(variable, context, at)})"
    # The least version that shows lets the index alone pass over a long archived history.
    return f"version >= lower('{{[1,)}}' - {hidden}) AND NOT version <@ {hidden}"


def _archives(variable: str, context: str, at: str) -> str:
    return f"""variables_archive a WHERE a.variable_id = {variable} AND a.context_id = {context}
        AND a.at <= {at} AND (a.undone_at IS NULL OR a.undone_at > {at})"""


def now(d: str, context: str) -> str:
    """The head has a copy of the current entry, always in today's type."""
    return f"""
        CROSS JOIN LATERAL (SELECT v.*, v.deleted_at IS NOT NULL AS deleted) {d}
        LEFT JOIN (SELECT *, NULL AS type FROM variables_head) {d}_stored
            ON {d}_stored.variable_id = v.id AND {d}_stored.context_id = {context}
            AND {d}_stored.version > 0 AND {_reads(d)}"""


def then(d: str, context: str, at: str, *, replaced: bool = False) -> str:
    """One index probe for each variable, so the time does not grow with the history.

    A last-value variable gives its newest entry or, with `replaced`, the one that it held then.
    """
    today = {name: f"v.{name}" for name in _DEFINITION} | {"deleted": "v.deleted_at IS NOT NULL"}
    columns = [
        f"CASE WHEN {d}_old.id IS NULL THEN {column} ELSE {d}_old.{name} END AS {name}"
        for name, column in today.items()
    ]
    until = at if replaced else f"CASE {d}.persistence WHEN 'historize' THEN {at} ELSE 'infinity'::timestamptz END"
    entries = f"""SELECT value, sealed, type, version, at, actor, NULL::timestamptz AS checked_at FROM variables_entry
        WHERE variable_id = v.id AND context_id = {context} AND {_reads(d)} AND at <= {until}"""
    newest = f"{BY_NEWEST} LIMIT 1"
    archived = "v.id IN (SELECT variable_id FROM variables_archive)"
    # Few variables have changed since, and few have an archive. Asking that first spares the others two probes.
    return f"""
        LEFT JOIN LATERAL (
            SELECT * FROM variables_revision
            WHERE v.revision > 1 AND v.changed_at > {at} AND variable_id = v.id AND (at <= {at} OR number = 1)
            ORDER BY number DESC LIMIT 1
        ) {d}_old ON true
        CROSS JOIN LATERAL (SELECT {", ".join(columns)}) {d}
        LEFT JOIN LATERAL (
            ({entries} AND NOT {archived} {newest})
            UNION ALL
            ({entries} AND {archived} AND {shown("v.id", context, at)} {newest})
            LIMIT 1
        ) {d}_stored ON true"""


def value(d: str) -> tuple[str, str, str]:
    """What it resolves to, whether that is sealed, and the type in which it was written."""
    stored = f"{d}_stored.value IS NOT NULL"
    return (
        f"CASE WHEN NOT {d}.deleted THEN coalesce({d}_stored.value, {d}.default_value) END",
        f"CASE WHEN {stored} THEN {d}_stored.sealed ELSE {d}.sealed END",
        f"coalesce(CASE WHEN {stored} THEN {d}_stored.type END, {d}.type)",
    )


def _reads(d: str) -> str:
    return f"{d}.persistence <> 'non-persistent' AND NOT {d}.constant"
