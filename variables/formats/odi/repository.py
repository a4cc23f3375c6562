"""The rows of one repository, and the ids and texts that they point to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal

from variables.formats import patience
from variables.formats.records import Place


class Row(dict[str, str]):
    """The cells that the source has, by column. NULL is the empty string, as it is in Oracle."""

    __slots__ = ("place",)

    def __init__(self, place: Place, cells: Mapping[str, str] | Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(cells)
        self.place = place

    def __missing__(self, column: str) -> str:
        return ""

    def word(self, column: str) -> str:
        """A code or a name, without the padding of a CHAR column or of a spreadsheet."""
        return self[column].strip()

    def name(self, column: str) -> str:
        if not self.word(column):
            raise self.place.invalid(f"{column.upper()} is empty.")
        return self.word(column)

    def id(self, column: str) -> str:
        """A whole number as plain digits, though a spreadsheet wrote `1,998`, `1998.0` or `1.998E+03`."""
        patience.check()
        text = self.word(column)
        if text.isdecimal() and len(text) < 40:
            return str(int(text))
        if _EXPONENT.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
            return str(int(number))
        return _NOT_DIGITS.sub("", text) if _GROUPED.fullmatch(text) else text

    def number(self, column: str) -> int:
        try:
            return int(self.id(column) or 0)
        except ValueError:
            raise self.place.invalid(f"{column.upper()} must be a whole number.") from None


_EXPONENT = re.compile(r"\d{1,20}([.,]\d{1,20})?[eE]\+?\d{1,2}")
_GROUPED = re.compile(r"-?\d+([\s,.'’]\d{3})*([.,]00?)?")
_NOT_DIGITS = re.compile(r"[.,]00?$|[^\d-]")


class Repository:
    """Rows whose ids refer to one another: one export, one folder of tables or one live repository."""

    def __init__(self, scope: str = "") -> None:
        # Where ids mean nothing outside these rows, a name for them. Exports before 12c share their ids.
        self.scope = scope
        self.context: str | None = None  # Where its scenarios run, if that is known.
        self.tables: dict[str, list[Row]] = {}
        # It can be far too long to hold, so it is read once, as a stream.
        self.history: Iterable[Row] = ()
        self._indexes: dict[tuple[str, ...], dict[tuple[str, ...], list[Row]]] = {}

    def add(self, table: str, rows: Iterable[Row]) -> None:
        self.tables.setdefault(table, []).extend(rows)

    def rows(self, table: str) -> list[Row]:
        return self.tables.get(table, [])

    def where(self, table: str, **ids: str) -> list[Row]:
        index = self._indexes.get((table, *ids))
        if index is None:
            index = self._indexes[table, *ids] = defaultdict(list)
            for row in self.rows(table):
                index[tuple(row.id(column) for column in ids)].append(row)
        return index.get(tuple(ids.values()), []) if all(ids.values()) else []

    def design_text(self, row: Row, column: str) -> str | None:
        """The text that `column` points to: empty for NULL, and None where these rows do not tell."""
        return self._text(row, column, "snp_txt")

    def runtime_text(self, row: Row, column: str) -> str | None:
        return self._text(row, column, "snp_exp_txt")

    def _text(self, row: Row, column: str, table: str) -> str | None:
        if not row.id(column):
            return "" if column in row else None
        for header in self.where(f"{table}_header", i_txt=row.id(column)):
            whole = header["full_text"] or header["full_txt"] or header["txt"]
            if whole or not self.where(table, i_txt=row.id(column)):
                return None if header.word("enc_key") else whole
        pieces = self.where(table, i_txt=row.id(column))
        return None if not pieces or pieces[0].word("enc_key") else joined(pieces)


def joined(pieces: Iterable[Row]) -> str:
    """10g cuts text into pieces of 250 characters, in the middle of a name if need be."""
    by_position = {piece.number("txt_ord"): piece["txt"] for piece in pieces}
    return "".join(by_position[position] for position in sorted(by_position))
