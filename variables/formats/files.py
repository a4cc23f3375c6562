"""A file to import, wherever its bytes are kept, and what a reader of one format looks like."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

from charset_normalizer import from_bytes

from variables.errors import Invalid
from variables.formats.records import Place, Record

MEGABYTE = 1024 * 1024
MAX_WHOLE_SIZE = 100 * MEGABYTE  # For formats that are parsed in memory. Tables are streamed.
_UNICODE = {"utf_8": "utf_8_sig", "utf_16": "utf_16"}
WESTERN = "cp1252"
_NEIGHBOURS = ("windows-1250", "windows-1254", "windows-1257")  # Their words look as likely as Western ones.
_NAME_IT = "Name its encoding (windows-1252 for Western European), or save it as UTF-8."
CODE_PAGES = {
    "windows-1252": "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "windows-1258": "Vietnamese",
    "iso-8859-1": "Western European",
    "iso-8859-2": "Central European",
    "iso-8859-9": "Turkish",
    "iso-8859-15": "Western European",
    "koi8-r": "Russian",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp950": "Traditional Chinese",
    "gb18030": "Simplified Chinese",
}


@dataclass(frozen=True)
class File:
    """`name` is a path with forward slashes; a zip counts as a folder. `open` may be called many times."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]
    code_page: str = ""  # Its encoding as the user names it, unless it proves to be Unicode.

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def at(self, line: int | None = None) -> Place:
        return Place(self.name, line)

    def require_small(self) -> None:
        if self.size > MAX_WHOLE_SIZE:
            limit = MAX_WHOLE_SIZE // MEGABYTE
            raise Invalid(f"{self.name}: a file of this kind may have at most {limit} MB.")

    @cached_property
    def encoding(self) -> str | None:
        """None where the file is not text, or is in a code page that nobody has named."""
        with self.open() as stream:
            # However untidy the text looks, as passwords and symbols do.
            fitting = from_bytes(
                _telling_part(stream), cp_isolation=[*_UNICODE, WESTERN], threshold=100, preemptive_behaviour=False
            )
        names = {match.encoding for match in fitting}
        other = self.code_page or (WESTERN if WESTERN in names else None)
        return next((codec for name, codec in _UNICODE.items() if name in names), other)

    def lines(self) -> Iterator[str]:
        """The text, a line at a time, with its line ends as written."""
        if self.encoding is None:
            raise self._undecodable(f"the file is not in UTF-8. {_NAME_IT}")
        with io.TextIOWrapper(self.open(), self.encoding, newline="") as stream:
            try:
                yield from self._unambiguous(stream) if self.encoding == WESTERN else stream
            except UnicodeError:
                expected = self.code_page if self.encoding == self.code_page else "one encoding"
                raise self._undecodable(f"not all of the file is in {expected}. Save it as UTF-8.") from None

    def _unambiguous(self, lines: Iterable[str]) -> Iterator[str]:
        """Nothing in the bytes tells `è` from `č`, and a guess would put wrong values into the history."""
        for number, line in enumerate(lines, 1):
            for page in () if line.isascii() else _NEIGHBOURS:
                if (other := line.encode(WESTERN).decode(page, "replace")) != line:
                    ours, theirs = next(pair for pair in zip(line, other, strict=True) if pair[0] != pair[1])
                    doubt = f"line {number} has {ours} in windows-1252 but {theirs} in {page}"
                    raise self._undecodable(f"the file is not in UTF-8, and {doubt}. {_NAME_IT}")
            yield line

    def _undecodable(self, why: str) -> Invalid:
        return self.at().invalid(why, ambiguous="encoding")

    def text(self) -> str:
        self.require_small()
        return "".join(self.lines())

    @cached_property
    def opening(self) -> str:
        """The start of the text, for telling formats apart. ASCII is enough for that."""
        with self.open() as stream:
            return stream.read(64 * 1024).decode(self.encoding or "ascii", "replace")


def _telling_part(stream: IO[bytes]) -> bytes:
    """The first megabyte that is not plain ASCII, ending on a whole character."""
    while (part := stream.read(MEGABYTE)) and part.isascii():
        pass
    for _ in range(1000):
        if part[-1:].isascii():
            break
        part += stream.read(2)
    return part


@dataclass(frozen=True)
class Reader:
    """One format. `read` gets every file of an import that `claims` accepted, sorted by name."""

    title: str
    claims: Callable[[File], bool]
    read: Callable[[Sequence[File]], Iterable[Record]]
    # Whether a file that it claims is likelier, in a folder of jobs, to be the tool's own settings.
    stray: Callable[[File], bool] = lambda file: False


@dataclass(frozen=True)
class Each:
    """The `read` of a format whose files do not depend on one another."""

    read_one: Callable[[File], Iterable[Record]]

    def __call__(self, files: Sequence[File]) -> Iterator[Record]:
        return chain.from_iterable(map(self.read_one, files))
