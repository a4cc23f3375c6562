"""Zips as folders, within limits. Nothing is ever unpacked to disk."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from variables.errors import Invalid
from variables.formats.files import MEGABYTE, File
from variables.formats.workbooks import is_workbook, is_zip

MAX_FILES = 20_000
MAX_UNPACKED = 2048 * MEGABYTE
MAX_NESTING = 3
# The name of the zip in which the command sends files and folders. Its members keep their own paths.
BUNDLE = ".bundle.zip"
LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", ".git", ".svn"}
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


class Unpacker(ExitStack):
    """Keeps the zips open while their members are read."""

    count = 0
    size = 0

    def __exit__(self, *failure: Any) -> None:
        super().__exit__(*failure)
        # Damage inside a member shows only when some reader gets that far.
        if isinstance(failure[1], DAMAGE):
            raise Invalid(f"A zip is damaged or incomplete: {failure[1]}.") from None

    def unpacked(self, files: Iterable[File], depth: int = 0, *, until: float = math.inf) -> Iterator[File]:
        """With `until`, it stops once the zips have declared more bytes than that."""
        for file in files:
            if self.size > until:
                return
            if file.suffix not in (".jar", ".war") and is_zip(file) and not is_workbook(file):
                inner = depth + (file.name != BUNDLE or depth > 0)
                yield from self.unpacked(self._members(file, depth), inner, until=until)
            else:
                yield file

    def _seekable(self, file: File) -> IO[bytes]:
        """A zip is read by seeking back and forth, which a member of another does by starting again."""
        if not isinstance(stream := self.enter_context(file.open()), zipfile.ZipExtFile):
            return stream
        file.require_small()
        return io.BytesIO(stream.read(file.size))

    def _members(self, file: File, depth: int) -> list[File]:
        if depth >= MAX_NESTING:
            raise file.at().invalid(f"zips may be nested at most {MAX_NESTING} deep.")
        try:
            archive = self.enter_context(zipfile.ZipFile(self._seekable(file)))
        except (*DAMAGE, ValueError, OSError):
            raise file.at().invalid("the zip is damaged or incomplete.") from None
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        self.count += len(members)
        # zipfile stops at the size that a member declares, so the sum cannot be cheated.
        self.size += sum(member.file_size for member in members)
        if self.count > MAX_FILES or self.size > MAX_UNPACKED:
            raise Invalid(f"An import may unpack to at most {MAX_FILES:,} files and {MAX_UNPACKED // MEGABYTE:,} MB.")
        folder = "" if file.name == BUNDLE else f"{file.name}/"
        files = []
        for member in members:
            path = member.filename.replace("\\", "/")
            if not _is_litter(PurePosixPath(path)):
                files.append(File(folder + path, member.file_size, partial(_open, archive, member, folder + path)))
        return files


def _is_litter(path: PurePosixPath) -> bool:
    """Excel keeps `~$a.xlsx` beside an open workbook, and macOS `._a.xlsx` on a shared drive."""
    return path.name.startswith(("~$", "._")) or not LITTER.isdisjoint(path.parts)


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if member.flag_bits & 1:
        raise Invalid(f"{name}: the zip has a password. Unpack it first.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods in one piece, whatever size they declare.
        raise Invalid(f"{name}: the zip uses another method than deflate. Unpack it first.")
    try:
        return archive.open(member)
    except (ValueError, OSError):  # from an offset or a name that makes no sense
        raise Invalid(f"{name}: the zip is damaged or incomplete.") from None
