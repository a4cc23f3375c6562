"""The queries of a Kettle or Hop transformation that can refresh a variable."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from xml.etree.ElementTree import Element

from variables.formats.kettle.jobs import Graph, key_of, text_of
from variables.formats.markup import line_of
from variables.formats.records import DefinitionRecord, Note, Record

_ROW_KEEPERS = ("Dummy", "WriteToLog")  # Steps that hand their rows on unchanged.
_SQL_TOKEN = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|('[^']*'?|"[^"]*"?|`[^`]*`?|\[[^]]*]?|[\w.${}]+|\S)""", re.DOTALL)


def refresh_queries(graph: Graph) -> Iterator[Record]:
    fed: dict[Element, list[str]] = {}
    for setter in graph.of_type("SetVariable"):
        query, names = _query_feeding(graph, setter), graph.assigned_by(setter)
        if query is not None and names and text_of(query, "sql"):
            fed.setdefault(query, []).extend(names)
    for query, names in fed.items():
        place, title = graph.file.at(line_of(query)), text_of(query, "name")
        if why := _why_no_refresh(query, names):
            yield Note(place, f"{why}, and a refresh query gives one value.", f"The query of {title!r}")
        else:
            fields = {"refresh_sql": text_of(query, "sql"), "refresh_source": text_of(query, "connection")}
            yield DefinitionRecord(place, None, names[0], fields)


def _query_feeding(graph: Graph, setter: Element) -> Element | None:
    """The TableInput whose rows reach `setter` as they are, and which needs no rows itself."""
    key = key_of(setter)
    for _ in graph.nodes:
        sources = graph.sources.get(key, [])
        if len(sources) != 1 or (key := sources[0]) not in graph.nodes:
            break
        if (type := text_of(graph.nodes[key], "type")) not in _ROW_KEEPERS:
            return graph.nodes[key] if type == "TableInput" and key not in graph.sources else None
    return None


def _why_no_refresh(query: Element, names: Sequence[str]) -> str | None:
    if len(names) > 1:
        return f"It feeds {', '.join(names)}"
    if not _selects_one_column(text_of(query, "sql")):
        return "It may give more than one column"
    if text_of(query, "limit") not in ("", "0"):
        return "Only its step limits the rows"
    return None


def _selects_one_column(sql: str) -> bool:
    outermost, depth = [], 0
    for token in filter(None, _SQL_TOKEN.findall(sql.lower())):
        if depth == 0:
            outermost.append(token)
        depth += (token == "(") - (token == ")")
    after_select = outermost[outermost.index("select") + 1 :] if "select" in outermost else []
    columns = list(takewhile(lambda token: token != "from", after_select))
    return bool(columns) and "," not in columns and columns[-1] != "*"
