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
# In these, NUL stands for a backslash before a letter.
_SURELY_PATH = re.compile(r"\0[abfv]|\A\\\\[\w.-]+\0\w\w")
_LIKE_PATH = re.compile(r"\0[^nrtu]|(?<![\w%])[A-Za-z]:(\0|\\(?!\\))|\A(\.\.?|~|%\w+%)\0\w\w")
_ESCAPE = re.compile(r"\0([nt]|r\w)")
# A shell ends the value at the quote of 'C:\in\', where python-dotenv reads an escape and goes on to later lines.
_ENDS_IN_BACKSLASH = re.compile(r"^([^=#\n]*=[ \t]*'[^'\n]*\\)(?='[ \t]*(#.*)?$)", re.MULTILINE)


def claims(file: File) -> bool:
    return "env" in file.path.name.lower().split(".")[1:] or file.opening.startswith(HEADING)


def _may_be_path(written: str) -> bool:
    """Whether it holds an escape that a shell leaves alone, and that is more likely a backslash of Windows."""
    quoted = re.match(r'[^=#]*=\s*"((?:[^"\\]|\\.)*)', written, re.DOTALL)
    if quoted is None:
        return False
    lone = re.sub(r"\\(.)", lambda found: f"\0{found[1]}" if found[1].isalpha() else found[0], quoted[1])
    return bool(_SURELY_PATH.search(lone) or (_LIKE_PATH.search(lone) and _ESCAPE.search(lone)))


def _value(binding: Binding) -> str | None:
    written = binding.original.string
    if "\\" not in written or not (opening := re.search(r"""^[^=#]*=\s*(["'])""", written)):
        return binding.value
    if opening[1] == '"':
        # python-dotenv alone keeps the backslash of \$ and \`,
        plain = re.sub(r"\\([$`])|\\.", lambda escape: escape[1] or escape[0], written, flags=re.DOTALL)
    else:
        # and alone makes one backslash of the two in '\\server\share'.
        plain = written.replace("\\\\", "\\" * 4)
    value = next(parse_stream(io.StringIO(plain))).value
    return value and value.replace("\\\0", "\\")


def _values(file: File) -> Iterator[ValueRecord]:
    text = _ENDS_IN_BACKSLASH.sub("\\1\0", file.text().replace("\r\n", "\n"))  # `_value` takes the NUL out again
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        blank_lines = written[: len(written) - len(written.lstrip())].count("\n")
        place = file.at(binding.original.line + blank_lines)
        if binding.error:
            raise place.invalid("expected NAME=value. Check the quotes.")
        if "\\" in written and _may_be_path(written):
            raise place.invalid("in double quotes, \\t and the like are escapes. Put a Windows path in single quotes.")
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
