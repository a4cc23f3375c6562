"""Half a year of made-up history. The nightly values are read from the demo's databases, so they agree with them."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone

from runs.databases import connect
from variables import lookup
from variables.access import Actor
from variables.entries import Write, store
from variables.evidence import Evidence
from variables.models import Act, Context
from variables.types import to_text

DAYS = 180


class Edit(NamedTuple):
    variable: str
    context: str
    days_ago: int
    value: str
    by: str
    reason: str


EDITS = [
    Edit("FINANCE.EXPORT_FOLDER", "DEV", 176, "/srv/exports/sandbox", "developer", "First set-up"),
    Edit("FINANCE.EXPORT_FOLDER", "PROD", 172, "/srv/exports/audit", "operator", "Go-live"),
    Edit("FINANCE.EXPORT_FOLDER", "DEV", 9, "/srv/exports/audit", "developer", "Reproducing an export fault"),
    Edit("FINANCE.TOLERANCE", "DEV", 130, "0.02", "developer", "The auditors asked for a tighter check"),
    Edit("FINANCE.TOLERANCE", "PROD", 124, "0.02", "release-manager", "Tested in DEV for a week"),
    Edit("FINANCE.TOLERANCE", "PROD", 61, "25", "operator", "Month end: let a rounding batch through"),
    Edit("FINANCE.TOLERANCE", "PROD", 59, "0.02", "operator", "Month end is over"),
    Edit("ORDERS.BATCH_SIZE", "DEV", 175, "500", "developer", "First set-up"),
    Edit("ORDERS.BATCH_SIZE", "PROD", 171, "500", "release-manager", "Go-live"),
    Edit("ORDERS.BATCH_SIZE", "DEV", 112, "1000", "developer", "Loads fall behind at weekends"),
    Edit("ORDERS.BATCH_SIZE", "PROD", 105, "1000", "release-manager", "Tested in DEV"),
    Edit("ORDERS.BATCH_SIZE", "PROD", 44, "5000", "operator", "Backlog during the sale"),
    Edit("ORDERS.BATCH_SIZE", "PROD", 38, "2500", "operator", "The sale is over"),
    Edit("ORDERS.SHOP_HOST", "DEV", 175, "shop-dev.example.com", "developer", "First set-up"),
    Edit("ORDERS.SHOP_HOST", "PROD", 171, "shop-1.example.com", "operator", "Go-live"),
    Edit("ORDERS.SHOP_HOST", "PROD", 83, "shop-2.example.com", "operator", "The shop moved to a larger server"),
    Edit("ORDERS.SHOP_API_KEY", "DEV", 175, "made-up-dev-key", "developer", "First set-up"),
    Edit("ORDERS.SHOP_API_KEY", "PROD", 171, "made-up-key-one", "operator", "Go-live"),
    Edit("ORDERS.SHOP_API_KEY", "PROD", 81, "made-up-key-two", "operator", "Quarterly rotation"),
    Edit("RETAIL.MIN_RECEIPT", "DEV", 96, "5", "developer", "Till tests were counted as sales"),
    Edit("RETAIL.MIN_RECEIPT", "PROD", 90, "5", "release-manager", "Tested in DEV"),
    Edit("RETAIL.CLOSED_STORE", "DEV", 150, "harbour", "developer", "Trying the filter"),
    Edit("RETAIL.CLOSED_STORE", "PROD", 147, "harbour", "operator", "Closed for refitting"),
    Edit("RETAIL.CLOSED_STORE", "PROD", 118, "none", "operator", "The harbour store has reopened"),
    Edit("RETAIL.CLOSED_STORE", "DEV", 117, "none", "developer", "As in PROD"),
]

# Each gives `day` and `value`: what the night's run stored on that day.
_NIGHTLY = {
    "ORDERS.MAX_ID": ("shop", "SELECT placed_at::date + 1 AS day, MAX(id) AS value FROM orders GROUP BY 1"),
    "FINANCE.EUR_USD": ("warehouse", "SELECT day + 1 AS day, usd AS value FROM exchange_rates"),
    "FINANCE.BATCH": ("warehouse", "SELECT posted_on + 1 AS day, MAX(batch) + 1 AS value FROM ledger GROUP BY 1"),
    "FINANCE.POSTING_DATE": ("warehouse", "SELECT DISTINCT posted_on + 1 AS day, posted_on AS value FROM ledger"),
}


def store_history(actor: Actor, urls: dict[str, str]) -> None:
    contexts = {name: lookup.context(actor, name) for name in ("DEV", "PROD")}
    for context in contexts.values():
        store(actor, list(_nightly(actor, context, urls)), act=Act.IMPORT, reason="Nightly load")
    for edit in EDITS:
        context, variable = contexts[edit.context], lookup.qualified_variable(actor, edit.variable)
        at = _then(context, edit.days_ago, time(9 + edit.days_ago % 8, edit.days_ago * 7 % 60))
        write = Write(variable.pk, context.pk, edit.value, evidence=Evidence(at, "demo", actor=edit.by))
        store(actor, [write], act=Act.IMPORT, reason=edit.reason)


def _nightly(actor: Actor, context: Context, urls: dict[str, str]) -> Iterator[Write]:
    today = timezone.localdate(timezone=context.zone)
    for name, (database, query) in _NIGHTLY.items():
        variable = lookup.qualified_variable(actor, name)
        with connect(urls[f"{database}_{context.name.lower()}"]) as source:
            rows = list(source.rows(f"{query} ORDER BY 1"))
        for row in rows:
            days_ago = (today - row["day"]).days
            # PROD runs every night. DEV runs when a developer tries something.
            if 1 < days_ago <= DAYS and (context.protected or days_ago * days_ago % 11 in (0, 4)):
                clock = time(6, 30, days_ago % 50) if context.protected else time(10 + days_ago % 7, days_ago % 60)
                by = "scheduler" if context.protected else "developer"
                evidence = Evidence(_then(context, days_ago, clock), "demo", actor=by)
                yield Write(variable.pk, context.pk, to_text(row["value"]), evidence=evidence)


def _then(context: Context, days_ago: int, clock: time) -> datetime:
    day = timezone.localdate(timezone=context.zone) - timedelta(days=days_ago)
    return datetime.combine(day, clock, context.zone)
