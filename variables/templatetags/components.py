"""Parts of pages: links, fields, the filter bar, the pager, notices and the empty state."""

from typing import Any
from uuid import uuid4

from django import template
from django.forms import BaseForm, BoundField
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from variables.pages.deeds import deed
from variables.pages.links import link, same_page
from variables.pages.paging import Slice
from variables.templatetags.badges import draw_icon

_NOTICE_ICONS = {"red": "alert-circle", "amber": "alert-triangle", "blue": "info-circle", "green": "circle-check"}

register = template.Library()
register.simple_tag(link)
# Django's `querystring` cannot set a filter that is called `context`.
register.simple_tag(same_page)


@register.simple_tag
def variable_link(project: object, name: str) -> str:
    url = link("variable", str(project), name)
    return format_html('<a class="mono wrap" href="{}">{}.{}</a>', url, project, name)


@register.simple_tag(takes_context=True)
def once(context: template.Context) -> str:
    """The hidden inputs of a form that changes something: its CSRF token and its act-once key."""
    inputs = [("csrfmiddlewaretoken", context["csrf_token"]), ("once", uuid4())]
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', inputs)


register.filter(deed)


@register.simple_tag(takes_context=True)
def edit_or_remove(context: template.Context, *args: object) -> str:
    """An admin's buttons in a row of `settings_table.html`."""
    verbs = ("Edit", "Remove") if context["actor"].is_admin else ()
    buttons = ((link(f"{context['view'].thing}-{verb.lower()}", *args), verb) for verb in verbs)
    return format_html_join(" ", '<a class="btn btn-sm" href="{}" data-dialog>{}</a>', buttons)


@register.simple_tag
def field(bound: BoundField) -> str:
    return render_to_string("components/field.html", {"field": bound})


@register.simple_tag
def fields(form: BaseForm) -> str:
    reason_last = sorted(form.visible_fields(), key=lambda bound: bound.name == "reason")
    return format_html_join("", "{}", ((field(bound),) for bound in reason_last))


@register.inclusion_tag("components/filter_bar.html", takes_context=True)
def filter_bar(context: template.RequestContext, form: BaseForm) -> dict[str, Any]:
    return {"form": form, "path": context.request.get_full_path().partition("?")[0]}


@register.inclusion_tag("components/pager.html", takes_context=True)
def pager(
    context: template.RequestContext, page: Slice[Any] | None = None, next: str = "", previous: str = ""
) -> dict[str, Any]:
    if isinstance(page, Slice):
        next = same_page(context.request, page=page.number + 1) if page.more else ""
        previous = same_page(context.request, page=page.number - 1) if page.number > 1 else ""
    return {"page": page, "next": next, "previous": previous}


@register.inclusion_tag("components/empty.html")
def empty(
    title: str, text: str = "", icon: str = "search", url: str = "", action: str = "", dialog: bool = False
) -> dict[str, Any]:
    return {"title": title, "text": text, "icon": icon, "url": url, "action": action, "dialog": dialog}


@register.simple_block_tag
def notice(content: str, tone: str = "", icon: str = "", alert: bool = False) -> str:
    """With `alert`, a screen reader says it at once."""
    return format_html(
        '<div class="notice{}"{}>{}<div>{}</div></div>',
        tone and f" tone-{tone}",
        SafeString(' role="alert"' if alert else ""),
        draw_icon(icon or _NOTICE_ICONS[tone]),
        content,
    )


@register.simple_block_tag
def capture(content: str) -> str:
    """`{% capture as name %}…{% endcapture %}` keeps what it encloses, so that one block can be shown twice."""
    return content
