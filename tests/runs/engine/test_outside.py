from runs import outside
from variables.findings.evaluation import evaluate
from variables.models import Finding


def test_what_an_outside_run_has_read_is_not_unused(bench, admin, sales, dev, define):
    define("READ", default="1"), define("IDLE", default="1")
    bench.job("steps: [log: a consumer]")
    outside.read(admin, outside.start(admin, sales, dev, "load").pk, ["READ"])
    evaluate()
    assert [finding.name for finding in Finding.objects.filter(rule="unused")] == ["IDLE"]


def test_a_value_outlasts_the_clearing_of_secret(admin, sales, dev, define):
    define("KEY", secret=True, default="1")
    run = outside.start(admin, sales, dev, "load")
    outside.read(admin, run.pk, ["KEY"])
    define("KEY", secret=False)
    assert outside.read(admin, run.pk, ["KEY"])["KEY"].clear == "1"
