import json
import threading
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from etlvars.servers.folder import new_data_key
from etlvars_site.alerts import channels, sending
from etlvars_site.models import Alert, Channel
from runs import control, launching
from runs.models import Mirror, Run, Source
from tests.runs.workbench import Workbench
from tests.site.loopback import serving
from tests.visiting import Visitor
from variables import keys
from variables.models import Event, Finding, Severity


@pytest.fixture
def hook():
    hook = SimpleNamespace(status=200, messages=[])

    def receive(path, headers, body):
        if hook.status == 200:
            hook.messages.append(json.loads(body))
        return hook.status, "{}"

    with serving(receive) as address:
        hook.url = f"{address.replace('http', 'json')}/hook-token"
        yield hook


@pytest.fixture
def channel(admin, hook):
    return channels.save_channel(admin, "team", url=hook.url)


@pytest.fixture
def ended(sales, prod):
    def make(state="failed", context=prod, kind="job"):
        known = {"name": "SALES.LOAD", "project": sales, "error": "Key (card)=(4111) exists"}
        return Run.objects.create(kind=kind, context=context, state=state, finished_at=timezone.now(), **known)

    return make


@pytest.fixture
def found(sales):
    def make(name, severity=Severity.HIGH):
        known = {"rule": "unknown-reference", "project": sales, "message": "It is unknown."}
        return Finding.objects.create(key=name, name=name, severity=severity, opened_at=timezone.now(), **known)

    return make


def deliver():
    if sending.collect():
        sending.send_due()


def test_a_failure_is_told_once_and_again_if_the_run_fails_again(channel, hook, ended, settings):
    settings.PUBLIC_URL = "https://etlvars.example.org"
    run = ended()
    ended("succeeded")
    ended(kind="day")
    deliver()
    deliver()
    [message] = hook.messages
    assert message["title"] == "etlvars: A run failed"
    assert (
        message["message"] == f"Run {run.pk} of SALES.LOAD in PROD failed. https://etlvars.example.org/runs/{run.pk}/"
    )
    Run.objects.filter(pk=run.pk).update(state="in-doubt", finished_at=timezone.now())
    deliver()
    assert [each["title"] for each in hook.messages[1:]] == ["etlvars: A run is in doubt"]


def test_only_what_becomes_high_after_the_channel_was_made_is_news(admin, hook, ended, found):
    ended()
    found("OLD")
    rising = found("RISING", Severity.MEDIUM)
    channels.save_channel(admin, "team", url=hook.url)
    deliver()
    assert hook.messages == []
    Finding.objects.filter(pk=rising.pk).update(severity=Severity.HIGH)
    deliver()
    assert [each["message"] for each in hook.messages] == ["RISING (unknown-reference): It is unknown."]


def test_a_mirror_that_keeps_failing_is_told_once_and_again_after_a_success(channel, hook, sales, prod):
    source = Source.objects.create(project=sales, name="odi")
    Mirror.objects.create(project=sales, name="odi_prod", source=source, context=prod)
    for outcome in ["", "down", "still down", "synced", "down again", "still down"]:
        state = {"error": "", "synced_at": timezone.now()} if outcome == "synced" else {"error": outcome}
        Mirror.objects.update(finished_at=timezone.now(), **state)
        deliver()
    assert [each["message"] for each in hook.messages] == ["A pass of the mirror SALES.odi_prod in PROD failed."] * 2


def test_a_flood_is_one_message(channel, hook, found):
    for number in range(50):
        found(f"V{number}")
    deliver()
    [message] = hook.messages
    assert (message["title"], message["message"].splitlines()[-1]) == ("etlvars: 50 alerts", "And 30 more.")


def test_a_channel_hears_only_of_its_topics_project_and_context(admin, hook, ended, found, dev, outsider):
    channels.save_channel(admin, "prod", url=hook.url, topics=["failed-run"], project="SALES", context="PROD")
    channels.save_channel(admin, "hr", url=hook.url, project="HR")
    wanted = ended()
    ended(context=dev)
    ended("in-doubt")
    found("X")
    deliver()
    assert [each["message"] for each in hook.messages] == [f"Run {wanted.pk} of SALES.LOAD in PROD failed."]


def test_what_a_service_refuses_is_tried_later_and_given_up_in_the_end(channel, hook, ended):
    hook.status = 500
    ended()
    deliver()
    assert Channel.objects.get().failed_at
    assert not sending.collect()
    Alert.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    hook.status = 200
    deliver()
    assert (len(hook.messages), Channel.objects.get().failed_at) == (1, None)

    hook.status = 500
    Alert.objects.update(due_at=timezone.now(), attempts=len(sending.RETRY_DELAYS))
    deliver()
    assert Alert.objects.get().due_at is None


def test_an_alert_outlives_a_worker_that_dies_while_sending_it(channel, hook, ended):
    ended()
    with patch.object(sending, "send", side_effect=SystemExit), pytest.raises(SystemExit):
        deliver()
    assert not sending.collect()
    Alert.objects.update(due_at=F("due_at") - sending.SENDING)
    deliver()
    assert (len(hook.messages), Alert.objects.get().due_at) == (1, None)


def test_the_url_is_kept_secret_and_survives_key_rotation(admin, api, hook, settings):
    client = api(admin)
    replies = [client.put("/api/v1/channels/team/", {"url": hook.url}), client.get("/api/v1/channels/")]
    assert replies[1].json()["results"][0]["service"] == "JSON"
    kept = [*(reply.text for reply in replies), *Channel.objects.values(), *Event.objects.values()]
    assert "hook-token" not in str(kept)

    settings.ETLVARS_KEYS = (new_data_key(), *settings.ETLVARS_KEYS)
    keys.reseal_all()
    settings.ETLVARS_KEYS = settings.ETLVARS_KEYS[:1]
    assert client.put("/api/v1/channels/team/", {"topics": ["failed-run"]}).json()["topics"] == ["failed-run"]
    assert client.post("/api/v1/channels/team/test/").status_code == 204
    assert hook.messages[0]["title"] == "etlvars: A test"
    assert client.delete("/api/v1/channels/team/").status_code == 204
    assert client.get("/api/v1/channels/team/").status_code == 404


def test_a_test_gives_up_on_a_service_that_stalls(admin, api, monkeypatch):
    monkeypatch.setattr(sending, "PATIENCE_SECONDS", 0.2)
    answered = threading.Event()
    with serving(lambda *_: (answered.wait(10), (200, "{}"))[1]) as address:
        channels.save_channel(admin, "slow", url=f"{address.replace('http', 'json')}/?rto=600")
        reply = api(admin).post("/api/v1/channels/slow/test/")
        answered.set()
    assert "did not take the message" in reply.json()["error"]
    assert Channel.objects.get().failed_at


@pytest.mark.parametrize("url", ["", "nonsense", "nothing://here", "json://", "json://[", "json://" + "x" * 3000])
def test_a_bad_url_is_refused(admin, api, url):
    reply = api(admin).put("/api/v1/channels/team/", {"url": url})
    assert (reply.status_code, Channel.objects.count()) == (400, 0)
    assert "not an Apprise URL" in reply.json()["error"]


def test_a_mistyped_url_is_not_quoted(admin, api):
    reply = api(admin).put("/api/v1/channels/team/", {"url": "slakc://hook-token"})
    assert (reply.status_code, "hook-token" in reply.text) == (400, False)


def test_only_admins_manage_channels(operator, admin, api, channel, hook):
    for caller in (api(operator), api(admin, read_only=True)):
        one = "/api/v1/channels/team/"
        replies = [caller.get("/api/v1/channels/"), caller.put(one, {}), caller.delete(one), caller.post(f"{one}test/")]
        assert {reply.status_code for reply in replies} == {403}
    client = Visitor(operator)
    pages = [reverse("channels"), reverse("channel-new")]
    pages += [reverse(name, args=["team"]) for name in ("channel-edit", "channel-remove")]
    assert {client.get(page).status_code for page in pages} == {403}
    assert client.press(reverse("channel-test", args=["team"])).status_code == 403
    assert hook.messages == []


def test_the_settings_page(admin, hook):
    client = Visitor(admin)
    form = {"name": "team", "url": hook.url, "topics": ["failed-run"]}
    assert client.send(reverse("channel-new"), **form).status_code == 302
    assert "already" in client.send(reverse("channel-new"), **form).text
    assert "hook-token" not in client.get(reverse("channel-edit", args=["team"])).text
    client.send(reverse("channel-edit", args=["team"]), topics=["high-finding"])
    client.press(reverse("channel-test", args=["team"]))
    assert len(hook.messages) == 1
    assert "A high finding opened" in client.get(reverse("channels")).text
    client.send(reverse("channel-remove", args=["team"]))
    assert "No alert channels" in client.get(reverse("channels")).text


def test_two_schedulers_and_a_worker_send_it_once(stack, channel, hook, ended):
    stack.add("scheduler")
    ended()
    stack.wait(lambda: hook.messages)
    later = ended("in-doubt")
    stack.wait(lambda: f"Run {later.pk} " in hook.messages[-1]["message"])
    assert len(hook.messages) == 2


@pytest.mark.parametrize("kind", ["jobs", "refreshes"])
def test_it_is_sent_while_one_kind_of_run_fills_its_workers(
    stack, channel, hook, ended, admin, sales, dev, source_database, define, kind
):
    bench = Workbench(admin, sales, dev, source_database)
    nap = "SELECT 'x' FROM pg_sleep(600)"
    job = bench.job(f"concurrency: 9\nsteps: [{{sql: {nap}, source: dw}}]")
    assert bench.url
    for number in range(5):
        if kind == "jobs":
            bench.launch(job)
        else:
            launching.refresh(admin, define(f"V{number}", refresh_source="dw", refresh_sql=nap), dev)
    stack.wait(lambda: Run.objects.filter(state="running").count() == 4)
    failed = ended()
    assert f"Run {failed.pk} " in stack.wait(lambda: hook.messages)[0]["message"]
    for run in Run.objects.exclude(pk=failed.pk).order_by("-pk"):
        control.cancel(admin, run)
    stack.wait(lambda: not Run.objects.filter(state="running").exists())
