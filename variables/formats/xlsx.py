"""Writing a workbook of text cells, which can be sent while it is written.

No library does this: they send nothing until the last row is in, which for a million rows outlasts a proxy's
patience, and XlsxWriter takes over three times as long.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from xml.sax.saxutils import escape

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL = 32_767
MAX_ROWS = 1_048_576
CONTINUED = "(continued)"
# A larger member needs ZIP64, whose sizes a stream cannot go back and announce.
_MAX_SHEET_BYTES = 2**30
_CHUNK = 2**16
_PART = MAX_CELL // 2

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SHEET_START = (
    f'{_XML}<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
    '<cols><col min="1" max="26" width="26" customWidth="1"/></cols><sheetData>'
)
# Every cell has the format Text (49), so that Excel leaves 007 alone when it is edited. The header is also bold.
_STYLES = (
    f'<styleSheet xmlns="{_MAIN}"><fonts><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders><border/></borders><cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs><xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
# Characters that XML cannot carry, and text that would be read as the escape of one.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Pipe:
    """Collects what zipfile writes until it is taken. It cannot seek, so nothing is revisited."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: bytes) -> int:
        self.waiting += data
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        taken, self.waiting = bytes(self.waiting), bytearray()
        return taken


def streamed_workbook(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], max_rows: int = MAX_ROWS
) -> Iterator[bytes]:
    """Rows that a sheet cannot hold go on to the next, and text that a cell cannot hold to the next row."""
    pipe, lines = _Pipe(), (_line(part) for row in rows for part in _fitted(row))
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        first = next(lines, b"")
        for sheets in count(1):
            with archive.open(f"xl/worksheets/sheet{sheets}.xml", "w") as sheet:
                size = sheet.write(_SHEET_START.encode() + _line(header).replace(b"<c ", b'<c s="1" '))
                for number, line in enumerate(chain([first], lines), start=2):
                    size += sheet.write(line)
                    if len(pipe.waiting) >= _CHUNK:
                        yield pipe.take()
                    if number == max_rows or size > _MAX_SHEET_BYTES:
                        break
                sheet.write(b"</sheetData></worksheet>")
            if not (first := next(lines, b"")):
                break
        for name, content in _manifest(title, range(1, sheets + 1)).items():
            archive.writestr(name, _XML + content)
    yield pipe.take()


def fits(cell: str) -> bool:
    # Excel counts in UTF-16, where a character may take two.
    return len(cell) <= _PART or len(cell.encode("utf-16-le")) <= 2 * MAX_CELL


def _fitted(row: Sequence[str]) -> Iterator[Sequence[str]]:
    if all(map(fits, row)):
        yield row
        return
    yield [cell[:_PART] for cell in row]
    for start in range(_PART, max(map(len, row)), _PART):
        yield [CONTINUED, *(cell[start : start + _PART] for cell in row[1:])]


def _line(row: Sequence[str]) -> bytes:
    """Every cell is an inline string, which no spreadsheet reads as a formula, a number or a date."""
    cells = (
        f'<c t="inlineStr"><is><t xml:space="preserve">{escape(cell)}</t></is></c>' if cell else "<c/>" for cell in row
    )
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", f"<row>{''.join(cells)}</row>").encode()


def _manifest(title: str, numbers: range) -> dict[str, str]:
    def each(pattern: str) -> str:
        return "".join(pattern.format(n=n, name=title if n == 1 else f"{title} {n}") for n in numbers)

    def relations(*listed: str) -> str:
        return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(listed)}</Relationships>'

    types = each(f'<Override PartName="/xl/worksheets/sheet{{n}}.xml" ContentType="{_TYPE}.worksheet+xml"/>')
    sheets = each('<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>')
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>{types}</Types>',
        "_rels/.rels": relations(
            f'<Relationship Id="rId1" Type="{_RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
        ),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/styles.xml": _STYLES,
        "xl/_rels/workbook.xml.rels": relations(
            f'<Relationship Id="rId0" Type="{_RELATIONS}/styles" Target="styles.xml"/>',
            each(f'<Relationship Id="rId{{n}}" Type="{_RELATIONS}/worksheet" Target="worksheets/sheet{{n}}.xml"/>'),
        ),
    }
