"""Uses of variables, as the rules read them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from variables.access import Actor
from variables.findings.rule import MAX_LISTED
from variables.models import Use
from variables.records import OURS
from variables.wording import counted

_OUR_PAST = Q(consumer__tool=OURS, consumer__superseded=True)


class Usage(NamedTuple):
    """A use with its consumer. Rules read many thousands, which would be slow as models."""

    id: int
    variable_id: int
    name: str
    frozen: Mapping[str, Any]
    project_id: int
    project: str
    context_id: int | None
    tool: str
    kind: str
    consumer_name: str
    version: str
    superseded: bool

    @property
    def consumer(self) -> str:
        return f"{self.consumer_name} {self.version}".strip()

    @property
    def identity(self) -> tuple[object, ...]:
        # Importing a consumer again may give it another id, and must not reopen its findings.
        return (self.project_id, self.tool, self.kind, self.consumer_name, self.version, self.context_id)

    @property
    def evidence(self) -> dict[str, str]:
        return {"tool": self.tool, "kind": self.kind, "consumer_name": self.consumer_name}


def current_uses() -> QuerySet[Use]:
    """All but those of our own past scenarios, which nothing launches any more."""
    return Use.objects.exclude(_OUR_PAST)


def usages(uses: QuerySet[Use]) -> list[Usage]:
    of_consumer = ("project_id", "project__code", "context_id", "tool", "kind", "name", "version", "superseded")
    columns = ("id", "variable_id", "name", "frozen", *(f"consumer__{column}" for column in of_consumer))
    return [Usage(*row) for row in uses.values_list(*columns)]


class Named(NamedTuple):
    """Consumers of a variable. Only a reader of another project may learn the names of that project's."""

    own: list[str]
    elsewhere: list[tuple[int, str]]  # project id and qualified name

    @property
    def public(self) -> list[str]:
        others = [f"{counted(len(self.elsewhere), 'consumer')} elsewhere"] if self.elsewhere else []
        return self.own + others


class ConsumerNames:
    """The names of some consumers, by the variable that they use and the context that they run in."""

    def __init__(self, found: Iterable[Usage]) -> None:
        self._by_variable: dict[int, list[Usage]] = defaultdict(list)
        for usage in found:
            self._by_variable[usage.variable_id].append(usage)

    def of(self, variable_id: int, context_id: int, project_id: int) -> Named:
        found = [each for each in self._by_variable[variable_id] if each.context_id in (None, context_id)]
        own = {each.consumer for each in found if each.project_id == project_id}
        others = {
            (each.project_id, f"{each.project}.{each.consumer}") for each in found if each.project_id != project_id
        }
        return Named(sorted(own), sorted(others))


def as_evidence(**roles: Named) -> dict[str, Any]:
    """What a hit stores of consumers. `readable_evidence` turns it into what one actor may see."""
    elsewhere = {role: named.elsewhere[:MAX_LISTED] for role, named in roles.items()}
    return {role: named.own[:MAX_LISTED] for role, named in roles.items()} | {"elsewhere": elsewhere}


def readable_evidence(actor: Actor, evidence: Mapping[str, Any]) -> dict[str, Any]:
    shown = dict(evidence)
    for role, others in shown.pop("elsewhere", {}).items():
        shown[role] = shown[role] + [name for project_id, name in others if actor.can_read(project_id)]
    return shown
