"""The two files from which a built Talend job takes its context: exported properties and implicit load."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from variables.errors import Refused
from variables.formats import properties
from variables.formats.files import WESTERN, Each, File, Reader
from variables.formats.records import DefinitionRecord, Record, ValueRecord
from variables.formats.settings import Setting, Writer
from variables.types import Type

HEADING = "#this is context properties"
IMPLICIT_ENCODING = "iso-8859-15"  # What a job reads the file in, whatever its platform.
IMPLICIT_SUFFIXES = ("", ".txt", ".csv", ".cfg", ".conf", ".config", ".ctx", ".context", ".talend-implicit")

_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d", "HH": "%H"}
_FIELDS |= {"H": "%H", "hh": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f", "XXX": "%z", "Z": "%z"}
BLANK_DATE = re.compile(r"(?=.*yy)(?=.*MM)(?=.*dd)[yMdHhmsSaXZT'/.: -]{6,40};")  # A pattern, and no value.
_PAIR = re.compile(r"\s*([^\W\d][\w.-]*)\s*([=;|\t,:])(.*)")


def talend_date(text: str) -> str | None:
    """The ISO spelling of `pattern;value`, or None where the text is no such date."""
    pattern, _, value = text.partition(";")
    if len(text) > 200 or not ("yy" in pattern and "M" in pattern and "d" in pattern):
        return None
    try:
        directives = re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda part: part[1] or _FIELDS[part[0]], pattern)
        moment = datetime.strptime(value, directives)  # noqa: DTZ007 (a missing offset is kept missing)
    except (KeyError, ValueError, re.error):
        return None
    return moment.isoformat() if re.search("%[HIM]", directives) else moment.date().isoformat()


def claims_exported(file: File) -> bool:
    in_folder = file.path.parent.name.lower() == "contexts" and file.suffix == ".properties"
    return in_folder or file.opening.lstrip().startswith(HEADING)


def read_exported(file: File) -> Iterator[Record]:
    values = []
    for place, name, value in properties.pairs(file):
        if BLANK_DATE.fullmatch(value):
            values.append(ValueRecord(place, None, name, file.path.stem, None))
            continue
        if moment := talend_date(value):
            type = Type.TIMESTAMP if "T" in moment else Type.DATE
            yield DefinitionRecord(place, None, name, {"type": type}, implied=True)
        values.append(ValueRecord(place, None, name, file.path.stem, moment or value))
    yield from properties.last_of_each(values)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line.strip() and not line.lstrip().startswith(("#", "!")):
            yield number, line


def claims_implicit(file: File) -> bool:
    """Nothing marks such a file, so every line must be a name and the same separator."""
    if file.suffix not in IMPLICIT_SUFFIXES:
        return False
    lines = [line for _, line in _lines(file.opening)][:50]
    found = [pair for line in lines if (pair := _PAIR.fullmatch(line))]
    if not found or len(found) < len(lines) or len({pair[2] for pair in found}) > 1:
        return False
    # Prose has colons and commas, and a table has more columns.
    return found[0][2] == "=" or (found[0][2] in ";|\t" and any(pair[2] not in pair[3] for pair in found))


def _require_known_code_page(file: File) -> None:
    """Talend's differs from that of Windows in eight signs, and only Windows has any at 0x80 to 0x9F."""
    text = replace(file, code_page=IMPLICIT_ENCODING).text() if file.encoding == WESTERN else ""
    if (found := re.search("[€ŠšŽžŒœŸ]", text)) and not re.search(r"[\x80-\x9f]", text):
        line, other = text.count("\n", 0, found.start()) + 1, found[0].encode(IMPLICIT_ENCODING).decode(WESTERN)
        raise file.at().invalid(
            f"the file is not in UTF-8, and line {line} has {found[0]} in {IMPLICIT_ENCODING} but {other} in "
            f"windows-1252. Name its encoding (--encoding {IMPLICIT_ENCODING} for Talend's, as etlvars exports).",
            ambiguous="encoding",
        )


def _implicit_values(file: File) -> Iterator[ValueRecord]:
    _require_known_code_page(file)
    for number, line in _lines(file.text()):
        if not (pair := _PAIR.fullmatch(line)):
            raise file.at(number).invalid("expected a name, a separator and a value.")
        yield ValueRecord(file.at(number), None, pair[1], None, pair[3])


def read_implicit(file: File) -> Iterator[Record]:
    return properties.last_of_each(_implicit_values(file))


def _with_pattern(setting: Setting) -> str:
    if setting.type == Type.DATE:
        return f"yyyy-MM-dd;{setting.value}"
    if setting.type != Type.TIMESTAMP:
        return setting.value
    moment = datetime.fromisoformat(setting.value)
    pattern = "yyyy-MM-dd HH:mm:ss" + ".SSS" * bool(moment.microsecond) + "XXX" * bool(moment.tzinfo)
    return f"{pattern};{moment.isoformat(' ', 'milliseconds' if moment.microsecond else 'seconds')}"


def write_exported(settings: Sequence[Setting]) -> bytes:
    return properties.dumps(HEADING, ((setting.name, _with_pattern(setting)) for setting in settings))


def _exported_caveat(setting: Setting) -> str | None:
    if setting.type == Type.TIMESTAMP and datetime.fromisoformat(setting.value).microsecond % 1000:
        return "Cut to milliseconds, which is all that a Java date holds"
    if setting.secret and not setting.value.startswith("enc:"):
        return "In the clear, though Talend tries to decrypt a context variable of the type Password"
    return None


def _bare(setting: Setting) -> str:
    if setting.type in (Type.DATE, Type.TIMESTAMP):
        # Talend parses the front as yyyy-MM-dd HH:mm:ss, and ignores a fraction or an offset after it.
        return datetime.fromisoformat(setting.value).isoformat(" ")
    return setting.value


def write_implicit(settings: Sequence[Setting]) -> bytes:
    for setting in settings:
        if re.search(r"[\r\n]", setting.value) or not re.fullmatch(r"[^\W\d][\w.-]*", setting.name):
            raise Refused(
                f"An implicit-load file has no escapes, so it cannot hold {setting.name}, which has a line "
                "break in its value or a sign in its name. Use the format talend."
            )
    return b"".join(map(_implicit_line, settings))


def _implicit_line(setting: Setting) -> bytes:
    try:
        return f"{setting.name}={_bare(setting)}\n".encode(IMPLICIT_ENCODING)
    except UnicodeEncodeError:
        raise Refused(
            f"Talend reads an implicit-load file as ISO-8859-15, which lacks a character of {setting.name}. "
            "Use the format talend."
        ) from None


def _implicit_caveat(setting: Setting) -> str | None:
    if setting.type == Type.TIMESTAMP and len(setting.value) > len("2024-01-31T18:30:00"):
        return "With a fraction of a second or an offset, which Talend's implicit load ignores"
    return None


EXPORTED_READER = Reader("Talend context properties", claims_exported, Each(read_exported))
IMPLICIT_READER = Reader("Talend implicit-load file", claims_implicit, Each(read_implicit))
EXPORTED_WRITER = Writer("Talend context properties", "properties", "text/plain", write_exported, _exported_caveat)
IMPLICIT_WRITER = Writer(
    "Talend implicit-load file", "txt", f"text/plain; charset={IMPLICIT_ENCODING}", write_implicit, _implicit_caveat
)
