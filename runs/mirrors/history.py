"""Follows SNP_VAR_DATA without reading it whole again: takes the new rows, and archives the deleted ones.

A tally of each variable's rows in each context shows whether the new rows explain all that changed.
Only where they do not are that variable's rows read again.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from runs.mirrors.matching import address, context_named, contexts_by_name
from runs.mirrors.remote import MAX_ID, Remote
from runs.mirrors.screening import Screen
from runs.models import Mirror
from variables import archives, sql
from variables.access import Actor
from variables.errors import Invalid, Refused
from variables.formats.odi.directory import split
from variables.formats.odi.history import ORIGIN, entry
from variables.formats.odi.repository import Repository, Row
from variables.formats.odi.tables import HISTORY, TABLES
from variables.formats.records import Place
from variables.models import Archive, Context, Entry, Head, Holding, Variable
from variables.records import Persistence
from variables.wording import Why

Key = tuple[str, str]  # VAR_NAME and CONTEXT_CODE


class Tally(NamedTuple):
    """Of the I_VAL of some rows."""

    rows: int = 0
    total: int = 0
    newest: int = 0

    def plus(self, number: int) -> "Tally":
        return Tally(self.rows + 1, self.total + number, max(self.newest, number))


class History:
    def __init__(self, mirror: Mirror, remote: Remote, screen: Screen) -> None:
        if not remote.has(HISTORY, *TABLES[HISTORY].required):
            raise Refused("SNP_VAR_DATA lacks one of the columns VAR_NAME, CONTEXT_CODE and I_VAL.")
        self.mirror, self.remote, self.screen, self.began = mirror, remote, screen, sql.now()
        self.number = remote.number(HISTORY, "i_val")
        self.name, self.code = (remote.column(HISTORY, each) for each in ("var_name", "context_code"))
        self.holdings = _holdings(mirror)
        self.before = {key: Tally(each.rows, int(each.total), each.newest) for key, each in self.holdings.items()}
        self.source = remote.table(HISTORY)
        self.now = self._tallies()
        if oversized := [(name, each.newest) for (name, _), each in self.now.items() if abs(each.newest) > MAX_ID]:
            for name, number in oversized:
                screen.report(f"a row of {name}", f"I_VAL {number} is too large.")
            self.source += f" WHERE {self.number} BETWEEN {-MAX_ID} AND {MAX_ID}"
            self.now = self._tallies()
        self.origins = self._origins()
        self.disturbed: set[Key] = set()
        self.unread: Counter[Key] = Counter()

    def _tallies(self) -> dict[Key, Tally]:
        found = self.remote.query(
            f"SELECT {self.name}, {self.code}, COUNT(*) AS n, SUM({self.number}) AS s, MAX({self.number}) AS m "
            f"FROM {self.source} GROUP BY {self.name}, {self.code}"
        )
        return {
            (name, code): Tally(*(int(number or 0) for number in numbers))
            for name, code, *numbers in found
            if (context := self.mirror.context_for(code.strip())) and self.screen.history_key(name, context)
        }

    def _origins(self) -> dict[Key, str]:
        """Where two repositories, contexts or spellings of a name feed one history, each must know its own entries."""
        origins = {key: holding.origin for key, holding in self.holdings.items()}
        if new := sorted(self.now.keys() - origins.keys()):
            shared = Holding.objects.filter(origin=ORIGIN).values_list("odi_name", "context__name")
            taken = {(address(*split(name)), context.casefold()) for name, context in shared}
            for name, code in new:
                head = (address(*split(name)), self.mirror.context_for(code.strip()).casefold())
                origins[name, code] = f"{ORIGIN} {self.mirror} {code}" if head in taken else ORIGIN
                taken.add(head)
        return origins

    def rows(self, repository: Repository) -> Iterator[Row]:
        for row in self._candidates():
            try:
                entry(repository, row, None)
            except Invalid as error:
                self.screen.report(f"a row of {row['var_name']}", error.message)
                self.unread[row["var_name"], row["context_code"]] += 1
            else:
                yield row

    def _candidates(self) -> Iterator[Row]:
        """The rows that may be new. Each newest row is among them, since people correct those in place."""
        cursor = max((tally.newest for tally in self.before.values()), default=-1)
        ceiling = max((tally.newest for tally in self.now.values()), default=-1)
        newest = f"SELECT MAX({self.number}) FROM {self.source} GROUP BY {self.name}, {self.code}"
        expected, taken = dict(self.before), set()
        for key, number, row in self._select(
            f"({self.number} > {cursor} OR {self.number} IN ({newest})) AND {self.number} <= {ceiling}"
        ):
            if number > cursor:
                expected[key] = expected.get(key, Tally()).plus(number)
            else:
                taken.add((key, number))
            yield row
        self.disturbed = {key for key in {*expected, *self.now} if expected.get(key) != self.now.get(key)}
        for key in sorted(self.disturbed):
            if self.now.get(key, Tally()).rows > 1:
                older = self._select(f"{self._is(key)} AND {self.number} <= {cursor}")
                yield from (row for _, number, row in older if (key, number) not in taken)

    def _select(self, where: str) -> Iterator[tuple[Key, int, Row]]:
        for row in self.remote.rows(HISTORY, TABLES[HISTORY].columns, where, order=self.number):
            key = (row["var_name"], row["context_code"])
            if key in self.now:
                row["origin"] = self.origins[key]
                row.place = Place(row.place.file, row.number("i_val"), "I_VAL")
                yield key, row.number("i_val"), row

    def _is(self, key: Key) -> str:
        name, code = map(self.remote.literal, key)
        return f"{self.name} = {name} AND {self.code} = {code}"

    def settle(self, actor: Actor) -> int:
        """Once `rows` are imported: records what ODI holds, archives what it does not, and counts those."""
        for key, count in self.unread.items():
            # A total that does not add up has the rows read again, until ODI or the user's rights are mended.
            self.now[key] = self.now[key]._replace(total=self.now[key].total - count)
        self._show_again(actor)
        new = self._new_holdings()
        arrivals = Head.objects.filter(variable__in=[holding.variable for holding in new.values()])
        arrived = {(variable, context): n for variable, context, n in arrivals.values_list(*_ARRIVALS)}
        # More entries than rows: saved tables, or an earlier life of the mirror, brought rows that are gone.
        doubted = {key for key, each in new.items() if arrived.get((each.variable_id, each.context_id)) != each.rows}
        holdings = self.holdings | new
        redefined = set(Variable.objects.filter(changed_at__gte=self.began).values_list("pk", flat=True))
        doubted |= {key for key, each in self.holdings.items() if each.variable_id in redefined}
        doubted |= {key for key in self.disturbed if not self._replaced(key)}
        archived = sum(self._reconcile(actor, key, holdings[key]) for key in sorted(doubted & holdings.keys()))
        self._save(new)
        return archived

    def _replaced(self, key: Key) -> bool:
        """ODI stores a last value by deleting the one before. Archiving each would pile up archives for nothing."""
        if key not in self.holdings or key not in self.now:
            return False
        last_value = self.holdings[key].variable.persistence == Persistence.LAST_VALUE
        return last_value and self.now[key].newest > self.before[key].newest

    def _show_again(self, actor: Actor) -> None:
        """Leaving non-persistent archives what is left over. ODI goes on serving those rows, so they must show."""
        made = Archive.objects.filter(actor=actor.name, at__gte=self.began, undone_at=None).defer("versions")
        for archive in made.exclude(reason=Why.MOVED).select_related("variable__project", "context"):
            with suppress(Refused):  # They do not fit a new type.
                archives.undo(actor, archive.variable, archive.context, reason=Why.STILL_IN_ODI)

    def _new_holdings(self) -> dict[Key, Holding]:
        keys = self.now.keys() - self.holdings.keys()
        named = Variable.objects.filter(name__in={split(name)[1] for name, _ in keys}).select_related("project")
        variables = {address(each.project.code, each.name): each for each in named}
        contexts = contexts_by_name()
        holdings = {}
        for name, code in keys:
            context = context_named(contexts, self.mirror.context_for(code.strip()))
            if context and (variable := variables.get(address(*split(name)))):
                holdings[name, code] = Holding(
                    mirror=self.mirror.qualified,
                    odi_name=name,
                    odi_context=code,
                    variable=variable,
                    context=context,
                    origin=self.origins[name, code],
                    **self.now[name, code]._asdict(),
                )
        return holdings

    def _held(self, key: Key) -> set[str]:
        tally = self.now.get(key, Tally())
        if tally.rows <= 1:
            return {str(tally.newest)} if tally.rows else set()
        where = f"{self._is(key)} AND {self.number} <= {tally.newest}"
        return {str(row.number("i_val")) for row in self.remote.rows(HISTORY, ["i_val"], where)}

    def _reconcile(self, actor: Actor, key: Key, holding: Holding) -> int:
        variable, context, held = holding.variable, holding.context, self._held(key)
        own = Entry.objects.filter(variable=variable, context=context, origin=holding.origin)
        entries = own.filter(archives.is_live())
        live = dict(entries.values_list("version", "source_key"))
        shown = set(live)
        restored = held.intersection(own.values_list("source_key", flat=True))
        while not restored <= set(live.values()) and _archived_by_mirror(variable, context):
            archives.undo(actor, variable, context, reason=Why.STILL_IN_ODI)
            live = dict(entries.values_list("version", "source_key"))
        gone = {version for version, source_key in live.items() if source_key not in held}
        if gone:
            archives.archive(actor, variable, context, reason=Why.DELETED_IN_ODI, versions=gone)
        return len(gone & shown)

    def _save(self, new: dict[Key, Holding]) -> None:
        moved = []
        for key, holding in self.holdings.items():
            if key in self.now and self.now[key] != self.before[key]:
                holding.rows, holding.total, holding.newest = self.now[key]
                moved.append(holding)
        Holding.objects.filter(pk__in=[self.holdings[key].pk for key in self.before.keys() - self.now]).delete()
        Holding.objects.bulk_update(moved, Tally._fields, batch_size=500)
        Holding.objects.bulk_create(new.values(), batch_size=2000)


_ARRIVALS = ("variable_id", "context_id", "arrivals")


def _holdings(mirror: Mirror) -> dict[Key, Holding]:
    """One whose variable was deleted or renamed here is dropped, so its rows arrive again under ODI's name."""
    kept, dropped = {}, []
    for each in Holding.objects.filter(mirror=mirror.qualified).select_related("variable__project", "context"):
        variable = each.variable
        if variable.deleted_at or address(variable.project.code, variable.name) != address(*split(each.odi_name)):
            dropped.append(each.pk)
        else:
            kept[each.odi_name, each.odi_context] = each
    Holding.objects.filter(pk__in=dropped).delete()
    return kept


def _archived_by_mirror(variable: Variable, context: Context) -> bool:
    return archives.standing(variable, context).values_list("reason", flat=True).first() == Why.DELETED_IN_ODI
