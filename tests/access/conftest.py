import pytest
from django.db import connection, transaction
from django.test import override_settings

from runs.engine import lease
from tests.access.calls import Callers
from tests.access.world import World
from tests.site.loopback import serving


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once for a module, in a transaction that each test's own nests in."""
    quick = override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"])
    with django_db_blocker.unblock(), transaction.atomic(), quick, serving(lambda *_: (200, "{}")) as listener:
        with pytest.MonkeyPatch.context() as patch:
            # The heartbeat has a connection of its own, which cannot see a test that never commits.
            patch.setattr(lease, "BEAT_SECONDS", 3600)
            built = World(tmp_path_factory.mktemp("world"), listener)
        # The worker's limit on idling in a transaction would outlive its runs.
        connection.cursor().execute("RESET idle_in_transaction_session_timeout")
        yield built
        transaction.set_rollback(True)


@pytest.fixture(scope="module")
def callers(world):
    return Callers(world)
