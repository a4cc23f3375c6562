"""Printing for people and for programs."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from unicodedata import east_asian_width

from etlvars.cli.options import Args
from etlvars.errors import Error

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST = 60
# Columns that hold a variable's value, where a blank must not pass for the empty string.
_VALUES = {"value", "assigned", "today", "then", "used", "left", "right", "before", "after"}


def harmless(text: str, *, lines: bool = False) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda found: found[0] if lines and found[0] in "\n\t" else ascii(found[0])[1:-1], text)


def print_json(data: Any) -> None:
    """An object, or a list, which is written as its items arrive."""
    escaped = sys.stdout.encoding.lower() != "utf-8"
    if isinstance(data, Mapping):
        print(json.dumps(data, ensure_ascii=escaped, indent=2))
        return
    opening = "["
    for item in data:
        sys.stdout.write(f"{opening}\n{json.dumps(item, ensure_ascii=escaped)}")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def print_exactly(value: str) -> None:
    """A script would take spelled-out characters for the value."""
    try:
        value.encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        raise Error(f"{sys.stdout.encoding} lacks a character of the value. Use a UTF-8 locale, or --json.") from None
    print(value)


def say(args: Args, data: Any, sentence: str) -> None:
    """`data` under --json, and otherwise the sentence."""
    if args.json:
        print_json(data)
    else:
        print(harmless(sentence, lines=True))


def show_list(args: Args, items: Iterable[Mapping[str, Any]], columns: str, empty: str = "Nothing to show.") -> None:
    """The whole list under --json, and otherwise a table of these space-separated keys."""
    if args.json:
        print_json(items)
        return
    keys = columns.split()
    rows = [[cell(key, item.get(key)) for key in keys] for item in items]
    print(table([key.replace("_", " ").upper() for key in keys], rows) if rows else empty)


def cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, Mapping):
        return " ".join(f"{harmless(name)}={cell('', 'no' if each is False else each)}" for name, each in value.items())
    if key == "at" or key.endswith("_at"):
        return re.sub(r"T([\d:]+)(\.\d+)?", r" \1", value).replace("+00:00", " UTC")
    return '""' if value == "" and key in _VALUES else harmless(str(value))


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(2 if east_asian_width(each) in "WF" else 1 for each in text)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A long cell pushes its own row to the right, and nothing is cut."""
    widths = [min(_WIDEST, max(map(_width, column))) for column in zip(headings, *rows, strict=True)]
    return "\n".join(
        "  ".join(text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=True)).rstrip()
        for row in (headings, *rows)
    )
