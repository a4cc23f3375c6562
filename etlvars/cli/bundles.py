"""Files and folders sent as one zip, which keeps their paths and makes a long history small."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import IO, Any

from etlvars.errors import Error
from etlvars.transport import Api

NAME = ".bundle.zip"  # The server leaves this name out of the paths that it reports.
MAX_FILES = 20_000
MAX_MEGABYTES = 2048
_PASSED_OVER = {".git", ".svn", ".hg", "__MACOSX"}


def upload(api: Api, paths: Sequence[str], fields: Mapping[str, Any]) -> Any:
    boundary = os.urandom(16).hex()
    opening = f'--{boundary}\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n'
    parts = [
        f"{opening % (name, '')}{each}\r\n"
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
        if each
    ]
    head = "".join([*parts, opening % ("files", f'; filename="{NAME}"')]).encode(errors="replace")
    tail = f"\r\n--{boundary}--\r\n".encode()
    with tempfile.TemporaryFile() as bundle:
        _pack(paths, bundle)
        length = len(head) + bundle.tell() + len(tail)
        bundle.seek(0)
        body = chain([head], iter(partial(bundle.read, 1 << 20), b""), [tail])
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(length)}
        return api.reply(api.open("POST", "imports/", body, headers=headers))


def _files(path: str) -> Iterator[str]:
    if not os.path.exists(path):
        raise Error(f"There is no file or folder {path}.")
    if not os.path.isdir(path):
        yield os.path.abspath(path)
        return
    for folder, inner, names in os.walk(os.path.abspath(path), onerror=_refuse):
        inner[:] = [name for name in inner if name not in _PASSED_OVER]
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


def _refuse(error: OSError) -> None:
    """`os.walk` would pass over a folder that it cannot read, and the import would lack its files."""
    raise error


def _pack(paths: Sequence[str], output: IO[bytes]) -> None:
    files = sorted({file for path in paths for file in _files(path)})
    if not files:
        raise Error(f"There are no files in {', '.join(paths)}.")
    if len(files) > MAX_FILES or sum(map(os.path.getsize, files)) > MAX_MEGABYTES << 20:
        raise Error(f"An import may have at most {MAX_FILES:,} files and {MAX_MEGABYTES:,} MB.")
    # The nearest folder's name stays, as `contexts` says what a properties file is.
    root = os.path.dirname(os.path.commonpath([os.path.dirname(file) for file in files]))
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            name = os.path.relpath(file, root).encode(errors="replace").decode()
            with open(file, "rb") as source, archive.open(name, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
