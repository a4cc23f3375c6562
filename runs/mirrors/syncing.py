"""One pass of a mirror, in one transaction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.db.models import Q

from runs.mirrors import design
from runs.mirrors.history import History
from runs.mirrors.matching import address
from runs.mirrors.remote import TIMEOUT_WHILE_STORING, Remote
from runs.mirrors.screening import Screen
from runs.mirrors.sessions import SESSION_COLUMNS, Sessions
from runs.models import Mirror
from runs.sources import open_source
from variables import audit
from variables.access import Actor
from variables.errors import Refused
from variables.formats.odi import reading
from variables.formats.odi.repository import Repository
from variables.formats.odi.tables import TABLES
from variables.formats.records import DefinitionRecord, Record, UsageRecord
from variables.importing.planner import import_records
from variables.importing.plans import Options
from variables.models import Consumer, Holding, Route, Variable
from variables.wording import Why

# Those that every release of ODI has, so that an upgrade removes none.
_MAIN_TABLES = ("snp_project", "snp_var", "snp_scen", "snp_var_scen", "snp_session")


def sync(mirror: Mirror, *, thorough: bool = False) -> dict[str, Any]:
    """Reads the repository and says what changed. `thorough` reads the design even if it looks the same."""
    actor = Actor.system(f"mirror {mirror}", Route.MIRROR)
    with open_source(mirror.source.project.code, mirror.source.name, mirror.context) as connection:
        remote = Remote(connection, f"the mirror {mirror}", mirror.schema)
        if lost := [table.upper() for table in mirror.tables if not _readable(remote, table)]:
            raise Refused(
                f"The source no longer shows {', '.join(lost)} with its columns. Check the user's rights. "
                "If the repository is another now, remove the mirror and add it again."
            )
        mirror.schema, mirror.tables = remote.schema, [table for table in _MAIN_TABLES if _readable(remote, table)]
        return Pass(actor, mirror, remote).run(thorough)


def _readable(remote: Remote, table: str) -> bool:
    return remote.has(table, *(TABLES[table].required if table in TABLES else SESSION_COLUMNS))


class Pass:
    def __init__(self, actor: Actor, mirror: Mirror, remote: Remote) -> None:
        self.actor, self.mirror, self.remote = actor, mirror, remote
        self.repository = Repository(mirror.qualified)
        self.screen = Screen()
        self.designed: set[tuple[str, str]] = set()
        self.consumers: set[tuple[str, ...]] = set()

    def run(self, thorough: bool) -> dict[str, Any]:
        mirror = self.mirror
        # Before the history, which then has every value that they started with, and before anything is locked.
        sessions = Sessions(self.actor, mirror, self.remote, self.screen)
        # The tallies come before the rest: every row that they count then has its text and its variable in place.
        history = History(mirror, self.remote, self.screen)
        digest = design.read_outline(self.remote, self.repository, self.screen)
        if mirror.definitions and "snp_var" not in self.repository.tables:
            raise Refused(
                "The repository has no table SNP_VAR, as an execution repository has none. "
                "Turn `definitions` off, and mirror the work repository for them."
            )
        redesigned = thorough or digest != mirror.design_digest or sessions.name_anothers_scenario()
        if redesigned:
            design.read_commands(self.remote, self.repository, self.screen)
        self.repository.history = history.rows(self.repository)
        plan = import_records(self.actor, self._records(redesigned), self._options(history))
        self.remote.timeout = TIMEOUT_WHILE_STORING
        changes = {
            "definitions": plan.counts["create", "variable"] + plan.counts["change", "variable"],
            "entries": plan.counts["create", "history"],
            "archived": history.settle(self.actor),
            "consumers": plan.counts["create", "consumer"] + plan.counts["change", "consumer"],
        }
        if redesigned:
            changes["consumers"] += self._drop_vanished_consumers()
        changes["definitions"] += self._release_vanished_variables()
        changes["orphans"] = self._flag_orphans()
        if any(changes.values()):
            audit.record(
                self.actor, "mirror.sync", str(mirror), project=mirror.project, context=mirror.context, after=changes
            )
        mirror.design_digest = digest
        for item in plan.items:
            if item.action == "skip":
                self.screen.report(item.name, item.detail)
        return changes | {"sessions": sessions.follow(), "skipped": self.screen.skipped}

    def _options(self, history: History) -> Options:
        mirror = self.mirror
        return Options(
            context=mirror.context.name,
            mapping={code.strip(): mirror.context_for(code.strip()) for _, code in history.now},
            reason=Why.MIRRORED.naming(mirror.source.name),
            owner=mirror.qualified if mirror.definitions else "",
            mirrored=True,
        )

    def _records(self, consumers: bool) -> Iterator[Record]:
        records = reading.records([self.repository], home=self.mirror.project.code, consumers=consumers)
        for record in self.screen.records(records):
            if isinstance(record, DefinitionRecord) and not record.implied:
                self.designed.add(address(record.project, record.name))
                # A design that the mirror does not own must not overwrite the one that another does.
                yield replace(record, implied=not self.mirror.definitions)
            elif isinstance(record, UsageRecord):
                consumer = replace(record.consumer, origin=self.mirror.qualified)
                self.consumers.add((*address(record.project, consumer.name), consumer.kind, consumer.version))
                # It sees the whole repository, so its names are final.
                yield replace(record, context=None, consumer=consumer, within="")
            else:
                yield record

    def _drop_vanished_consumers(self) -> int:
        here = Consumer.objects.filter(tool="odi", context=self.mirror.context)
        found = here.values_list("pk", "project__code", "name", "kind", "version")
        present = [pk for pk, code, name, *rest in found if (*address(code, name), *rest) in self.consumers]
        here.filter(pk__in=present).exclude(origin=self.mirror.qualified).update(origin=self.mirror.qualified)
        _, deleted = here.filter(origin=self.mirror.qualified).exclude(pk__in=present).delete()
        return deleted.get(Consumer._meta.label, 0)

    def _release_vanished_variables(self) -> int:
        """What ODI no longer defines stays, with its history, and may now be edited or deleted here."""
        owned = Variable.objects.filter(owner=self.mirror.qualified)
        found = owned.values_list("pk", "project__code", "name")
        vanished = [pk for pk, code, name in found if address(code, name) not in self.designed]
        return owned.filter(pk__in=vanished).update(owner="", orphan=True)

    def _flag_orphans(self) -> int:
        """Rows that no design explains. For an execution repository, the design is the owning mirror's."""
        unowned = Variable.objects.filter(owner="", orphan=False, holdings__isnull=False)
        designs = Q(project__in=Variable.objects.exclude(owner="").values("project"))
        orphans = set(unowned.filter(designs).values_list("pk", flat=True))
        if self.designed:
            own = Holding.objects.filter(mirror=self.mirror.qualified).values("variable")
            found = unowned.filter(pk__in=own).values_list("pk", "project__code", "name")
            orphans |= {pk for pk, code, name in found if address(code, name) not in self.designed}
        return Variable.objects.filter(pk__in=orphans).update(orphan=True)
