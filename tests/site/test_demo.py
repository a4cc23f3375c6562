from datetime import date, timedelta

from etlvars_site.demo import loading
from runs import control, jobs, launching, reruns, sources
from runs.daily import backfills
from runs.models import ACTIVE, Run, State
from variables import lookup, reading
from variables.access import Actor
from variables.findings import evaluation
from variables.models import Entry, Event, Finding

OUTAGE = [date(2023, 1, 6) + timedelta(days=n) for n in range(28)]
ADMIN = Actor.system("admin")


def test_the_demo_tells_its_stories_and_the_examples_run(demo, stack):
    dev, prod = lookup.context(ADMIN, "DEV"), lookup.context(ADMIN, "PROD")

    def column(context, sql, source="warehouse"):
        with sources.open_source("ORDERS", source, context) as database:
            return [next(iter(row.values())) for row in database.rows(sql)]

    def change(sql):
        with sources.open_source("ORDERS", "warehouse", dev) as database:
            database.execute_autocommit([sql])

    def succeed(run):
        stack.wait(lambda: not Run.objects.filter(pk=run.pk, state__in=ACTIVE).exists())
        run.refresh_from_db()
        assert (run.state, run.error) == (State.SUCCEEDED, "")

    def loaded_days(context):
        return column(context, "SELECT day FROM daily_sales WHERE day < '2023-03-01' ORDER BY load_order")

    assert "made up" in demo
    counts = Event.objects.count(), Entry.objects.count(), Run.objects.count()
    loading.load()
    assert (Event.objects.count(), Entry.objects.count(), Run.objects.count()) == counts

    # ODI: stale history is left in PROD, and the loop restarts on its first values.
    evaluation.evaluate(everything=True)
    assert {each.variable.name for each in Finding.objects.filter(closed_at=None)} == {"POSTING_DATE"}
    stale = Finding.objects.get(rule="stale-history")
    assert (stale.context, stale.severity, stale.count > 150) == (prod, 3, True)
    last_batch = column(dev, "SELECT MAX(batch) FROM journal")
    assert column(dev, "SELECT MAX(batch) FROM ledger") == last_batch
    change("UPDATE ledger SET eur = 0")
    succeed(reruns.rerun(ADMIN, Run.objects.get(job__name="POST_LEDGER", context=dev)))
    reposted = column(dev, "SELECT DISTINCT batch FROM ledger WHERE eur <> 0 ORDER BY 1")
    assert reposted == list(range(last_batch[0] - 3, last_batch[0] + 1))

    # Talend: the warehouse has each order up to the watermark, once.
    mark = reading.read(ADMIN, "ORDERS", "PROD", "MAX_ID")
    assert column(prod, "SELECT id FROM orders ORDER BY id") == list(range(1, int(mark.value) + 1))
    assert column(prod, "SELECT last_id - after_id FROM receipts")[0] > 0

    # Kettle: as a `for` that is resumed, as a `while`, and as a backfill.
    failed = Run.objects.get(state=State.FAILED)
    assert loaded_days(prod) == OUTAGE[:11]
    succeed(control.resume(ADMIN, failed, reason="The rate has arrived"))
    assert loaded_days(prod) == loaded_days(dev) == OUTAGE
    change("DELETE FROM daily_sales")
    succeed(launching.launch(ADMIN, jobs.qualified_job(ADMIN, "RETAIL.RECOVER_WITH_WHILE"), dev))
    assert loaded_days(dev) == OUTAGE
    change("DELETE FROM daily_sales")
    request = backfills.Request("2023-01-06", "2023-02-02", only_missing=False)
    succeed(backfills.backfill(ADMIN, jobs.qualified_job(ADMIN, "RETAIL.LOAD_DAY"), dev, request))
    assert loaded_days(dev) == OUTAGE


def test_the_demo_leaves_an_installation_in_use_alone(sales):
    assert "not loaded" in loading.load()
    assert not Event.objects.filter(action__startswith="demo").exists()
