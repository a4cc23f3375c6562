from itertools import count

import pytest
from django.contrib.auth.models import User
from django.db import connection
from hypothesis import HealthCheck, settings
from rest_framework.test import APIClient

from etlvars_site.demo import databases, loading
from variables import definitions, entries, projects, reading, tokens, values
from variables.access import Actor
from variables.entries import Write
from variables.evidence import Evidence
from variables.models import Act, Membership, Role

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Django empties the tables after a test that commits, which the product's triggers forbid."""
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        for table in ("entry", "revision", "event"):
            cursor.execute(f"ALTER TABLE variables_{table} DISABLE TRIGGER never_emptied")


@pytest.fixture
def member(db, sales):
    """member("name", Role.EDITOR) makes a user with that role in SALES, and gives their Actor."""

    def make(name, role, project=sales):
        user = User.objects.create(username=name)
        Membership.objects.create(user=user, project=project, role=role)
        return Actor.of(user)

    return make


@pytest.fixture
def admin(db):
    return Actor.of(User.objects.create(username="admin", is_superuser=True))


@pytest.fixture
def viewer(member):
    return member("viewer", Role.VIEWER)


@pytest.fixture
def editor(member):
    return member("editor", Role.EDITOR)


@pytest.fixture
def operator(member):
    return member("operator", Role.OPERATOR)


@pytest.fixture
def outsider(member, admin):
    """An operator of the project HR, with no role in SALES."""
    return member("outsider", Role.OPERATOR, projects.save_project(admin, "HR")[0])


@pytest.fixture
def sales(admin):
    return projects.save_project(admin, "SALES")[0]


@pytest.fixture
def dev(admin):
    return projects.save_context(admin, "DEV")[0]


@pytest.fixture
def prod(admin):
    return projects.save_context(admin, "PROD", {"protected": True, "timezone": "Europe/Berlin"})[0]


@pytest.fixture
def define(admin, sales):
    """define("X", type="numeric") creates or changes a variable of SALES, and gives it."""

    def make(name, project=sales, **fields):
        definitions.define(admin, project, {name: fields})
        return project.variables.select_related("project").get(name=name)

    return make


@pytest.fixture
def read(admin):
    """read(variable, context, at=None) gives the Reading."""
    return lambda variable, context, at=None: reading.read(
        admin, variable.project.code, context.name, variable.name, at
    )


@pytest.fixture
def put(admin, read):
    """put(variable, context, "42", by=actor) stores a value."""

    def store(variable, context, value, by=admin, reason="testing", **options):
        return values.set_value(by, read(variable, context), value, reason=reason, **options)

    return store


@pytest.fixture
def imported(admin):
    """imported(variable, context, {day(1): "a"}) brings dated history from another tool."""
    keys = count()

    def bring(variable, context, values, actor=""):
        writes = [
            Write(variable.pk, context.pk, value, evidence=Evidence(at, "odi", str(next(keys)), actor))
            for at, value in values.items()
        ]
        entries.store(admin, writes, act=Act.IMPORT, reason="imported")

    return bring


@pytest.fixture
def token_of(db):
    """token_of(actor, read_only=True) gives the text of a new token."""
    return lambda actor, **narrowing: tokens.create(actor, "tests", **narrowing)[1]


@pytest.fixture
def api(token_of):
    """api(actor) gives a client that sends their token and JSON."""

    def client(actor, **narrowing):
        client = APIClient(headers={"Authorization": f"Bearer {token_of(actor, **narrowing)}"})
        client.default_format = "json"
        return client

    return client


@pytest.fixture
def demo(stack):
    yield loading.load()
    with connection.cursor() as cursor:
        for name in databases.NAMES:
            cursor.execute(f'DROP DATABASE "{connection.settings_dict["NAME"]}_demo_{name}" WITH (FORCE)')
