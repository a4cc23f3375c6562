"""A planted secret is used where things fail, on real workers, and then looked for everywhere."""

import html
import io
import re
import subprocess
import sys
import zipfile
from itertools import product
from urllib.parse import urlsplit

import pytest
import redis
from django.db import connection
from django.urls import resolve

from etlvars.servers.programs import postgres_programs
from etlvars_site.openapi import schema
from runs.models import ACTIVE, Run
from tests.visiting import Visitor
from variables import exporting
from variables.models import Approval, Consumer, Finding, Import
from variables.trail import exports

# Each has a core that survives any escaping, inside characters that are escaped in many ways.
CORES = {"KEY": "kzq81first", "LATE": "kzq82later", "default": "kzq83default", "password": "kzq84source"}
PLANTED = re.compile(r"kzq8\d\w*", re.IGNORECASE)
FAILING = ("QUERY", "COMMAND", "LOOP", "NOWHERE", "PARAMETER")
PROJECT_FILE = """
project: SALES
contexts:
  DEV: {}
  PROD: {protected: true, approval: true}
sources:
  dw: {DEV: "%(dw)s"}
  gone: {DEV: "%(dw)s_gone"}
variables:
  KEY: {secret: true}
  LATE: {default: %(default)s, drift: must-match}
  late: {}  # so that there is always a finding on LATE
  N: {type: numeric, refresh: {source: dw, sql: "SELECT '${KEY}${LATE}'::int"}}
jobs:
  QUERY:
    steps:
      - log: ${KEY} ${LATE}
      - {sql: "SELECT ('${LATE}' || '${KEY}')::int", source: dw}
  COMMAND:
    steps:
      - command: [%(python)s, -c, "import os, sys; print(sys.argv[1]); int(os.environ['BOTH'])", "${KEY}${LATE}"]
        env: {BOTH: "${KEY} ${LATE}"}
  LOOP:
    steps:
      - {set: COPY, to: "${KEY} ${LATE}"}
      - {for: EACH, in: ["${KEY}", "${LATE}"], on_error: continue, do: [{fail: "${EACH} ${COPY}"}]}
  NOWHERE:
    steps: [{sql: SELECT 1, source: gone}]
  PARAMETER:
    parameters: [KEY, LATE]
    steps: [{fail: "${KEY} ${LATE}"}]
"""


def planted(name):
    return f"p@ss'{CORES[name]}%2F\"w\\0rd"


@pytest.fixture
def messages(stack):
    """messages() gives every command that the broker has been sent."""
    with redis.Redis.from_url(stack.environment["REDIS_URL"]) as broker, broker.monitor() as monitor:

        def sent():
            broker.echo("the end")
            return "\n".join(iter(lambda: monitor.next_command()["command"], "ECHO the end"))

        yield sent


def plant(stack, client, dw):
    def send(method, path, status=200, **body):
        reply = getattr(client, method)(f"/api/v1/{path}", body, format="multipart" if "files" in body else "json")
        assert reply.status_code in (status, 201), reply.content
        return reply

    dw = dw.replace("@", f":p%40ss{CORES['password']}@", 1)
    send("post", "apply/", text=PROJECT_FILE % {"dw": dw, "default": CORES["default"], "python": sys.executable})
    send("put", "projects/SALES/contexts/DEV/values/KEY/", value=planted("KEY"))
    send("post", "runs/", job="SALES.QUERY", context="DEV")  # With the default.
    stack.wait(lambda: not Run.objects.filter(state__in=ACTIVE).exists(), 90)
    upload = io.BytesIO(f"variable,value\nLATE,{CORES['LATE']}\n".encode())
    upload.name = "values.csv"
    send("post", "imports/", files=upload, project="SALES", context="DEV")
    send("put", "projects/SALES/contexts/DEV/values/LATE/", value=planted("LATE"))
    for job in FAILING:
        parameters = {name: planted(name) + "2" for name in ("KEY", "LATE")} if job == "PARAMETER" else {}
        send("post", "runs/", job=f"SALES.{job}", context="DEV", parameters=parameters)
    send("post", "runs/", variable="SALES.N", context="DEV")
    send("post", "projects/SALES/jobs/QUERY/release/", 202, context="PROD", reason="testing")
    send("put", "projects/SALES/contexts/PROD/values/LATE/", 202, value=planted("LATE"), reason="testing")
    id = send("post", "outside-runs/", project="SALES", context="DEV", name="nightly").json()["id"]
    send("post", f"outside-runs/{id}/reads/")
    send("post", f"outside-runs/{id}/finish/", error=f"{planted('KEY')} {planted('LATE')}")
    stack.wait(lambda: not Run.objects.filter(state__in=ACTIVE).exists(), 90)

    assert CORES["LATE"] in dump(stack), "The search finds what is not yet secret."
    send("patch", "projects/SALES/variables/LATE/", secret=True)
    query = {"source": "dw", "sql": "SELECT '${KEY}${LATE}'::int"}
    return {
        "preview": send("post", "projects/SALES/contexts/DEV/preview-query/", 409, **query).text,
        "connection test": send("post", "projects/SALES/sources/gone/contexts/DEV/test/", 409).text,
    }


def dump(stack):
    program = postgres_programs(connection.pg_version // 10_000, "pg_dump") / "pg_dump"
    return subprocess.check_output([program, stack.environment["DATABASE_URL"]], text=True)


def text_of(reply):
    body = reply.getvalue()
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as workbook:
            body = b"".join(map(workbook.read, workbook.namelist()))
    return body.decode(errors="replace")


def pages(visitor):
    """Every page and dialog that links lead to: each path with up to three of its queries."""
    waiting, found, visits = ["/"], {}, {}
    while waiting:
        url = waiting.pop(0)
        path = urlsplit(url).path
        if url not in found and visits.get(path, 0) < 3 and not path.startswith(("/static/", "/api/")):
            visits[path] = visits.get(path, 0) + 1
            found[url] = text_of(visitor.get(url, follow=True))
            links = map(html.unescape, re.findall(r'(?:href|hx-get)="([/?][^"#]*)', found[url]))
            waiting += [path + link if link.startswith("?") else link for link in links]
    return found


def replies(client):
    """Every route that reads, for everything that it can name."""
    ids = {"runs": Run, "approvals": Approval, "findings": Finding, "imports": Import, "consumers": Consumer}
    names = {"project": ["SALES"], "context": ["DEV", "PROD"], "left": ["DEV"], "right": ["PROD"], "number": [1]}
    queries = {
        "/audit/export/": [f"?format={format}" for format in exports.FORMATS],
        "/{context}/export/": [f"?format={format}" for format in exporting.FORMATS],
        "/audit/report/": ["?context=DEV&against=PROD&since=2020-01-01&until=2100-01-01"],
        "/chart/": ["?context=DEV"],
        "/calendar/": ["?context=DEV&from=2023-01-01&to=2023-01-31"],
    }
    found, statuses = {}, {}
    for route in (route for route, methods in schema()["paths"].items() if "get" in methods):
        model = ids.get(route.split("/")[3])
        choices = names | {
            "name": FAILING if "/jobs/" in route else ["KEY", "LATE", "N"],
            "id": model.objects.values_list("pk", flat=True) if model else [],
        }
        parts = re.findall(r"{(\w+)}", route)
        asked = next((each for end, each in queries.items() if route.endswith(end)), [""])
        statuses[route] = set()
        for *chosen, query in product(*(choices[part] for part in parts), asked):
            url = route.format(**dict(zip(parts, chosen, strict=True))) + query
            found[url] = text_of(reply := client.get(url))
            statuses[route].add(reply.status_code)
    # A search of refusals would prove nothing. Only mirrors and channels are not set up here.
    unread = {route for route, seen in statuses.items() if 200 not in seen}
    assert unread == {"/api/v1/projects/{project}/mirrors/{name}/", "/api/v1/channels/{name}/"}
    return found


def test_secrets_and_source_passwords_show_nowhere(stack, messages, admin, api, source_database, caplog):
    client = api(admin)
    places = plant(stack, client, source_database())
    errors = dict(Run.objects.filter(state="failed").values_list("name", "error"))
    assert len(errors) == len(FAILING) + 2
    assert "••••••" in errors["SALES.QUERY"]

    seen = pages(Visitor(admin))
    reached = {resolve(urlsplit(url).path).url_name for url in seen}
    assert {"run", "run-rerun", "variable", "job-scenarios", "approvals", "audit", "sources", "compare"} <= reached
    places |= seen | replies(client) | {part.child.name: part.output() for part in stack.parts}
    places |= {"this process's log": caplog.text, "broker": messages(), "pg_dump": dump(stack)}
    assert "runs.tasks.execute" in places["broker"]

    found = {
        place: [text[max(match.start() - 150, 0) : match.end()] for match in PLANTED.finditer(text)]
        for place, text in places.items()
    }
    assert {place: texts for place, texts in found.items() if texts} == {}
    revealed = client.post("/api/v1/projects/SALES/contexts/DEV/values/LATE/reveal/").json()
    assert revealed["value"] == planted("LATE")
