"""Keeps the stored findings equal to what the rules see."""

import hashlib
from typing import Any

import orjson
from django.db import transaction

from variables import sql
from variables.findings import fingerprints
from variables.findings.rule import Hit
from variables.findings.rules import RULES
from variables.models import Evaluation, Head
from variables.records import MAX_INDEXED


def _moving(prefix: str) -> str:
    """The columns that can change while the cause stays the same."""
    columns = ("head_id", "entry_id", "use_id", "name", "severity", "count", "message", "evidence")
    return ", ".join(prefix + column for column in columns)


# An acknowledgement was given for what its author saw, so it ends when the finding reopens or gets worse.
_RECONCILE = f"""
WITH hit AS (
    SELECT * FROM jsonb_to_recordset(%(hits)s::jsonb) AS hit(
        key text, rule text, project_id bigint, variable_id bigint, context_id bigint, head_id bigint,
        entry_id bigint, use_id bigint, name text, consumer text, severity smallint, count integer,
        message text, evidence jsonb)
), closed AS (
    UPDATE variables_finding SET closed_at = %(now)s
    WHERE closed_at IS NULL AND rule = ANY(%(rules)s::text[]) AND key NOT IN (SELECT key FROM hit)
), earlier AS (
    INSERT INTO variables_spell (finding_id, opened_at, closed_at)
    SELECT f.id, f.opened_at, f.closed_at FROM hit JOIN variables_finding f USING (key)
    WHERE f.closed_at IS NOT NULL
), changed AS (
    UPDATE variables_finding f
    SET ({_moving("")}, closed_at) = ({_moving("hit.")}, NULL),
        opened_at = CASE WHEN f.closed_at IS NULL THEN f.opened_at ELSE %(now)s END,
        acknowledged_until = CASE
            WHEN f.closed_at IS NULL AND hit.severity <= f.severity THEN f.acknowledged_until END
    FROM hit
    WHERE f.key = hit.key AND ({_moving("f.")}, f.closed_at) IS DISTINCT FROM ({_moving("hit.")}, NULL)
)
INSERT INTO variables_finding (
    key, rule, project_id, variable_id, context_id, head_id, entry_id, use_id, name, consumer, severity,
    count, message, evidence, opened_at, acknowledged_by, acknowledged_reason)
SELECT hit.*, %(now)s, '', '' FROM hit
WHERE NOT EXISTS (SELECT FROM variables_finding f WHERE f.key = hit.key)
"""


def evaluate(everything: bool = False) -> list[str]:
    """Runs the rules whose inputs have changed, and returns their names."""
    if not everything and not _due(_fingerprints()):
        return []
    with transaction.atomic():
        sql.lock("findings")
        # Taken again under the lock and before the rules read, so a change meanwhile is seen next time.
        current = _fingerprints()
        due = list(RULES) if everything else _due(current)
        hits = {row["key"]: row for name in due for row in (_row(name, hit) for hit in RULES[name].find())}
        sql.rows(_RECONCILE, {"hits": sql.as_json(list(hits.values())), "rules": due, "now": sql.now()})
        Evaluation.objects.bulk_create(
            [Evaluation(rule=name, fingerprint=current[name]) for name in due],
            update_conflicts=True,
            unique_fields=["rule"],
            update_fields=["fingerprint"],
        )
    return due


def _fingerprints() -> dict[str, str]:
    structure = fingerprints.structure()
    heads = Head.objects.aggregate(
        **{rule.name.replace("-", "_"): rule.watches() for rule in RULES.values() if rule.watches}
    )
    return {name: f"{structure} {heads.get(name.replace('-', '_'))}" for name in RULES}


def _due(current: dict[str, str]) -> list[str]:
    last = dict(Evaluation.objects.values_list("rule", "fingerprint"))
    return [name for name, fingerprint in current.items() if last.get(name) != fingerprint]


def _row(rule: str, hit: Hit) -> dict[str, Any]:
    cause = (rule, hit.project_id, hit.variable_id or hit.name, hit.context_id, hit.identity)
    row = {name: getattr(hit, name) for name in Hit.__slots__ if name != "identity"}
    # An unknown name can have any length. One that the index cannot hold would stop every evaluation.
    row["name"] = hit.name[:MAX_INDEXED]
    return row | {"rule": rule, "key": hashlib.blake2b(orjson.dumps(cause), digest_size=16).hexdigest()}
