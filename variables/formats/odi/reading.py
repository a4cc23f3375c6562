"""The one way from ODI's rows to records, whether the rows come from exports, saved tables or a mirror."""

from collections.abc import Iterator, Sequence

from variables.formats.odi import definitions, history
from variables.formats.odi.consumers import Consumers
from variables.formats.odi.directory import Directory, split
from variables.formats.odi.repository import Repository
from variables.formats.records import ContextRecord, DefinitionRecord, ProjectRecord, Record

Types = dict[tuple[str | None, str], str]


def records(repositories: Sequence[Repository], *, home: str | None = None, consumers: bool = True) -> Iterator[Record]:
    """`home` is the project for objects that nothing else places."""
    directory = Directory(repositories)
    for _, row in directory.each("snp_project"):
        yield ProjectRecord(row.place, row.name("project_code"), row.word("project_name"))
    for _, row in directory.each("snp_context"):
        yield ContextRecord(row.place, row.name("context_code"), row.word("context_name"))
    types: Types = {}
    for record in definitions.designed(directory):
        if isinstance(record, DefinitionRecord):
            types[record.project, record.name] = record.fields.get("type", "")
        yield record
    for repository in repositories:
        yield from _history(repository, types)
    if consumers:
        found = Consumers(directory, home)
        yield from found.implied_definitions()
        yield from found.records()
    yield from directory.guessed.values()


def _history(repository: Repository, types: Types) -> Iterator[Record]:
    contexts = set()
    for row in repository.history:
        entry = history.entry(repository, row, types.get(split(row["var_name"])))
        contexts.add(entry.context)
        yield entry
    # A repository that only ever ran in one context tells where its scenarios run.
    if repository.context is None and len(contexts) == 1:
        repository.context = contexts.pop()
