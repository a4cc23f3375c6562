import runpy
import socket
import sys
from types import SimpleNamespace

import pytest


class AccessDenied(PermissionError):
    """The one error after which Airflow asks no other backend."""


@pytest.fixture
def backend(server, sales, dev, monkeypatch):
    monkeypatch.setitem(sys.modules, "airflow.secrets", SimpleNamespace(BaseSecretsBackend=object))
    exceptions = SimpleNamespace(AirflowSecretsBackendAccessDenied=AccessDenied)
    monkeypatch.setitem(sys.modules, "airflow.sdk.exceptions", exceptions)
    made = runpy.run_module("etlvars.airflow")["Backend"]
    return lambda **options: made(**{"project": "SALES", "context": "DEV"} | options)


def test_it_gives_values_and_leaves_to_airflow_what_etlvars_lacks(backend, define, dev, put):
    put(define("OUT"), dev, "/data/out")
    define("UNSET")
    assert backend().get_variable("OUT") == "/data/out"
    for key in ("UNSET", "OTHER", "team/out", "team.out", "team:out", "a b?", "..", "", "x" * 250):
        assert backend().get_variable(key) is None, key


@pytest.mark.parametrize("options", [{"token": "wrong"}, {"token": ""}, {"context": "DVE"}, {"project": "SAELS"}])
def test_a_wrong_setting_fails_the_read(backend, options):
    with pytest.raises(AccessDenied, match="OUT could not be read from etlvars"):
        backend(**options).get_variable("OUT")


def test_a_server_that_is_down_fails_the_read(backend):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(AccessDenied, match=url):
        backend(url=url).get_variable("OUT")
