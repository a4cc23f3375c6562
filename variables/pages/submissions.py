"""A form that is sent twice, by a double click or a reload, acts once."""

from collections.abc import Callable
from datetime import timedelta
from uuid import UUID

from django.http import HttpResponseBase
from django.utils import timezone

from variables import sql
from variables.errors import Invalid
from variables.models import Submission

KEPT = timedelta(days=7)
_CLAIM = """
    INSERT INTO variables_submission (key, at, location) VALUES (%s, now(), '')
    ON CONFLICT DO NOTHING RETURNING key
"""


def once(key: str, first: Callable[[], HttpResponseBase], again: Callable[[str], HttpResponseBase]) -> HttpResponseBase:
    """Calls `first` for a new key. For a used one it calls `again`, with where the first arrival led."""
    try:
        submission = Submission.objects.filter(key=(claimed := UUID(key)))
    except ValueError:
        raise Invalid("This form is damaged. Open it again.") from None
    if not sql.rows(_CLAIM, [claimed]):
        return again(submission.values_list("location", flat=True).first() or "")
    response = first()
    if location := response.get("Location") or response.get("HX-Redirect"):
        submission.update(location=location)
    Submission.objects.filter(at__lt=timezone.now() - KEPT).delete()
    return response


def release(key: str) -> None:
    """Frees the key of a form that changed nothing, so that it can be sent again."""
    if key:
        Submission.objects.filter(key=key).delete()
