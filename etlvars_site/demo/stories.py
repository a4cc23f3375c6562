"""What the demo's people did. Each act goes through the function that a page calls, with their rights."""

import time
from datetime import timedelta

from django.utils import timezone

from runs import jobs, launching, sources
from runs.daily import backfills
from runs.models import ACTIVE, Run, State
from runs.projectfile.applying import apply
from variables import archives, consumers, lookup, reading, values
from variables.access import Actor
from variables.errors import Refused
from variables.records import ConsumerRecord, UseRecord

People = dict[str, Actor]

PATIENCE = 120
_BAD_DAY = "2023-01-17"


def leave_stale_history(people: People, finance: str) -> None:
    """POSTING_DATE becomes non-persistent and DEV is cleaned. PROD is not, and an old ODI scenario reads it."""
    operator, developer = people["operator"], people["developer"]
    variable = lookup.qualified_variable(operator, "FINANCE.POSTING_DATE")
    use = UseRecord(variable.qualified, reads=True, reads_first=True, frozen={"persistence": "historize"})
    scenario = ConsumerRecord("odi", "scenario", "EXPORT_LEDGER", "001", "PROD", (use,), origin="the demo")
    consumers.register(variable.project, [scenario])
    apply(operator, finance, reason="A posting date must never outlive its run")
    variable = lookup.qualified_variable(operator, variable.qualified)
    archives.archive(developer, variable, lookup.context(developer, "DEV"), reason="Left over from the switch")


def drift(people: People) -> None:
    developer = people["developer"]
    store = reading.read(developer, "RETAIL", "DEV", "CLOSED_STORE")
    values.set_value(developer, store, "airport", reason="The airport store closes next month")


def run_all(people: People) -> None:
    """Each run has a key, so asking again starts nothing twice."""
    developer, operator = people["developer"], people["operator"]
    started = [
        *(_launch(developer, job, "DEV") for job in ("FINANCE.POST_LEDGER", "ORDERS.NEW_ORDERS", "RETAIL.RECOVER")),
        *(
            _launch(operator, job, "PROD", "First run after the release")
            for job in ("FINANCE.POST_LEDGER", "ORDERS.NEW_ORDERS")
        ),
        _recent_days(operator),
    ]
    for run in started:
        _await(run, State.SUCCEEDED)
    _failed_recovery(operator)


def _recent_days(operator: Actor) -> Run:
    prod = lookup.context(operator, "PROD")
    today = timezone.localdate(timezone=prod.zone)
    known = Run.objects.filter(name__endswith="LOAD_DAY", kind="backfill").first()
    request = backfills.Request(str(today - timedelta(days=14)), str(today - timedelta(days=3)), parallel=2)
    return known or backfills.backfill(
        operator, jobs.qualified_job(operator, "RETAIL.LOAD_DAY"), prod, request, reason="Catching up"
    )


def _failed_recovery(operator: Actor) -> None:
    """One day's exchange rate is missing. It arrives after the run has failed, so resuming will succeed."""
    with sources.open_source("RETAIL", "warehouse", lookup.context(operator, "PROD")) as warehouse:
        warehouse.execute_autocommit([f"DELETE FROM exchange_rates WHERE day = '{_BAD_DAY}'"])
        _await(_launch(operator, "RETAIL.RECOVER", "PROD", "Reloading the days of the outage"), State.FAILED)
        warehouse.execute_autocommit([f"INSERT INTO exchange_rates VALUES ('{_BAD_DAY}', 1.0843)"])


def _launch(actor: Actor, job: str, context: str, reason: str = "") -> Run:
    place = lookup.context(actor, context)
    return launching.launch(actor, jobs.qualified_job(actor, job), place, reason=reason, key=f"demo {job} {context}")


def _await(run: Run, expected: State) -> None:
    give_up = time.monotonic() + PATIENCE
    while run.state in ACTIVE:
        if time.monotonic() > give_up:
            raise Refused(f"The demo's run {run.pk} is still {run.state}. Is a worker running?")
        time.sleep(0.05)
        run.refresh_from_db()
    if run.state != expected:
        raise Refused(f"The demo's run {run.pk} of {run.name} ended {run.state}. {run.error}")
