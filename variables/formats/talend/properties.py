"""The `contexts/NAME.properties` of a built Talend job, and Talend's dates."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from variables.formats import properties
from variables.formats.files import Each, File, Reader
from variables.formats.records import DefinitionRecord, Record, ValueRecord
from variables.formats.settings import Setting, Writer
from variables.types import Type

HEADING = "#this is context properties"

_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d", "HH": "%H"}
_FIELDS |= {"H": "%H", "hh": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f", "XXX": "%z", "Z": "%z"}
BLANK_DATE = re.compile(r"(?=.*yy)(?=.*MM)(?=.*dd)[yMdHhmsSaXZT'/.: -]{6,40};")  # A pattern, and no value.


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


def claims(file: File) -> bool:
    in_folder = file.path.parent.name.lower() == "contexts" and file.suffix == ".properties"
    return in_folder or file.opening.lstrip().startswith(HEADING)


def read(file: File) -> Iterator[Record]:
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


def _with_pattern(setting: Setting) -> str:
    if setting.type == Type.DATE:
        return f"yyyy-MM-dd;{setting.value}"
    if setting.type != Type.TIMESTAMP:
        return setting.value
    moment = datetime.fromisoformat(setting.value)
    pattern = "yyyy-MM-dd HH:mm:ss" + ".SSS" * bool(moment.microsecond) + "XXX" * bool(moment.tzinfo)
    return f"{pattern};{moment.isoformat(' ', 'milliseconds' if moment.microsecond else 'seconds')}"


def write(settings: Sequence[Setting]) -> bytes:
    return properties.dumps(HEADING, ((setting.name, _with_pattern(setting)) for setting in settings))


def _caveat(setting: Setting) -> str | None:
    if setting.type == Type.TIMESTAMP and datetime.fromisoformat(setting.value).microsecond % 1000:
        return "Cut to milliseconds, which is all that a Java date holds"
    if setting.secret and not setting.value.startswith("enc:"):
        return "In the clear, though Talend tries to decrypt a context variable of the type Password"
    return None


READER = Reader("Talend context properties", claims, Each(read))
WRITER = Writer("Talend context properties", "properties", "text/plain", write, _caveat)
