"""Icons and badges. A status always has a word, and mostly an icon, beside its colour."""

from functools import cache

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from variables.models import Context

register = template.Library()

_LOOKS = {
    word: look
    for look, words in {
        ("green", "circle-check"): "succeeded approved closed ok",
        ("red", "circle-x"): "failed rejected",
        ("red", "alert-octagon"): "high",
        ("red", "equal"): "identical",
        ("red", "circle-minus"): "missing",
        ("amber", "help-circle"): "in-doubt",
        ("amber", "alert-triangle"): "medium warning",
        ("amber", "equal-not"): "differs",
        ("amber", "clock-exclamation"): "overdue",
        ("amber", "hourglass"): "pending",
        ("amber", ""): "non-persistent",
        ("blue", "loader-2"): "running",
        ("blue", "info-circle"): "low",
        ("blue", "check"): "accepted acknowledged",
        ("gray", "clock"): "queued waiting",
        ("gray", "ban"): "cancelled lapsed expired disabled",
        ("gray", "player-skip-forward"): "skipped",
        ("gray", "player-pause"): "paused",
        ("gray", "equal"): "same",
        ("gray", "check"): "expected",
        ("gray", "archive"): "archived",
        ("gray", "key"): "secret",
        ("gray", "pin"): "constant",
        ("gray", "trending-up"): "watermark",
    }.items()
    for word in words.split()
}


@register.simple_tag(name="icon")
@cache
def draw_icon(name: str) -> SafeString:
    sprite = static("vendor/tabler-icons/sprite.svg")
    return format_html('<svg class="icon icon-{0}" aria-hidden="true"><use href="{1}#{0}"/></svg>', name, sprite)


@register.simple_tag
def badge(word: str, label: object = "", tone: str = "", icon: str = "") -> SafeString:
    usual_tone, usual_icon = _LOOKS.get(str(word), ("gray", ""))
    icon = icon or usual_icon
    return format_html(
        '<span class="pill tone-{}">{}{}</span>', tone or usual_tone, icon and draw_icon(icon), label or word
    )


@register.simple_tag
def context_badge(context: Context | str | None, protected: bool = False) -> str:
    if not context:
        return ""
    if not getattr(context, "protected", protected):
        return format_html('<span class="pill context" title="{0}"><span>{0}</span></span>', context)
    return format_html(
        '<span class="pill context protected" title="{1}, a protected context">{0}<span>{1}</span></span>',
        draw_icon("lock"),
        context,
    )
