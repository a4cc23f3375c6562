"""Files that exist only in memory."""

import io

from variables.formats.files import File


def file_of(name, content):
    return File(name, len(content), lambda: io.BytesIO(content))
