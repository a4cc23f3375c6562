import pytest

from variables import consumers
from variables.records import ConsumerRecord


@pytest.fixture
def consumer(sales):
    """consumer("LOAD", UseRecord(...), context="PROD") registers version 001 of an ODI scenario."""

    def register(name, *uses, project=sales, **fields):
        fields = {"tool": "odi", "kind": "scenario", "version": "001"} | fields
        consumers.register(project, [ConsumerRecord(name=name, uses=uses, **fields)])

    return register


@pytest.fixture
def found(api, admin):
    """found("unused") gives that rule's open findings, as the API lists them."""
    client = api(admin)

    def listed(rule="", **query):
        reply = client.get("/api/v1/findings/", {"rule": rule, **query})
        assert reply.status_code == 200, reply.content
        return reply.json()["results"]

    return listed
