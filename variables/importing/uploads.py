"""An import's files in the database: end to end, in encrypted parts that are read as they are needed."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import IO, Any

from django.conf import settings

from variables import sql
from variables.encryption import seal_bytes, unseal_bytes
from variables.errors import Invalid, Refused
from variables.formats.files import MEGABYTE, File
from variables.models import Import

PART = MEGABYTE
MAX_UPLOAD = 1024 * MEGABYTE
GONE = "The files of this import have been removed. Upload them again."
TOO_MANY_FILES = f"An upload may have at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Zip them."


def require_within_limit(size: int) -> None:
    if size > MAX_UPLOAD:
        raise Invalid(f"An upload may have at most {MAX_UPLOAD // MEGABYTE:,} MB. Zip it, or import it in parts.")


def received(name: str, size: int, stream: IO[bytes]) -> File:
    """A file of a request. Each reader gets its own position in it, and closing one leaves it open."""

    def fetch(offset: int) -> bytes:
        stream.seek(offset)
        return stream.read(64 * 1024)

    return File(name, size, partial(window, fetch, 0, size))


def keep(upload: Import, files: Sequence[File]) -> None:
    for number, part in enumerate(_parts(files)):
        sql.rows(
            "INSERT INTO variables_uploadpart (upload_id, number, sealed) VALUES (%s, %s, %b)",
            [upload.pk, number, seal_bytes(part, _scope(upload, number))],
        )


def kept(upload: Import) -> list[File]:
    @lru_cache(maxsize=4)
    def part(number: int) -> memoryview:
        statement = "SELECT sealed FROM variables_uploadpart WHERE upload_id = %s AND number = %s"
        if not (found := sql.rows(statement, [upload.pk, number])):
            raise Refused(GONE)
        return memoryview(unseal_bytes(found[0][0], _scope(upload, number)))

    def fetch(offset: int) -> memoryview:
        return part(offset // PART)[offset % PART :]

    files, start = [], 0
    for file in upload.files:
        files.append(File(file["name"], file["size"], partial(window, fetch, start, file["size"])))
        start += file["size"]
    return files


def remove(upload: Import) -> None:
    sql.rows("DELETE FROM variables_uploadpart WHERE upload_id = %s", [upload.pk])
    upload.has_upload = False


def _scope(upload: Import, number: int) -> str:
    return f"upload:{upload.pk}:{number}"


def _parts(files: Sequence[File]) -> Iterator[bytes]:
    part = bytearray()
    for file in files:
        with file.open() as stream:
            while piece := stream.read(PART - len(part)):
                part += piece
                if len(part) == PART:
                    yield bytes(part)
                    part.clear()
    if part:
        yield bytes(part)


def window(fetch: Callable[[int], bytes | memoryview], start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(_Window(fetch, start, size))


class _Window(io.RawIOBase):
    """`size` bytes from `start` on, of something that gives the bytes that follow an offset."""

    def __init__(self, fetch: Callable[[int], bytes | memoryview], start: int, size: int) -> None:
        self.fetch, self.start, self.size, self.position = fetch, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := (0, self.position, self.size)[whence] + offset) < 0:
            raise OSError("A seek went before the start of the file.")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self.size - self.position)) <= 0:
            return 0
        data = self.fetch(self.start + self.position)[:wanted]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
