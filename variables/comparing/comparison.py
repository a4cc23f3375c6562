"""A comparison of a project's variables between two sides. Every interface renders this value."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from variables import lookup
from variables.access import Actor
from variables.comparing import lapsing, sides
from variables.comparing.sides import Side
from variables.comparing.statuses import ATTENTION, Status, status
from variables.errors import NotFound
from variables.models import Acceptance, Context, Project
from variables.reading import Reading


class Verdict(NamedTuple):
    variable_id: int
    project_id: int
    name: str
    drift: str
    status: Status
    acceptance: Acceptance | None


@dataclass(frozen=True, slots=True)
class Row:
    """A verdict with both values. A side is None where the variable was deleted at its instant."""

    variable_id: int
    variable: str
    name: str
    drift: str
    status: Status
    acceptance: Acceptance | None
    left: Reading | None
    right: Reading | None

    @property
    def needs_attention(self) -> bool:
        return self.status in ATTENTION


@dataclass(frozen=True)
class Comparison:
    actor: Actor
    project: Project
    left: Side
    right: Side
    verdicts: list[Verdict]  # by name

    @cached_property
    def counts(self) -> dict[str, int]:
        found = Counter(verdict.status for verdict in self.verdicts)
        return {each.value: found[each] for each in Status}

    @property
    def attention(self) -> int:
        return sum(self.counts[each] for each in ATTENTION)

    @property
    def is_present(self) -> bool:
        """Whether it is of two contexts as they are now. Only then can a difference be accepted."""
        return self.left.at is None and self.right.at is None and self.left.context != self.right.context

    def having(self, statuses: Collection[str]) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.status in statuses]

    def rows(self, verdicts: Sequence[Verdict]) -> list[Row]:
        """The values behind some of its verdicts, such as a page of them."""
        ids = [verdict.variable_id for verdict in verdicts]
        left, right = sides.read(self.actor, ids, self.left), sides.read(self.actor, ids, self.right)
        return [
            Row(id, f"{self.project.code}.{name}", name, drift, status, acceptance, left.get(id), right.get(id))
            for id, _, name, drift, status, acceptance in verdicts
        ]


def compare(
    actor: Actor,
    project: Project,
    left: Side,
    right: Side,
    names: Collection[str] | None = None,
    *,
    with_same: bool = True,
) -> Comparison:
    """The project's own variables, or those of them that are named."""
    verdicts = judge(actor, [project.pk], left, right, names, with_same=with_same)
    for name in sorted(set(names or ()) - {verdict.name for verdict in verdicts}):
        elsewhere = lookup.variable(actor, project.code, name)
        raise NotFound(f"{elsewhere.qualified} is not among the variables that {project.code} compares.")
    return Comparison(actor, project, left, right, verdicts)


def compare_one(actor: Actor, project: Project, left: Side, right: Side, name: str) -> tuple[Comparison, Row]:
    comparison = compare(actor, project, left, right, [name])
    return comparison, comparison.rows(comparison.verdicts)[0]


def attention(actor: Actor, left: Context, right: Context) -> dict[str, int]:
    """How many variables need attention now, in each project that has any and that the actor can read."""
    codes = dict(actor.projects().values_list("pk", "code"))
    verdicts = judge(actor, list(codes), Side(left), Side(right))
    return dict(Counter(codes[each.project_id] for each in verdicts if each.status in ATTENTION))


def judge(
    actor: Actor,
    project_ids: list[int],
    left: Side,
    right: Side,
    names: Collection[str] | None = None,
    *,
    with_same: bool = False,
) -> list[Verdict]:
    """Without `with_same`, it is quicker and may leave out variables whose status is `same`."""
    for project_id in project_ids:
        actor.require_read(project_id, left.context.pk)
        actor.require_read(project_id, right.context.pk)
    one_context = left.context == right.context
    accepted = lapsing.standing(project_ids, left, right)
    verdicts, same = [], Status.SAME
    for id, project_id, name, drift, values in sides.pairs(project_ids, left, right, names, with_same=with_same):
        found, record = status(drift, *values, one_context=one_context) if values else same, None
        if values and found in ATTENTION and (acceptance := accepted.get(id)) and acceptance.covers(*values):
            found, record = Status.ACCEPTED, acceptance.record
        verdicts.append(Verdict(id, project_id, name, drift, found, record))
    return verdicts
