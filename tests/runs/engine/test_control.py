"""What cancel, resume and decide refuse."""

import pytest
from django.utils import timezone

from runs import control
from runs.models import Run
from variables import projects
from variables.errors import Forbidden, Invalid, Refused


@pytest.mark.parametrize("state", ["queued", "running", "succeeded"])
def test_only_a_run_that_stopped_short_is_resumed(bench, state):
    run = bench.launch("steps: [log: x]")
    Run.objects.update(state=state)
    with pytest.raises(Refused, match="Only a failed or cancelled run"):
        control.resume(bench.admin, run)


def test_resuming_needs_the_role_in_every_project_that_the_job_reaches(bench, define, editor):
    define("RATE", projects.save_project(bench.admin, "HR")[0], default="1")
    run = bench.run('steps: [fail: "${HR.RATE}"]')
    with pytest.raises(Forbidden, match="reads a variable of HR"):
        control.resume(editor, run)


def test_a_run_that_has_ended_is_not_cancelled(bench):
    with pytest.raises(Refused, match="has already succeeded"):
        control.cancel(bench.admin, bench.run("steps: [log: x]"))


def test_a_cancelled_run_keeps_its_slot_until_its_worker_has_stopped(bench):
    held = bench.launch("steps: [log: x]")
    Run.objects.update(state="running", due_at=None, lease_until=timezone.now())
    held = control.cancel(bench.admin, held)
    assert (held.state, held.cancelled_by, bench.run(held.job).state) == ("running", "admin", "queued")


def test_a_doubt_is_settled_only_by_done_or_redo(bench):
    with pytest.raises(Invalid, match='"done" or "redo"'):
        control.decide(bench.admin, bench.launch("steps: [log: x]"), "Done")
