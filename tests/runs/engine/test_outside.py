from runs import outside
from variables.findings.evaluation import evaluate
from variables.models import Finding


def test_what_an_outside_run_has_read_is_not_unused(bench, admin, sales, dev, define):
    define("READ", default="1"), define("IDLE", default="1")
    bench.job("steps: [log: a consumer]")
    outside.read(admin, outside.start(admin, sales, dev, "load").pk, ["READ"])
    evaluate()
    assert [finding.name for finding in Finding.objects.filter(rule="unused")] == ["IDLE"]
