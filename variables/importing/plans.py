"""What an import is told, and what it reports. A dry run and the real one give the same plan."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from variables.access import checked_reason
from variables.errors import Invalid, Problem, quoted
from variables.formats.records import Place
from variables.formats.spelling import Spelling
from variables.projects import checked_zone
from variables.types import made_storable

MAX_LISTED = 200  # Of each kind. The counts cover the rest.
DATE_ORDERS = {"day-first": True, "month-first": False, "year-first": None}
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Options:
    project: str | None = None
    context: str | None = None
    # From a context as the files name it to ours. An empty name skips the context.
    mapping: Mapping[str, str] = field(default_factory=dict)
    # The zone of new contexts, and of times that have none.
    timezone: str | None = None
    # New contexts that are to be protected.
    protect: Sequence[str] = ()
    # Part of the path of the file that wins where files disagree.
    prefer: str = ""
    dates: str = ""
    decimal: str = ""
    format: str = ""
    encoding: str = ""
    reason: str = ""
    dry_run: bool = False
    origin: str = "import"
    owner: str = ""
    # The rows are the source's as of now. Its user cannot mend them, so a bad value or time skips its row.
    mirrored: bool = False

    def check(self) -> None:
        checked_reason(self.reason)
        if self.timezone:
            checked_zone(self.timezone)

    @property
    def spelling(self) -> Spelling:
        return Spelling(DATE_ORDERS.get(self.dates), DECIMAL_MARKS.get(self.decimal), self.dates == "year-first")


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        name, sign, target = (part.strip() for part in pair.partition("="))
        if not (name and sign):
            raise Invalid(f"Write a mapping as FROM=TO, or FROM= to skip it, not {quoted(pair)}.", field="map")
        if mapping.setdefault(name, target) != target:
            raise Invalid(f"The context {quoted(name)} is mapped twice.", field="map")
    return mapping


@contextmanager
def placed(place: Place) -> Iterator[None]:
    """Names the file and line in any problem."""
    try:
        yield
    except Problem as problem:
        raise problem.at(place) from None


@dataclass(frozen=True, slots=True)
class Item:
    """One line of a plan. Its texts never hold a secret."""

    action: str  # create, change or skip
    kind: str  # project, context, variable, value, history, consumer or file
    name: str
    context: str = ""
    detail: str = ""
    place: str = ""
    count: int = 1


@dataclass(frozen=True, slots=True)
class Disagreement:
    """Files that give one field, or one value, differently."""

    variable: str
    field: str
    context: str
    alternatives: list[dict[str, Any]]  # each has `value`, `place` and `taken`
    outcome: str


@dataclass
class Plan:
    items: list[Item] = field(default_factory=list)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by (action, kind)
    conflicts: list[Disagreement] = field(default_factory=list)
    notes: list[dict[str, str]] = field(default_factory=list)
    contexts: list[dict[str, Any]] = field(default_factory=list)
    named_contexts: list[str] = field(default_factory=list)  # Known even where the import then fails.
    formats: Counter[str] = field(default_factory=Counter)
    unlisted: int = 0
    _listed: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, item: Item) -> None:
        if self.tally(item.action, item.kind, item.count):
            self.items.append(item)

    def tally(self, action: str, kind: str, count: int = 1) -> bool:
        """Counts an item, and says whether there is room to list it."""
        self.counts[action, kind] += count
        return self._has_room((action, kind))

    def unchanged(self, kind: str, count: int = 1) -> None:
        if count:
            self.counts["unchanged", kind] += count

    def note(self, place: Place | str, message: str) -> None:
        if self._has_room(("note", "")):
            self.notes.append({"place": str(place), "message": message})

    def conflict(self, disagreement: Disagreement) -> None:
        self.counts["conflict", "value" if disagreement.context else "variable"] += 1
        if self._has_room(("conflict", "")):
            self.conflicts.append(disagreement)

    def _has_room(self, key: tuple[str, str]) -> bool:
        self._listed[key] += 1
        self.unlisted += self._listed[key] > MAX_LISTED
        return self._listed[key] <= MAX_LISTED

    @property
    def changes_anything(self) -> bool:
        return any(action in ("create", "change") for action, _ in self.counts)

    def as_json(self) -> dict[str, Any]:
        counts: dict[str, dict[str, int]] = {}
        for (action, kind), count in self.counts.items():
            counts.setdefault(kind, {})[action] = count
        parts = {
            "changes_anything": self.changes_anything,
            "counts": counts,
            "formats": dict(self.formats),
            "contexts": self.contexts,
            "items": [asdict(item) for item in self.items],
            "conflicts": [asdict(conflict) for conflict in self.conflicts],
            "notes": self.notes,
            "unlisted": self.unlisted,
        }
        return {key: _storable(part) for key, part in parts.items()}


def _storable(node: Any) -> Any:
    """A plan quotes what it does not take, which nothing has checked for NUL."""
    if isinstance(node, dict):
        return {key: _storable(each) for key, each in node.items()}
    if isinstance(node, list):
        return [_storable(each) for each in node]
    return made_storable(node) if isinstance(node, str) else node
