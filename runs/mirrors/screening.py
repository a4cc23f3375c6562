"""What a pass cannot use, it leaves out and reports. Nobody here can mend ODI's rows, so one must not stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from variables.errors import Invalid, quoted
from variables.formats.odi import definitions
from variables.formats.odi.directory import split
from variables.formats.odi.repository import Row
from variables.formats.records import DefinitionRecord, ProjectRecord, Record, UsageRecord
from variables.formats.spelling import Spelling
from variables.records import MAX_INDEXED, PLAIN, checked_name
from variables.types import Type, made_storable, storable, why_unfit

MAX_REPORTED = 20
# A row without this is nothing.
_NAMES = {
    "snp_project": "project_code",
    "snp_var": "var_name",
    "snp_var_scen": "var_name",
    "snp_lp_var": "var_name",
    "snp_lp_step_var": "var_name",
    "snp_package": "pack_name",
    "snp_trt": "trt_name",
    "snp_scen": "scen_name",
    "snp_load_plan": "load_plan_name",
}
_ORDINALS = ("nno", "txt_ord", "ord_trt", "scen_task_no", "step_order")
# Their texts are checked whole, where they are used.
_TEXTS = ("snp_txt", "snp_txt_header", "snp_exp_txt", "snp_exp_txt_header")


class Screen:
    def __init__(self) -> None:
        self.skipped: list[str] = []

    def report(self, what: str, why: str) -> None:
        if len(self.skipped) < MAX_REPORTED and (line := made_storable(f"{what}: {why}")) not in self.skipped:
            self.skipped.append(line)

    @contextmanager
    def skipping(self, what: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.report(what, error.message)

    def passes(self, what: str, check: Callable[[], object]) -> bool:
        with self.skipping(what):
            check()
            return True
        return False

    def history_key(self, name: str, context: str) -> bool:
        def check() -> None:
            _check_address(*split(storable(name)))
            checked_name(context, "context")

        return self.passes(f"the history of {quoted(name)}", check)

    def rows(self, table: str, rows: Iterable[Row]) -> Iterator[Row]:
        """A row of the design goes on without its bad cells, or its variable would seem to have been deleted."""
        for row in rows:
            name = _NAMES.get(table)
            what = quoted(row[name]) if name and row.word(name) else "a row"
            for column in list(row):
                try:
                    _check_cell(table, row, column)
                except Invalid as error:
                    self.report(f"{column.upper()} of {what} in {table.upper()}", error.message)
                    del row[column]
            if name is None or self.passes(what, partial(row.name, name)):
                yield row

    def records(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            match record:
                case ProjectRecord():
                    if self.passes(quoted(record.code), partial(checked_name, record.code, "project", dots=False)):
                        yield record
                case DefinitionRecord():
                    if self.passes(quoted(record.name), partial(_check_address, record.project, record.name)):
                        yield self._definition(record)
                case UsageRecord():
                    if self.passes(quoted(record.consumer.name), partial(_check_usage, record)):
                        yield record
                case _:
                    yield record

    def _definition(self, record: DefinitionRecord) -> DefinitionRecord:
        fields = dict(record.fields)
        for field, value in record.fields.items():
            what = f"the {field.replace('_', ' ')} of {record.name}"
            if field == "default":
                if not self.passes(what, partial(_check_default, fields.get("type", ""), value)):
                    fields[field] = None
            elif not self.passes(what, partial(PLAIN.changed, {field: value})):
                del fields[field]
        return replace(record, fields=fields)


def _check_address(project: str | None, name: str) -> None:
    checked_name(project or "", "project", dots=False)
    checked_name(name)


def _check_cell(table: str, row: Row, column: str) -> None:
    if table not in _TEXTS:
        storable(row[column])
    if column in _ORDINALS:
        row.number(column)
    elif column in definitions.CODES and row.word(column):
        definitions.decoded(row, column)


def _check_default(type: str, text: str | None) -> None:
    try:
        Spelling().value(Type.TEXT if type == Type.ALPHANUMERIC else type, text)
    except Invalid as error:
        raise Invalid(why_unfit(type, error, hidden=True)) from None  # It may be a secret.


def _check_usage(record: UsageRecord) -> None:
    consumer = record.consumer
    checked_name(record.project or "", "project", dots=False)
    if len(consumer.name + consumer.version) > MAX_INDEXED:
        raise Invalid(f"A name and its version may have at most {MAX_INDEXED} characters.")
    for use in consumer.uses:
        storable("".join([use.name, *filter(None, use.frozen.values())]))
