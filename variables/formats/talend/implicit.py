"""The file from which a Talend job loads its context implicitly: a name, a separator and a value on each line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from variables.errors import Refused
from variables.formats import properties
from variables.formats.files import WESTERN, Each, File, Reader
from variables.formats.records import Record, ValueRecord
from variables.formats.settings import Setting, Writer
from variables.types import Type

ENCODING = "iso-8859-15"  # What a job reads the file in, whatever its platform.
SUFFIXES = ("", ".txt", ".csv", ".cfg", ".conf", ".config", ".ctx", ".context", ".talend-implicit")

_NAME = r"[^\W\d][\w.-]*"
_PAIR = re.compile(rf"\s*({_NAME})\s*([=;|\t,:])(.*)")


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line.strip() and not line.lstrip().startswith(("#", "!")):
            yield number, line


def claims(file: File) -> bool:
    """Nothing marks such a file, so every line must be a name and the same separator."""
    if file.suffix not in SUFFIXES:
        return False
    lines = [line for _, line in _lines(file.opening)][:50]
    found = [pair for line in lines if (pair := _PAIR.fullmatch(line))]
    if not found or len(found) < len(lines) or len({pair[2] for pair in found}) > 1:
        return False
    # Prose has colons and commas, and a table has more columns.
    return found[0][2] == "=" or (found[0][2] in ";|\t" and any(pair[2] not in pair[3] for pair in found))


def _require_known_code_page(file: File) -> None:
    """Talend's differs from that of Windows in eight signs, and only Windows has any at 0x80 to 0x9F."""
    text = replace(file, code_page=ENCODING).text() if file.encoding == WESTERN else ""
    if (found := re.search("[€ŠšŽžŒœŸ]", text)) and not re.search(r"[\x80-\x9f]", text):
        line, other = text.count("\n", 0, found.start()) + 1, found[0].encode(ENCODING).decode(WESTERN)
        raise file.at().invalid(
            f"the file is not in UTF-8, and line {line} has {found[0]} in {ENCODING} but {other} in "
            f"windows-1252. Name its encoding ({ENCODING} for Talend's, as etlvars exports).",
            ambiguous="encoding",
        )


def _values(file: File) -> Iterator[ValueRecord]:
    _require_known_code_page(file)
    for number, line in _lines(file.text()):
        if not (pair := _PAIR.fullmatch(line)):
            raise file.at(number).invalid("expected a name, a separator and a value.")
        yield ValueRecord(file.at(number), None, pair[1], None, pair[3])


def read(file: File) -> Iterator[Record]:
    return properties.last_of_each(_values(file))


def _bare(setting: Setting) -> str:
    if setting.type in (Type.DATE, Type.TIMESTAMP):
        # Talend parses the front as yyyy-MM-dd HH:mm:ss, and ignores a fraction or an offset after it.
        return datetime.fromisoformat(setting.value).isoformat(" ")
    return setting.value


def _line(setting: Setting) -> bytes:
    if re.search(r"[\r\n]", setting.value) or not re.fullmatch(_NAME, setting.name):
        raise Refused(
            f"An implicit-load file has no escapes, so it cannot hold {setting.name}, which has a line "
            "break in its value or a sign in its name. Use the format talend."
        )
    try:
        return f"{setting.name}={_bare(setting)}\n".encode(ENCODING)
    except UnicodeEncodeError:
        raise Refused(
            f"Talend reads an implicit-load file as ISO-8859-15, which lacks a character of {setting.name}. "
            "Use the format talend."
        ) from None


def write(settings: Sequence[Setting]) -> bytes:
    return b"".join(map(_line, settings))


def _caveat(setting: Setting) -> str | None:
    if setting.type == Type.TIMESTAMP and len(setting.value) > len("2024-01-31T18:30:00"):
        return "With a fraction of a second or an offset, which Talend's implicit load ignores"
    return None


READER = Reader("Talend implicit-load file", claims, Each(read))
WRITER = Writer("Talend implicit-load file", "txt", f"text/plain; charset={ENCODING}", write, _caveat)
