"""What acknowledging a finding and accepting a difference share: a reason and an end."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from django.utils import timezone

from variables.access import checked_reason
from variables.errors import Invalid
from variables.types import parse_duration, parse_end

LONGEST = timedelta(days=367)


def parse_expiry(text: str, zone: tzinfo = UTC) -> datetime:
    """A date, a time, or a length of time from now such as `30 days`."""
    if re.match(r"\s*\d{4}-", text):
        return parse_end(text, zone).replace(microsecond=0)
    return timezone.now() + parse_duration(text)


def require_terms(reason: str, until: datetime) -> str:
    """The reason as it is stored, once both it and the expiry are in order."""
    if not (reason := checked_reason(reason)):
        raise Invalid("Give a reason, so that the next reviewer knows why this is all right.", field="reason")
    if until <= timezone.now():
        raise Invalid("The expiry must be in the future.", field="until")
    if until > timezone.now() + LONGEST:
        raise Invalid("The expiry can be at most a year away.", field="until")
    return reason
