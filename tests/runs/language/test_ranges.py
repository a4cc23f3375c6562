from datetime import date
from itertools import count, takewhile

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given
from hypothesis import strategies as st

from runs.language.ranges import Range, Stride
from runs.language.values import Value
from variables.errors import Invalid


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("date", "2023-01-31", "2023-04-29", "1 month"), ["2023-01-31", "2023-02-28", "2023-03-31"]),
        (("date", "2023-01-06", "2023-01-06"), ["2023-01-06"]),
        (("date", "2024-03-01", "2024-02-28", "-1"), ["2024-03-01", "2024-02-29", "2024-02-28"]),
        (("numeric", "1", "10", "4"), ["1", "5", "9"]),
        (("numeric", "0.1", "0.3", "0.1"), ["0.1", "0.2", "0.3"]),
        (("numeric", "9" * 37 + "8", "9" * 38), ["9" * 37 + "8", "9" * 38]),
        (
            ("timestamp", "2024-01-01T23:00:00+01:00", "2024-01-02T04:00:00Z", "6 hours"),
            ["2024-01-01T23:00:00+01:00", "2024-01-02T05:00:00+01:00"],
        ),
    ],
)
def test_both_ends_are_included(arguments, expected):
    assert list(Range(*arguments)) == expected


def test_a_long_range_is_never_written_out():
    numbers = Range("numeric", "1", "999999999")
    assert (len(numbers), numbers[-1], next(reversed(numbers)), numbers[5:7]) == (
        999_999_999,
        "999999999",
        "999999999",
        ["6", "7"],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("date", "2023-02-02", "2023-01-06"), "never reaches"),
        (("numeric", "1", "2", "-1"), "never reaches"),
        (("date", "2023-01-01", "2023-02-30"), "out of range"),
        (("date", "2023-01-01", "2023-02-01", "0 days"), "zero"),
        (("timestamp", "9999-12-31T23:59-05:00", "0001-01-01T00:00+05:00", "-1 month"), "outside the years"),
        (("numeric", "1", "1e30"), "more than"),
        (("timestamp", "2023-01-01T00:00Z", "2023-01-02T00:00"), "offset"),
    ],
)
def test_ranges_that_cannot_end(arguments, message):
    with pytest.raises(Invalid, match=message):
        Range(*arguments)


DATES = st.dates(date(2019, 1, 1), date(2025, 1, 1))


@given(DATES, DATES, st.integers(1, 40), st.sampled_from(["days", "weeks", "months", "years"]))
def test_dates_agree_with_dateutil(start, end, size, unit):
    size *= 1 if start <= end else -1
    every = (start + relativedelta(**{unit: size * n}) for n in count())
    expected = takewhile(lambda day: min(start, end) <= day <= max(start, end), every)
    assert list(Range("date", str(start), str(end), f"{size} {unit}")) == list(map(str, expected))


def test_incrementing_by_months_does_not_drift():
    month, value, seen = Stride.parse("date", "1 month"), Value("date", "2023-01-31"), []
    for _ in range(3):
        value = month.added_to(value)
        seen.append(value.text)
    assert seen == ["2023-02-28", "2023-03-31", "2023-04-30"]
    assert month.added_to(Value("date", "2023-02-28")).text == "2023-03-28"
    assert Stride.parse("date", "0 months").added_to(value).text == value.text
    with pytest.raises(Invalid, match="outside the years"):
        month.added_to(Value("date", "9999-12-31"))
