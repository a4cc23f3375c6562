"""Finds each file's format, and reads them all as one stream of records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from variables.errors import Invalid
from variables.formats.files import Each, File, Reader
from variables.formats.readers import NAMED, READERS, TOOLS
from variables.formats.records import Note, Record
from variables.formats.zips import Unpacker

UNKNOWN = "It is in no format that etlvars reads."
HINTS = {
    ".csv": "It has no header with the columns `variable` and `value`.",
    ".xls": "Save it as .xlsx or CSV.",
    ".ods": "Save it as .xlsx or CSV.",
    ".yaml": "A project file is loaded with `etlvars apply`.",
    ".yml": "A project file is loaded with `etlvars apply`.",
}
STRAY = "Among jobs, it looks like the tool's own settings. If it holds variables, import it on its own."
EMPTY = "It holds no variables."


def read_files(
    files: Iterable[File],
    *,
    format: str = "",
    encoding: str = "",
    found: Callable[[File, str], None] = lambda file, title: None,
) -> Iterator[Record]:
    """`format` names the reader of every file, and `encoding` the code page of those that are not Unicode.

    `found` hears of each file that has a reader.
    """
    if format and format not in NAMED:
        raise Invalid(f"The format must be one of {', '.join(NAMED)}.", field="format")
    with Unpacker() as unpacker:
        unpacked = [replace(file, code_page=encoding) for file in unpacker.unpacked(files)]
        claimed, unknown = _sorted_out(sorted(unpacked, key=lambda file: file.name), format)
        if not claimed:
            raise _nothing_to_read(unknown)
        for reader, its_files in claimed.items():
            for file in its_files:
                found(file, reader.title)
            yield from _read(reader, its_files)
        yield from unknown


def _sorted_out(files: list[File], format: str) -> tuple[dict[Reader, list[File]], list[Note]]:
    readers = [NAMED.get(format) or next((r for r in READERS if r.claims(file)), None) for file in files]
    among_jobs = any(reader in TOOLS for reader in readers)
    claimed: dict[Reader, list[File]] = {}
    unknown = []
    for file, reader in zip(files, readers, strict=True):
        if reader and not (among_jobs and reader.stray(file)):
            claimed.setdefault(reader, []).append(file)
        else:
            unknown.append(Note(file.at(), STRAY if reader else _why_unread(file), skipped="the file"))
    return claimed, unknown


def _why_unread(file: File) -> str:
    return HINTS.get(file.suffix, UNKNOWN) if file.opening.strip() else EMPTY


def _nothing_to_read(unknown: list[Note]) -> Invalid:
    if len(unknown) == 1:
        return Invalid(f"No variables were found in {unknown[0].place}. {unknown[0].message}")
    return Invalid(f"No variables were found: of {len(unknown):,} files, none is in a format that etlvars reads.")


def _read(reader: Reader, files: list[File]) -> Iterator[Record]:
    silent = {file.name: file for file in files}
    for record in reader.read(files):
        if silent:
            silent.pop(record.place.file, None)
        yield record
    # Files that are read together, as ODI's tables are, speak for one another.
    if len(silent) == len(files) or isinstance(reader.read, Each):
        yield from (Note(file.at(), EMPTY) for file in silent.values())
