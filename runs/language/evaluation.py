"""Working out what a step's texts mean, given a run's values. Each text is compiled once."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import overload

from runs.language import literals
from runs.language.conditions import Condition
from runs.language.names import Names
from runs.language.ranges import Range, Stride, range_type
from runs.language.references import Template, candidates
from runs.language.shapes import seconds
from runs.language.sql import SqlTemplate
from runs.language.statements import Statement
from runs.language.steps import Capture, ForList, ForQuery, ForRange, Increment
from runs.language.values import Value, Values, converted, evident_type, value_of
from variables.errors import Invalid
from variables.types import ORDERED, Type

Row = Mapping[str, object]


class Evaluator:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.template = cache(partial(Template, names=names))
        self.sql_template = cache(lambda sql, dialect: SqlTemplate(sql, names, dialect))
        self.condition = cache(partial(Condition, names=names))
        self._stride = cache(Stride.parse)

    def sql(self, text: str, dialect: str, values: Values) -> Statement:
        return self.sql_template(text, dialect).render(values)

    def text(self, text: str, values: Values) -> Value:
        return self.template(text).render(values)

    def shown(self, text: str, values: Values) -> str:
        return self.template(text).shown(values)

    def value(self, text: str, type: str | None, values: Values) -> Value:
        template = self.template(text)
        if type is None and template.literal is not None:
            type = evident_type(text)
        return template.render(values).to(type)

    def test(self, text: str, values: Values) -> bool:
        return self.condition(text).holds(values)

    def seconds(self, text: str, values: Values) -> float:
        return seconds(self._plain(text, values))

    def table(self, text: str, values: Values) -> str:
        """A table's name, in which each value must be a plain identifier."""
        template = self.template(text)
        parts = []
        for reference in template.references:
            value = reference.value(values)
            try:
                parts.append(value.text if reference.format == "raw" else literals.in_name(value, ""))
            except Invalid as problem:
                raise Invalid(f"{reference.key} cannot stand in the table's name. {problem.message}") from None
        return template.join(parts)

    def incremented(self, step: Increment, values: Values) -> Value:
        value = value_of(self.names.key(step.variable), values)
        by = self._plain(step.by, values) if step.by else None
        return self._stride(value.type, by).added_to(value)

    def items(self, step: ForRange | ForList, values: Values) -> Sequence[Value]:
        key = self.names.key(step.variable)
        definition = self.names.definition(key)
        declared = definition.type if definition else None
        if isinstance(step, ForList):
            literal = [item for item in step.items if self.template(item).literal is not None]
            types = dict.fromkeys(literal, _shared_type(literal))
            return [self._for(key, self.text(item, values).to(declared or types.get(item))) for item in step.items]
        start, end = self._plain(step.start, values), self._plain(step.end, values)
        by = self._plain(step.by, values) if step.by else None
        type = declared if declared in ORDERED else range_type(start, end, by)
        return _Items(Range(type, start, end, by, computed=has_computed_ends(step, self.names)), declared)

    def captured(self, step: Capture, row: Row) -> dict[str, Value | None]:
        wanted = {alias.casefold(): type for alias, type in step.types}
        if missing := wanted.keys() - {column.casefold() for column in row}:
            raise Invalid(f"`types` names {min(missing)}, and the query has no such column.")
        keys = [self.names.column_key(column) for column in row]
        return {
            key: self._cell(key, column, row[column], wanted.get(column.casefold()))
            for key, column in zip(keys, row, strict=True)
        }

    def looped(self, step: ForQuery, row: Row) -> dict[str, Value | None]:
        return {key: self._cell(key, column, row[column]) for key, column in self.looped_columns(step, row).items()}

    def looped_columns(self, step: ForQuery, row: Row) -> dict[str, str]:
        """The loop's variable holds the first column, and NAME.column holds each that has a plain name."""
        plain = {self.names.row_key(step.variable, each): each for each in row if re.fullmatch(r"\w[\w .-]*", each)}
        return {self.names.key(step.variable): next(iter(row))} | plain

    def _cell(self, key: str, column: str, result: object, type: str | None = None) -> Value | None:
        definition = self.names.definition(key)
        if definition and definition.constant:  # a `*` hid the column from the check on saving
            raise Invalid(f"Column {column} would assign {key}, which is a constant. Give it another alias.")
        if result is None:
            return None
        try:
            return converted(result, definition.type if definition else type, secret=self.names.is_secret(key))
        except Invalid as problem:
            raise Invalid(f"Column {column}: {problem.message}") from None

    def _for(self, key: str, value: Value) -> Value:
        return value._replace(secret=True) if self.names.is_secret(key) else value

    def _plain(self, text: str, values: Values) -> str:
        """Text that errors and the log may quote."""
        value = self.text(text, values)
        if value.secret:
            raise Invalid("A secret cannot be a bound, a step or a length of time.")
        return value.text


def has_computed_ends(step: ForRange, names: Names) -> bool:
    return any(any(candidates(text, names, colons=False)) for text in (step.start, step.end))


def list_type(step: ForList, names: Names) -> str | None:
    """The one type of a list's items, or text. None where references bring their own."""
    if any(Template(item, names).references for item in step.items):
        return None
    return _shared_type(step.items)


def _shared_type(items: Sequence[str]) -> str:
    found = {evident_type(item) for item in items}
    return found.pop() if len(found) == 1 else Type.TEXT


class _Items(Sequence[Value]):
    def __init__(self, texts: Range, declared: str | None) -> None:
        self._texts = texts
        self._declared = declared

    def __len__(self) -> int:
        return len(self._texts)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> list[Value]: ...
    def __getitem__(self, index: int | slice) -> Value | list[Value]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return Value(self._texts.type, self._texts[index]).to(self._declared)
