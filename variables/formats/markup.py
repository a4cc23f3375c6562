"""XML with line numbers, limits on size and nesting, and no entities."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from variables.errors import Invalid, quoted
from variables.formats.files import MEGABYTE, File

MAX_DEPTH = 100
# Expat decodes only Unicode and single-byte code pages.
_MULTI_BYTE = re.compile(
    r"""<\?xml[^>]*\sencoding\s*=\s*["']"""
    r"""(shift[-_]jis|sjis|windows-31j|ms932|euc-jp|iso-2022-jp|gbk|gb2312|gb18030|big5|euc-kr)["']""",
    re.IGNORECASE | re.ASCII,
)


class Node(Element):
    """An element whose tag has no namespace."""

    line: int
    cdata = False  # ODI writes NULL as a bare word, and the word itself in a CDATA section.


def line_of(element: Element) -> int | None:
    return getattr(element, "line", None)


class _Builder(TreeBuilder):
    def __init__(self, file: File) -> None:
        super().__init__(element_factory=Node)
        self.file = file
        self.open: list[Node] = []
        self.root_tag: str | None = None
        self.encoding: str | None = None
        self.parser = DefusedXMLParser(target=self)
        self.expat = self.parser.parser
        self.expat.StartCdataSectionHandler = self._mark_cdata
        self.expat.StartDoctypeDeclHandler = self._note_root
        self.expat.XmlDeclHandler = self._note_encoding

    def _note_encoding(self, _version: str, encoding: str | None, _standalone: int) -> None:
        self.encoding = encoding

    def _note_root(self, tag: str, *_: object) -> None:
        """A DOCTYPE names it too, so the entities of a file that no reader wants are no error."""
        self.root_tag = self.root_tag or tag.rpartition(":")[2]

    def _mark_cdata(self) -> None:
        self.open[-1].cdata = True

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        line = self.expat.CurrentLineNumber
        if len(self.open) >= MAX_DEPTH:
            raise self.file.at(line).invalid(f"elements may be nested at most {MAX_DEPTH} deep.")
        node = super().start(tag.rpartition("}")[2], attributes)
        assert isinstance(node, Node)
        node.line = line
        self.open.append(node)
        self._note_root(node.tag)
        return node

    def end(self, tag: str, /) -> Element:
        self.open.pop()
        return super().end(tag.rpartition("}")[2])


@contextmanager
def _explained(builder: _Builder) -> Iterator[None]:
    file = builder.file
    try:
        yield
    except DefusedXmlException:
        raise file.at().invalid("XML that declares entities is not read.") from None
    except UnicodeDecodeError as error:
        raise file.at().invalid(f"not all of the XML is in the encoding that it declares, {error.encoding}.") from None
    except (ParseError, LookupError, ValueError) as error:
        # Expat takes the name UTF8 for a code page, and then stumbles over the first accent.
        if builder.encoding and (not isinstance(error, ParseError) or builder.encoding.upper() == "UTF8"):
            raise file.at().invalid(
                f"the XML declares the encoding {quoted(builder.encoding)}, which is not read. "
                'Save it as UTF-8, with encoding="UTF-8" in its first line.'
            ) from None
        raise file.at().invalid(f"the XML is not well formed ({error}).") from None


def _parts(file: File, stream: IO[bytes]) -> Iterator[bytes] | Iterator[str]:
    # Ever larger, since expat reads an unfinished tag again from its start.
    parts = iter(lambda: stream.read(min(512 + stream.tell(), MEGABYTE)), b"")
    if declared := _MULTI_BYTE.match(file.opening):
        return codecs.iterdecode(parts, declared[1].lower().replace("windows-31j", "ms932"))
    return parts


def read_xml(file: File) -> Element:
    file.require_small()
    builder = _Builder(file)
    with _explained(builder), file.open() as stream:
        for part in _parts(file, stream):
            builder.parser.feed(part)
        root: Element = builder.parser.close()
    return root


def root_tag(file: File) -> str | None:
    """The name of the root element, without its namespace; None where the file is not XML."""
    if not file.opening.lstrip().startswith("<") and file.encoding is not None:
        return None
    builder = _Builder(file)
    try:
        with _explained(builder), file.open() as stream:
            for part in _parts(file, stream):
                builder.parser.feed(part)
                if builder.root_tag:
                    break
    except Invalid:
        if builder.root_tag is None and file.opening.lstrip().startswith("<?xml"):
            raise
    return builder.root_tag
