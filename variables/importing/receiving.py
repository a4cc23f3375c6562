"""Uploads that are too large for memory. They may hold credentials, so the disk gets them encrypted."""

import os
import tempfile
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from django.contrib.auth.models import AnonymousUser
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler

from variables.importing import uploads

BLOCK = 16


class _Scratch:
    """A file without a name, under a key that only this object has. Counter mode lets it be read from anywhere."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._key = algorithms.AES(os.urandom(32))
        self._writing = self._from_block(0)

    def _from_block(self, number: int) -> CipherContext:
        return Cipher(self._key, modes.CTR(number.to_bytes(BLOCK))).encryptor()

    def append(self, data: bytes) -> None:
        self._file.write(self._writing.update(data))

    def fetch(self, offset: int) -> bytes:
        block, within = divmod(offset, BLOCK)
        self._file.seek(block * BLOCK)
        return self._from_block(block).update(self._file.read(64 * 1024))[within:]

    def close(self) -> None:
        self._file.close()


class _Received(UploadedFile):  # type: ignore[type-arg]  # generic only in the stubs
    def __init__(self, scratch: _Scratch, name: str | None, size: int) -> None:
        super().__init__(uploads.window(scratch.fetch, 0, size), name, size=size)
        self._scratch = scratch

    def close(self) -> None:
        self._scratch.close()


class EncryptingHandler(FileUploadHandler):
    """Only counts the bytes that will be refused anyway: a stranger's, and those past the limit."""

    received = 0

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = _Scratch()  # Django closes this attribute when a body is malformed.

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.received += len(raw_data)
        if self.received <= uploads.MAX_UPLOAD and not isinstance(getattr(self.request, "user", None), AnonymousUser):
            self.file.append(raw_data)

    def file_complete(self, file_size: int) -> _Received:
        return _Received(self.file, self.file_name, file_size)
