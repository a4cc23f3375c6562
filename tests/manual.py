"""The pages of the manual, and the blocks of code in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


BLOCKS = [
    Block(page.stem, token.info, token.content) for page in PAGES for token in _tokens(page) if token.type == "fence"
]


def block(page, words):
    """The one block of that page that holds these words."""
    found = [each for each in BLOCKS if each.page == page and words in each.text]
    assert len(found) == 1, f"{len(found)} blocks of {page} hold {words!r}"
    return found[0]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def spans(page):
    return [each.content for each in _inline(page) if each.type == "code_inline"]


def links(page):
    return [address for each in _inline(page) if (address := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    tokens = _tokens(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
