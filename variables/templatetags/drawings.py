"""Small pictures. They are sized by SVG attributes, since the content security policy forbids styles."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

from django import template
from django.utils.html import format_html

from variables.models import Context, Variable
from variables.pages.links import link

register = template.Library()

_OUTCOMES = {"green": "succeeded", "red": "failed or in doubt", "gray": "other"}


@register.simple_tag
def sparkline(heights: Sequence[float]) -> str:
    """A step line through the numbers, oldest first."""
    if not heights or len(heights) < 2:
        return ""
    low, high = min(heights), max(heights)
    ys = [19 - 18 * (height - low) / (high - low) if high > low else 10 for height in heights]
    path = "".join(f"V{y:.1f}h{72 / len(ys):.1f}" for y in ys)
    return format_html(
        '<svg class="sparkline" viewBox="0 0 72 20" preserveAspectRatio="none" aria-hidden="true">'
        '<path d="M0 {}{}"/></svg>',
        f"{ys[0]:.1f}",
        path,
    )


@register.simple_tag
def progress(done: int, total: int | None, failed: int = 0) -> str:
    good, bad = (100 * (count or 0) / total if total else 0 for count in (done, failed))
    return format_html(
        '<svg class="meter" role="img" aria-label="{2}"><rect class="fill-green" height="6" width="{0}%"/>'
        '<rect class="fill-red" height="6" x="{0}%" width="{1}%"/></svg>',
        f"{good:.2f}",
        f"{bad:.2f}",
        f"{done} of {total or 'an unknown number'} done",
    )


@register.inclusion_tag("components/bars.html")
def bars(days: Sequence[tuple[date, int, int, int]]) -> dict[str, Any]:
    """A stacked column for each (day, succeeded, failed, other)."""
    most = max(sum(counts) for _, *counts in days)
    columns = []
    for index, (day, *counts) in enumerate(days):
        top, parts = 100.0, []
        for tone, count in zip(_OUTCOMES, counts, strict=True):
            # One failure among thousands of runs must still be seen.
            height = max(3, 94 * count / most) if count else 0
            top -= height
            parts.append((tone, f"{top:.1f}", f"{height:.1f}"))
        title = "{}: {} succeeded, {} failed or in doubt, {} other".format(day, *counts)
        columns.append({"x": 10 * index, "title": title, "parts": parts})
    ends = {"first": days[0][0], "last": days[-1][0], "key": _OUTCOMES.items()}
    return {"columns": columns, "width": 10 * len(days), "most": most, **ends}


@register.simple_tag
def chart(
    variable: Variable,
    contexts: Iterable[Context],
    mark: datetime | None = None,
    mark_label: str = "",
    until: datetime | None = None,
) -> str:
    names = [context.name for context in contexts]
    url = link("variable-chart", variable.project.code, variable.name, context=names, until=until)
    return format_html(
        '<div class="timeline" role="group" aria-label="Chart of {}" data-chart="{}" data-mark="{}" '
        'data-mark-label="{}"></div>',
        variable.name,
        url,
        mark.isoformat() if mark else "",
        mark_label,
    )
