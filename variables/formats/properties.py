"""Java properties, as Kettle keeps its variables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import javaproperties

from variables.formats.files import Each, File, Reader
from variables.formats.records import Note, Place, Record, ValueRecord
from variables.formats.settings import Setting, Writer

HEADING = "#Kettle variables"
MAX_CONTINUED = 1000  # The library searches the whole of a value again for each of its lines.


def last_of_each(values: Iterable[ValueRecord]) -> Iterator[Record]:
    """The tools take the last of a repeated key, so the others are only reported."""
    latest: dict[str, ValueRecord] = {}
    for value in values:
        if (earlier := latest.get(value.name)) and earlier.value != value.value:
            yield Note(earlier.place, f"Line {value.place.line} sets it again.", skipped=value.name)
        latest[value.name] = value
    yield from latest.values()


def _require_short_values(file: File) -> None:
    first = 1
    for number, line in enumerate(file.lines(), start=1):
        if number - first >= MAX_CONTINUED:
            raise file.at(first).invalid(f"a value may go on for at most {MAX_CONTINUED:,} lines.")
        text = line.rstrip("\r\n")
        if (len(text) - len(text.rstrip("\\"))) % 2 == 0:  # Two backslashes are one of the value's own.
            first = number + 1


def pairs(file: File) -> Iterator[tuple[Place, str, str]]:
    file = replace(file, code_page=file.code_page or "windows-1252")  # The format's own Latin-1, and a few signs.
    file.require_small()
    _require_short_values(file)
    line = 1
    try:
        for element in javaproperties.parse(file.text()):
            if isinstance(element, javaproperties.KeyValue):
                yield file.at(line), element.key, element.value
            line += len(re.findall(r"\r\n?|\n", element.source))
    except javaproperties.InvalidUEscapeError:
        raise file.at(line).invalid(
            "a backslash and u must be followed by four hex digits. In a path, write \\\\ or /."
        ) from None


def read(file: File) -> Iterator[Record]:
    return last_of_each(ValueRecord(place, None, key, None, value) for place, key, value in pairs(file))


def dumps(heading: str, items: Iterable[tuple[str, str]]) -> bytes:
    # ASCII with \uXXXX reads the same as Latin-1 and as UTF-8, and Kettle uses both.
    return f"{heading}\n{javaproperties.dumps(items, timestamp=False)}".encode("ascii")


def write(settings: Sequence[Setting]) -> bytes:
    return dumps(HEADING, ((setting.name, setting.value) for setting in settings))


def claims(file: File) -> bool:
    return ".properties" in file.path.name.lower() or file.opening.startswith(HEADING)


def _stray(file: File) -> bool:
    return re.match(r"(log4j|jobinfo|messages|pom|jdbc|build)", file.path.name.lower()) is not None


READER = Reader("Kettle properties", claims, Each(read), _stray)
WRITER = Writer("Kettle properties", "properties", "text/plain", write)
