"""`.env` files, in the part of the syntax on which shells, Docker Compose and dotenv libraries agree."""

import io
import re
from collections.abc import Iterator, Sequence

from dotenv.parser import Binding, parse_stream

from variables.formats.files import Each, File, Reader
from variables.formats.properties import last_of_each
from variables.formats.records import Record, ValueRecord
from variables.formats.settings import Setting, Writer

HEADING = "# Environment variables"


def claims(file: File) -> bool:
    return "env" in file.path.name.lower().split(".")[1:] or file.opening.startswith(HEADING)


def _is_path(quoted: str) -> bool:
    """Whether its backslashes are Windows', so that \\t is no tab. They start a path, or one is no usual escape."""
    # Marks each backslash that escapes neither another nor a quote, nor is the CR of a line's end.
    lone = re.sub(r"""\\(?:([\\"'$`\n]|r(?=\n|\\n))|)""", lambda found: found[0] if found[1] else "\0", quoted)
    return bool(re.match(r'[^"]*?(\0[^nrt]|\b[A-Za-z]:\0)|(\.\.?|\\\\[\w.-]+|%\w+%)\0', lone))


def _value(binding: Binding) -> str | None:
    written = binding.original.string
    if "\\" not in written or not (opening := re.search(r"""^[^=#]*=\s*(["'])""", written)):
        return binding.value
    if opening[1] == '"' and _is_path(binding.original.string[opening.end() :]):
        written = re.sub(r'\\(?!["$`])', r"\\\\", written)
    if opening[1] == '"':
        # python-dotenv alone keeps the backslash of \$ and \`,
        plain = re.sub(r"\\([$`])|\\.", lambda escape: escape[1] or escape[0], written, flags=re.DOTALL)
    else:
        # and alone makes one backslash of the two in '\\server\share'.
        plain = written.replace("\\\\", "\\" * 4)
    return next(parse_stream(io.StringIO(plain))).value


def _values(file: File) -> Iterator[ValueRecord]:
    for binding in parse_stream(io.StringIO(file.text().replace("\r\n", "\n"))):
        written = binding.original.string
        blank_lines = written[: len(written) - len(written.lstrip())].count("\n")
        place = file.at(binding.original.line + blank_lines)
        if binding.error:
            raise place.invalid("expected NAME=value. Check the quotes.")
        if binding.key is not None:
            yield ValueRecord(place, None, binding.key, None, _value(binding))


def read(file: File) -> Iterator[Record]:
    return last_of_each(_values(file))


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w./:@%+,=-]*", value, re.ASCII):
        return value
    if not re.search(r"['\r]|\\(\\|\Z)", value):
        return f"'{value}'"
    return '"' + re.sub(r'[\\"$`]', r"\\\g<0>", value).replace("\r", "\\r") + '"'


def _writable(name: str) -> bool:
    """A shell that reads the file would run anything else as a command."""
    return re.fullmatch(r"[\w.-]+", name) is not None


def write(settings: Sequence[Setting]) -> bytes:
    lines = [f"{each.name}={_quoted(each.value)}" for each in settings if _writable(each.name)]
    return "\n".join([HEADING, *lines, ""]).encode()


def _caveat(setting: Setting) -> str | None:
    if not _writable(setting.name):
        return "Left out, as an environment variable cannot have such a name"
    if not re.fullmatch(r"[A-Za-z_]\w*", setting.name, re.ASCII):
        return "With a name that dotenv libraries accept and a shell does not"
    if "\r" in setting.value:
        return "With a carriage return, written as \\r, which a shell does not decode"
    if "${" in setting.value:
        return "With a ${NAME}, which a shell keeps and python-dotenv replaces"
    if _quoted(setting.value).startswith('"') and re.search("[$`]", setting.value):
        return "With a $ or ` after a backslash, which a shell drops and python-dotenv keeps"
    return None


READER = Reader(".env file", claims, Each(read))
WRITER = Writer(".env file", "env", "text/plain", write, _caveat)
