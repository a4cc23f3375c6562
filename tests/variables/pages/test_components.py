from datetime import UTC, datetime, timedelta

import pytest
from django.template import Context, Template
from django.utils import timezone
from django.utils.html import strip_tags

from variables.models import Approval


def drawn(source, **context):
    return Template(source).render(Context(context))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (None, "no value"),
        ("", "empty string"),
        ("  ", "only spaces"),
        ("9007199254740993", "9007199254740993"),
        ("first\nsecond\nthird", "first… 3 lines"),
        ("x" * 1500, "x" * 60 + "… 1,500 characters"),
    ],
)
def test_a_value_cannot_be_mistaken_for_another(text, shown):
    assert strip_tags(drawn("{% value text %}", text=text)) == shown


def test_a_secret_is_masked_in_its_tooltip_too():
    assert "hunter" not in drawn("{% value text secret=True %}{% change text text True %}", text="hunter\n" * 30)


@pytest.mark.parametrize(
    "source",
    ["{% value x %}", "{% value x full=True %}", "{% diff '' x %}", "{% badge x %}", "{% context_badge x %}"],
)
def test_text_stays_text(source):
    assert "<script" not in drawn(source, x='"><script>alert(1)</script>\n')


def test_a_diff_marks_lines_by_sign_as_well_as_colour():
    assert "<span>  a</span><del>- b</del><ins>+ c</ins>" in drawn("{% diff x y %}", x="a\nb", y="a\nc")


@pytest.mark.parametrize("state", sorted({*Approval.State.values} - {"pending"}))
def test_a_decision_on_a_request_reads_as_its_state(state):
    assert drawn("{{ action|deed }}", action=f"approval.{state}") == state


def test_a_time_shows_the_zone_of_the_page():
    with timezone.override("Europe/Berlin"):
        shown = drawn("{% time at %}", at=datetime(2024, 7, 1, 1, tzinfo=UTC))
    assert strip_tags(shown) == "2024-07-01 03:00:00 CEST"


@pytest.mark.parametrize(("hours", "shown"), [(0, "just now"), (26.5, "26 h ago"), (73, "3 d ago"), (-2.5, "in 2 h")])
def test_ages(hours, shown):
    assert strip_tags(drawn("{% age at %}", at=timezone.now() - timedelta(hours=hours))) == shown


@pytest.mark.parametrize(("days", "shown"), [(-3, "3 d earlier"), (3, "3 d later")])
def test_an_age_at_an_earlier_instant_says_which_way(days, shown):
    then = datetime(2024, 7, 1, tzinfo=UTC)
    assert strip_tags(drawn("{% age at then %}", at=then + timedelta(days=days), then=then)) == shown


@pytest.mark.parametrize(("seconds", "shown"), [(0.25, "250 ms"), (59.99, "59.9 s"), (3720, "1 h 2 min")])
def test_durations(seconds, shown):
    assert drawn("{{ length|duration }}", length=timedelta(seconds=seconds)) == shown
