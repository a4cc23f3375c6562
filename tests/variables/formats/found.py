"""What readers found, arranged for assertions."""

from tests.variables.formats.made import file_of
from variables.formats.detection import read_files
from variables.formats.records import DefinitionRecord, HistoryRecord, Note, UsageRecord, ValueRecord


class Found:
    def __init__(self, *files):
        self.records = list(read_files(files))
        definitions = self.all(DefinitionRecord)
        self.stated = {(r.project, r.name): dict(r.fields) for r in definitions if not r.implied}
        self.implied = {(r.project, r.name): dict(r.fields) for r in definitions if r.implied}
        self.values = {(r.name, r.context): r.value for r in self.all(ValueRecord)}
        self.history = self.all(HistoryRecord)
        self.usages = self.all(UsageRecord)
        self.notes = " ".join(f"{note.skipped} {note.message}" for note in self.all(Note))

    def all(self, kind):
        return [record for record in self.records if isinstance(record, kind)]

    def consumer(self, name, version=None):
        (found,) = [
            u.consumer for u in self.usages if u.consumer.name == name and version in (None, u.consumer.version)
        ]
        return found

    def uses(self, name):
        return {use.name: use for use in self.consumer(name).uses}

    def order(self, name):
        return [f"{each['action']} {each['variable']}" for each in self.consumer(name).details["order"]]


def read(name, content, kind=ValueRecord, **options):
    content = content.encode() if isinstance(content, str) else content
    return [record for record in read_files([file_of(name, content)], **options) if isinstance(record, kind)]


def values(name, content, **options):
    return {record.name: record.value for record in read(name, content, **options)}
