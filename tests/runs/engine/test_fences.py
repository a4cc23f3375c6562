"""A worker whose run has been taken from it can write nothing. tests/faults freezes real workers to the same end."""

import pytest
from django.db import connection
from django.utils import timezone

from runs.engine.checkpoints import Checkpoint
from runs.engine.journal import Journal
from runs.engine.lease import Lease
from runs.engine.stops import LeaseLost
from runs.models import DayOutcome, Run
from variables.masking import Masker

LOSSES = {"taken back": {"lease_until": None}, "claimed by another": {"attempt": 2}}


@pytest.fixture
def lease(bench):
    bench.launch("steps: [log: x]")
    Run.objects.update(state="running", attempt=1, due_at=None, lease_until=timezone.now())
    return Lease(Run.objects.get())


@pytest.fixture(params=LOSSES)
def lose(request):
    return lambda: Run.objects.update(**LOSSES[request.param])


def test_a_fenced_transaction_does_not_begin(lease, lose):
    lose()
    with pytest.raises(LeaseLost), lease.fenced():
        pytest.fail("It began.")


def test_a_heartbeat_does_not_win_the_run_back_and_stops_the_work(lease, lose):
    lose()
    before = Run.objects.values().get()
    Journal(lease, Checkpoint(), Masker([])).renew()
    assert Run.objects.values().get() == before
    with pytest.raises(LeaseLost):
        lease.check()


def test_no_step_iteration_day_or_value_is_recorded(bench, define, meanwhile, lose):
    define("DAY", type="date", default="2023-01-06")
    total = define("TOTAL")
    meanwhile(lose)
    run = bench.run("day: DAY\nsteps: [{for: N, from: 1, to: 2, do: [{set: TOTAL, to: x}]}]")
    assert (run.state, run.total) == ("running", 0)
    assert [rows.count() for rows in (run.steps, run.iterations, DayOutcome.objects, total.entries)] == [0] * 4


def test_a_fenced_transaction_may_idle_for_no_longer_than_a_lease(lease, settings):
    settings.LEASE_SECONDS = 45
    with lease.fenced(), connection.cursor() as cursor:
        cursor.execute("SHOW idle_in_transaction_session_timeout")
        assert cursor.fetchone() == ("45s",)
