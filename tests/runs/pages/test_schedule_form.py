from runs import releases
from tests.visiting import words


def test_the_form_says_when_the_context_runs_something_else(site, bench, define, admin, prod):
    def preview():
        return words(site.send("/jobs/SALES/JOB/schedule/", preview="1", context="PROD", repeat="daily", at="02:00"))

    define("A", default="x")
    job = bench.job('steps: [log: "${A}"]')
    assert "has not been released to PROD" in preview()
    releases.release(admin, job, prod, reason="ready")
    assert "release" not in preview()
    bench.job('parameters: [A]\nsteps: [log: "${A}"]')
    assert "PROD runs an older release" in preview()
