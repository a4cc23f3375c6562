import pytest

from runs.models import ACTIVE, Run
from tests.runs.workbench import Workbench

# Long enough for a busy machine, and much shorter than the default.
SHORT_LEASE = {"ETLVARS_LEASE_SECONDS": "2.5", "ETLVARS_RETRY_SECONDS": "0.2"}
COUNTING = """
    steps:
      - for: N
        from: 1
        to: %d
        do:
          - {sql: "INSERT INTO loaded (n) SELECT ${N} FROM pg_sleep(%s)", source: dw, retries: %d}
"""


class LiveWorkbench(Workbench):
    """Leaves the runs to the stack's workers."""

    def __init__(self, stack, *others):
        super().__init__(*others)
        self.stack = stack

    def finish(self, run):
        return self.stack.wait(lambda: Run.objects.filter(pk=run.pk).exclude(state__in=ACTIVE).first(), 90)

    def shorten_leases(self, *crashes):
        self.stack.worker.restart(env=SHORT_LEASE | {"ETLVARS_CRASH": ",".join(crashes)})

    def process_of(self, run):
        """The id of the stack's process that holds the run, once one does."""

        def holder():
            name = Run.objects.filter(pk=run.pk, lease_until__isnull=False).values_list("worker", flat=True).first()
            pid = int(name.rpartition(":")[2]) if name else None
            return pid if any(pid in part.pids() for part in self.stack.parts) else None

        return self.stack.wait(holder)

    def count_to(self, last, pause=0, retries=0):
        return self.launch(COUNTING % (last, pause, retries))

    def wait_for_rows(self, count):
        self.stack.wait(lambda: len(self.loaded()) >= count, 60)

    def counted_once_to(self, last):
        return self.loaded("n") == [str(n) for n in range(1, last + 1)]


@pytest.fixture
def bench(stack, admin, sales, dev, source_database):
    return LiveWorkbench(stack, admin, sales, dev, source_database)
