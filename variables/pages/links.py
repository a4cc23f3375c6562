from datetime import date

from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse


def link(route: str, /, *args: object, **query: object) -> str:
    """The address of a page with these filters, or nothing where a name, as from an imported file, fits no address."""
    given = {
        key: value.isoformat() if isinstance(value, date) else value
        for key, value in query.items()
        if value not in (None, "")
    }
    try:
        return reverse(route, args=args, query=given)
    except NoReverseMatch:
        return ""


def same_page(request: HttpRequest, /, **changes: object) -> str:
    """The query string of this page with these filters changed. None removes one."""
    query = request.GET.copy()
    for key, value in changes.items():
        query.setlist(key, [] if value is None else [str(value)])
    return f"?{query.urlencode()}"
