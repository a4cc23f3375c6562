"""SQL with references, compiled once so that each iteration only writes its values."""

import re
from collections.abc import Iterator

from runs.language import literals
from runs.language.names import Names
from runs.language.positions import Position, Writer, positions
from runs.language.references import RAW, Reference, candidates, pieces
from runs.language.statements import Statement, split
from runs.language.tokens import HOLE, MYSQL, SQLITE, code, tokenize
from runs.language.values import Values
from variables.errors import Invalid, quoted
from variables.types import Type
from variables.wording import MASK

MAX_SQL = 1_000_000

_STANDING_ALONE = (literals.bare, literals.bare_in_body, literals.as_string, literals.as_name, literals.as_sort_key)
_OPENS_LIST = re.compile(r"\bIN\s*+\(\s*+(N?')?\Z", re.IGNORECASE)
_CLOSES_LIST = re.compile(r"'?\s*+\)")
# What parts the items of a list that was written for a tool that pastes it in: bare, and inside quotes.
_BARE_COMMA, _QUOTED_COMMA = re.compile(","), re.compile(r"'\s*+,\s*+'")


def masked(sql: str, references: list[Reference]) -> str:
    """The SQL with holes where its references are, so that `#NAME` is not taken for a comment."""
    first, *others = pieces(sql, references)
    return first + "".join(HOLE * (each.end - each.start) + text for each, text in zip(references, others, strict=True))


def placed(sql: str, names: Names, dialect: str) -> Iterator[tuple[Reference, Position]]:
    """The references that are to be substituted, unchecked, each with its position."""
    found = list(candidates(sql, names, colons=True))
    places = positions(masked(sql, found), dialect)
    position = None
    for reference in found:
        while position is None or position.end <= reference.start:
            position = next(places)
        if position.write and not (position.literal and reference.form == "colon"):
            yield reference, position


class SqlTemplate:
    def __init__(self, sql: str, names: Names, dialect: str) -> None:
        if len(sql) > MAX_SQL or HOLE in sql:
            raise Invalid(f"SQL cannot hold a NUL character or be longer than {MAX_SQL:,} characters.")
        self.dialect = dialect
        self.slots = [
            (reference.checked(names), _writer(reference, position))
            for reference, position in placed(sql, names, dialect)
        ]
        self.references = [reference for reference, _ in self.slots]
        shape = masked(sql, self.references)
        if any(token.kind == "unclosed" for token in tokenize(shape, dialect)):
            raise Invalid("The SQL opens a quote or a comment that it never closes.")
        self.first, *self.pieces = pieces(sql, self.references)
        self.commas = list(map(_comma, (write for _, write in self.slots), [self.first, *self.pieces], self.pieces))
        has_raw = any(each.format == RAW for each in self.references)
        # A value could complete a keyword at a statement's start, so such SQL has no fixed shape.
        self.shape = "" if has_raw or _starts_with_value(shape, dialect) else shape
        self.collates = dialect == SQLITE and _may_collate(shape)

    def render(self, values: Values) -> Statement:
        text, shown = [self.first], [self.first]
        secrets: list[str] = []
        for (reference, write), piece, comma in zip(self.slots, self.pieces, self.commas, strict=True):
            value = reference.value(values)
            try:
                written = write(value, self.dialect)
                if comma and comma.search(value.text):
                    raise Invalid(
                        "IN would get it as one text, not as a list. For one text, compare with =. "
                        "For a list, use a constant with :raw."
                    )
                if self.dialect == MYSQL and text[-1][-1:] == piece[:1] in ("'", '"'):
                    literals.refuse_quoted_offset(value)
            except Invalid as problem:
                what = "its secret value" if value.secret else f"its value {quoted(value.text)}"
                raise Invalid(f"{reference.key} cannot stand here with {what}. {problem.message}") from None
            by_time = self.collates and value.type == Type.TIMESTAMP
            text += (written, _collated(piece, write) if by_time else piece)
            if value.secret:
                secrets += (value.text, written)
                written = f"'{MASK}'" if write is literals.bare else MASK
            shown += (written, piece)
        return Statement("".join(text), "".join(shown), tuple(secrets), self.shape)


def _comma(write: Writer, before: str, after: str) -> re.Pattern[str] | None:
    """For a value that is all that an IN holds. A list there would match no row, or in MariaDB its first item's."""
    opening = write is not literals.raw and _CLOSES_LIST.match(after) and _OPENS_LIST.search(before)
    if opening and opening[1]:
        return _QUOTED_COMMA
    return _BARE_COMMA if opening and write is literals.bare else None  # Otherwise the IN is itself inside a string.


def _may_collate(shape: str) -> bool:
    """Whether the SQL may compare, and leaves no expression in the schema, where others would lack the collation."""
    words = {token.word for token in code(shape, SQLITE)}
    return bool(words & {"SELECT", "UPDATE", "DELETE"}) and not words & {"VIEW", "TRIGGER", "INDEX", "CHECK", "DEFAULT"}


def _collated(piece: str, write: Writer) -> str:
    """What follows a timestamp, so that a literal that ends with it is compared as a time."""
    if write is literals.bare:
        return f" COLLATE {literals.BY_TIME} {piece}"
    if write is literals.in_string and piece[:1] == "'" != piece[1:2]:
        return f"' COLLATE {literals.BY_TIME} {piece[1:]}"
    return piece


def _writer(reference: Reference, position: Position) -> Writer:
    if reference.format == RAW:
        return literals.raw
    if position.refusal or position.write is None:
        raise Invalid(f"The reference to {reference.name or 'a variable'} cannot stand {position.refusal}.")
    if (reference.start, reference.end) == (position.start, position.end):
        return position.write
    # Two references that touch make one name, or one literal.
    if position.write in _STANDING_ALONE:
        return literals.as_name if reference.start == position.start else literals.in_name
    return position.write


def _starts_with_value(shape: str, dialect: str) -> bool:
    return any(HOLE in tokens[0].text for tokens in split(shape, dialect))
