"""Files that exist only in memory."""

import io
import zipfile

import openpyxl

from variables.formats.files import File


def file_of(name, content):
    return File(name, len(content), lambda: io.BytesIO(content))


def zipped(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    for row in [["variable", "context", "value", "remark"], *rows]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(output := io.BytesIO())
    return output.getvalue()
