"""Values and their changes, shown so that no value, the empty string and a secret cannot be confused."""

import difflib
from collections.abc import ItemsView, Iterable, Mapping
from itertools import islice

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString

from variables.templatetags.badges import draw_icon
from variables.wording import MASK

register = template.Library()

SHORT = 60
DIFF_LINES = 1_000
_DIFF_TAGS = {"+": "ins", "-": "del"}


@register.simple_tag
def value(text: object, secret: bool = False, full: bool = False) -> SafeString:
    if text is None:
        return format_html('<span class="value absent">{}</span>', "no value")
    if secret or text == MASK:
        return format_html('<span class="value" title="Secret">{}</span>', MASK)
    text = str(text)
    if not text.strip():
        return format_html('<span class="value absent">{}</span>', "only spaces" if text else "empty string")
    if full:
        return format_html('<span class="value full" tabindex="0">{}</span>', text)
    lines = text.count("\n") + 1
    if lines == 1 and len(text) <= SHORT:
        return format_html('<span class="value">{}</span>', text)
    return format_html(
        '<span class="value" title="{}">{}… <small>{}</small></span>',
        text[:500],
        text.lstrip()[:SHORT].partition("\n")[0].rstrip(),
        f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters",
    )


@register.simple_tag
def change(before: object, after: object, secret: bool = False) -> SafeString:
    return format_html(
        '<span class="change">{}{}<span class="visually-hidden"> to </span>{}</span>',
        value(before, secret),
        draw_icon("arrow-right"),
        value(after, secret),
    )


@register.simple_tag
def diff(before: str | None, after: str | None) -> SafeString:
    changes = difflib.unified_diff((before or "").splitlines(), (after or "").splitlines(), lineterm="")
    return diff_lines(islice(changes, 2, None))


@register.simple_tag
def diff_lines(changes: Iterable[str]) -> SafeString:
    """Draws a unified diff that has no header."""
    lines = list(islice(changes, DIFF_LINES + 1)) or [" No line differs."]
    if len(lines) > DIFF_LINES:
        lines[DIFF_LINES:] = [f" The diff is cut after {DIFF_LINES:,} lines."]
    rows = (
        (_DIFF_TAGS.get(line[0], "span"), "  ⋯" if line[0] == "@" else f"{line[0]} {line[1:]}")
        for line in lines[lines[0].startswith("@") :]
    )
    return format_html('<div class="diff" tabindex="0">{}</div>', format_html_join("", "<{0}>{1}</{0}>", rows))


@register.filter
def exact(text: str) -> SafeString:
    """For an attribute, in which a browser would read a carriage return as a line feed."""
    return SafeString(escape(text).replace("\r", "&#13;"))


@register.filter
def number(count: object) -> str:
    return f"{count:,}" if isinstance(count, int) else str(count)


@register.filter
def pairs(mapping: Mapping[str, object]) -> ItemsView[str, object]:
    """For a mapping whose keys users choose. In a template, `.items` would find a key of that name first."""
    return mapping.items()
