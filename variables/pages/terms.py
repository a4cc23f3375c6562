"""The form for acknowledging a finding or accepting a difference."""

from datetime import date, datetime, time, timedelta

from django.utils import timezone

from variables.pages.forms import DayField, ReasonForm


def start_of(day: date) -> datetime:
    """Midnight in the page's zone."""
    return datetime.combine(day, time(), timezone.get_current_timezone())


def end_of(day: date) -> datetime:
    return start_of(min(day, date.max - timedelta(days=3)) + timedelta(days=1))


class TermsForm(ReasonForm):
    until = DayField(
        help_text="It holds through this day, for a year at most.",
        initial=lambda: timezone.localdate() + timedelta(days=30),
    )

    def clean_until(self) -> datetime:
        return end_of(self.cleaned_data["until"])
