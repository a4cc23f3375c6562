"""A project with one of everything that a route can name, in an open context and in a protected one.

Whatever only members may see says `confidential`, and whatever belongs to PROD says `confidential-prod`.
"""

import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from etlvars_site.alerts import channels
from runs import launching, outside, releases, source_changes
from runs.engine.checkpoints import Checkpoint
from runs.launchers import commands
from runs.mirrors.saving import save_mirror
from runs.models import Run, State
from runs.projectfile.applying import apply
from runs.scheduling import schedules
from tests.runs.workbench import Workbench
from tests.variables.formats.made import file_of
from variables import accounts, archives, consumers, definitions, projects, reading, tokens, values
from variables.access import Actor
from variables.comparing import accepting, promotion
from variables.comparing.sides import Side
from variables.errors import AwaitingApproval
from variables.findings.acknowledging import acknowledge
from variables.findings.evaluation import evaluate
from variables.importing import imports
from variables.importing.plans import Options
from variables.models import Approval, Consumer, Context, Finding, Project, Route
from variables.records import ConsumerRecord, UseRecord

PASSWORD = "a phrase for the tests"
MARKUP = "<xss a='\">"
PROJECT_FILE = """
project: SALES
contexts:
  DEV: {}
  PROD: {protected: true}
  UAT: {protected: true, approval: true}
sources:
  dw: {DEV: "%(database)s", PROD: "%(database)s"}
  spare: {DEV: "%(database)s"}
variables:
  NOTE: {description: confidential, drift: must-match}
  ACCEPTED: {drift: must-match}
  ARCHIVED: {}
  STALE: {}
  KEY: {secret: true}
  MARK: {type: numeric, watermark: true, refresh: {source: dw, sql: SELECT 7}}
  DAY: {type: date, persistence: non-persistent}
jobs:
  LOAD:
    parameters: [DAY]
    day: DAY
    steps: [{log: "confidential ${DAY} ${NOTE}"}]
  BROKEN:
    steps: [{for: N, in: [1], do: [{fail: "${NOTE}"}]}]
  SPARE:
    steps: [{log: confidential}]
"""
ROLES = {
    "outsider": {"HR": "operator"},
    "viewer": {"SALES": "viewer"},
    "editor": {"SALES": "editor"},
    "operator": {"SALES": "operator"},
    "release-manager": {"SALES": "operator"},
    "spare": {},
}


class World:
    """`names[context]` holds what the tables call `$name`. The only addresses in it are the two that it is given."""

    def __init__(self, folder, listener):
        with closing(sqlite3.connect(folder / "dw.db")) as database:
            database.execute("CREATE TABLE orders (id)")
        self.database, self.channel = f"sqlite:///{folder}/dw.db", listener.replace("http", "json")
        self.admin = Actor.of(User.objects.create(username="admin", is_superuser=True))
        apply(self.admin, PROJECT_FILE % {"database": self.database})
        self.sales = Project.objects.get(code="SALES")
        self.dev, self.prod, self.uat = (Context.objects.get(name=name) for name in ("DEV", "PROD", "UAT"))
        self._settings()
        self._values()
        shared = self._review() | self._elsewhere()
        self.names = {each.name: shared | self._runs(each) for each in (self.dev, self.prod)}

    def variable(self, name):
        return self.sales.variables.get(name=name)

    def _settings(self):
        self.hr = projects.save_project(self.admin, "HR")[0]
        projects.save_project(self.admin, "EMPTY")
        projects.save_context(self.admin, "UNUSED")
        self.actors = {"admin": self.admin}
        for name, roles in ROLES.items():
            self.actors[name] = Actor.of(accounts.create_user(self.admin, name, roles=roles))
        for user in User.objects.all():
            user.set_password(PASSWORD)
            user.save()
        channels.save_channel(self.admin, "team", url=self.channel)

    def _put(self, name, context, value, by=None):
        current = reading.read(self.admin, "SALES", context.name, name)
        values.set_value(by or self.admin, current, value, reason=f"confidential-{context.name.lower()} {MARKUP}")

    def _values(self):
        for context in (self.dev, self.prod):
            for name in ("NOTE", "NOTE", "ACCEPTED", "ARCHIVED", "STALE"):
                version = reading.read(self.admin, "SALES", context.name, name).version
                self._put(name, context, f"confidential-{context.name.lower()} {version} {MARKUP}")
            self._put("MARK", context, "5")
            self._put("KEY", context, f"the-secret-{context.name}")
            archives.archive(self.admin, self.variable("ARCHIVED"), context, reason=MARKUP)
        approved = replace(self.admin, approver="release-manager")
        definitions.change(approved, self.variable("STALE"), {"persistence": "non-persistent", "description": MARKUP})

    def _review(self):
        until = timezone.now() + timedelta(days=9)
        accepting.accept(self.admin, self.sales, self.dev, self.prod, "ACCEPTED", reason=MARKUP, until=until)
        with suppress(AwaitingApproval):
            self._put("NOTE", self.uat, f"confidential {MARKUP}", by=self.actors["release-manager"])
        return {
            "until": until.date(),
            "today": timezone.now().date(),
            "approval": Approval.objects.get().pk,
            "fingerprint": promotion.plan(self.admin, self.sales, Side(self.dev), self.prod).fingerprint,
        }

    def _elsewhere(self):
        editor = Actor.of(User.objects.get(username="editor"), Route.API)
        options = Options(project="SALES", context="DEV", dry_run=True)
        uses = (UseRecord("NOTE", reads=True), UseRecord(MARKUP, reads=True))
        consumers.register(self.sales, [ConsumerRecord("kettle", "job", f"confidential {MARKUP}", uses=uses)])
        commands.save_launcher(self.admin, self.dev, "kettle", ["echo", "{job}", MARKUP])
        source_changes.save_connection(self.admin, self.sales, "odi", self.dev, url=self.database)
        save_mirror(self.admin, self.sales, "odi", source="odi", context="DEV")
        return {
            "database": self.database,
            "channel": self.channel,
            "password": PASSWORD,
            "token": tokens.create(editor, MARKUP)[0].pk,
            "import": imports.start(editor, [file_of("a.env", b"NOTE=confidential")], options).pk,
            "consumer": Consumer.objects.get(tool="kettle").pk,
        }

    def _runs(self, context):
        bench, jobs = Workbench(self.admin, self.sales, context, None), {job.name: job for job in self.sales.jobs.all()}
        for name in ("LOAD", "BROKEN") if context.protected else ():
            releases.release(self.admin, jobs[name], context, reason=MARKUP)
        Run.objects.filter(state=State.QUEUED).update(due_at=None)
        doubtful, failed = bench.run(jobs["BROKEN"]), bench.run(jobs["BROKEN"])
        point = Checkpoint.opened(doubtful.checkpoint)
        point.position.intent = {}
        Run.objects.filter(pk=doubtful.pk).update(state=State.IN_DOUBT, checkpoint=point.sealed())
        mark = self.variable("MARK")
        evaluate(everything=True)
        finding = Finding.objects.get(rule="stale-history", context=context)
        acknowledge(self.admin, finding, reason=MARKUP, until=timezone.now() + timedelta(days=1))
        return {
            "c": context.name,
            "failed": failed.pk,
            "doubtful": doubtful.pk,
            "queued": launching.refresh(self.admin, mark, context, reason=MARKUP).pk,
            "outside": outside.start(self.actors["operator"], self.sales, context, MARKUP, reason=MARKUP).pk,
            "schedule": schedules.schedule_refresh(self.admin, mark, context, "0 3 * * *", MARKUP).pk,
            "finding": finding.pk,
        }
