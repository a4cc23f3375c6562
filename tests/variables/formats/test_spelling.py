from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from variables.errors import Invalid
from variables.formats.spelling import Spelling, clues, telling, type_shown_by
from variables.importing.plans import Options


def seen(*texts):
    total = 0
    for text in texts:
        total |= clues(text)
    return total


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-14 09:05:00", "2024-03-14T09:05:00"),
        ("14/03/2024 9:05", "2024-03-14T09:05:00"),
        ("3/14/2024 9:05:00 PM", "2024-03-14T21:05:00"),
        ("03.04.2024 09:05", "2024-04-03T09:05:00"),
        ("04/04/2024", "2024-04-04T00:00:00"),
        ("2024/03/04", "2024-03-04T00:00:00"),
        ("20240304", "2024-03-04T00:00:00"),
        ("14-MAR-24 09.05.00.250000 PM", "2024-03-14T21:05:00.250000"),
        ("March 4, 2024", "2024-03-04T00:00:00"),
        ("Mar 4,2024", "2024-03-04T00:00:00"),
        ("Thu, 14 Mar 2024 09:05:00 +0100", "2024-03-14T09:05:00+01:00"),
        ("2024-03-14 09:05:00 GMT+01:00", "2024-03-14T09:05:00+01:00"),
        ("2024-03-14 09:05 CET+01:00", "2024-03-14T09:05:00+01:00"),
        ("2024-03-14 09:05:00 UTC", "2024-03-14T09:05:00+00:00"),
        ("2024-03-14 09:05 UTC +02:00", "2024-03-14T09:05:00+02:00"),
        ("March 14, 2024 9 PM GMT-5", "2024-03-14T21:00:00-05:00"),
        ("20240314T090500 UTC+2", "2024-03-14T09:05:00+02:00"),
        ("14-MAR-24 09.05.00 PM -05:00", "2024-03-14T21:05:00-05:00"),
        ("20240314T090500-05:00", "2024-03-14T09:05:00-05:00"),
        ("14.03.24 09:05", "2024-03-14T09:05:00"),
        ("14/03/99", "1999-03-14T00:00:00"),
        ("3/14/24", "2024-03-14T00:00:00"),
        ("01-JAN-70", "1970-01-01T00:00:00"),
        ("Thu 14/03/2024", "2024-03-14T00:00:00"),
        ("1710407100", "2024-03-14T09:05:00+00:00"),
    ],
)
def test_other_spellings_of_a_time(text, expected):
    assert Spelling().moment(text).isoformat() == expected


@pytest.mark.parametrize("text", ["30/02/2024", "March 2024", "09:05", "45365", "2024-03-14 09:05 IST", "soon"])
def test_a_partial_or_impossible_time_is_refused(text):
    with pytest.raises(Invalid, match="is not a date"):
        Spelling().moment(text)


@pytest.mark.parametrize("text", ["Wed 03/04/2024", "10:00 03/04/2024", "03 04 2024"])
def test_the_order_of_day_and_month_is_not_guessed_in_rarer_spellings(text):
    with pytest.raises(Invalid):
        Spelling(day_first=True).moment(text)


@pytest.mark.parametrize("text", ["240301", "010324 1230", "2024-03-01 10-11-12", "2024-03-01T10-11"])
def test_six_digits_and_a_clock_with_dashes_are_not_guessed_at(text):
    with pytest.raises(Invalid, match="is not a date"):
        Spelling(day_first=True).moment(text)


@pytest.mark.parametrize("text", ["2024-03-01 05.41 PM", "2024-03-01-05:00", "01-MAR-24 -05:00", "Mar 14 GMT-5 2024"])
def test_minutes_are_not_dropped_and_an_offset_is_no_clock(text):
    with pytest.raises(Invalid, match="is not a date"):
        Spelling().moment(text)


@pytest.mark.parametrize("text", ["2022. 12. 11.2251", "2022 Dec 11,2251", "2022 12.5 11", "2022-12-11 22:51.30"])
def test_only_seconds_have_a_fraction(text):
    with pytest.raises(Invalid, match="is not a date"):
        Spelling().moment(text)


@pytest.mark.parametrize("text", ["24/03/14", "24-03-14 00:00"])
def test_a_year_of_two_digits_may_stand_first(text):
    with pytest.raises(Invalid, match="day-first or year-first"):
        Spelling().shown_by(seen(text, "24/03/15")).value("date", text)
    assert Options(dates="year-first").spelling.shown_by(seen(text)).value("date", text) == "2024-03-14"
    assert Options(dates="day-first").spelling.value("date", text) == "2014-03-24"
    assert Spelling().shown_by(seen("24/03/99")).value("date", text) == "2014-03-24"


def test_a_two_way_date_needs_another_date_or_the_user():
    with pytest.raises(Invalid, match="day-first or month-first"):
        Spelling().value("date", "03/04/2024")
    assert Spelling().shown_by(seen("13/04/2024")).value("date", "03/04/2024") == "2024-04-03"
    assert Spelling().shown_by(seen("04/13/2024")).value("date", "03/04/2024") == "2024-03-04"
    assert Spelling(day_first=True).value("date", "03/04/2024") == "2024-04-03"
    with pytest.raises(Invalid):
        Spelling().shown_by(seen("13/04/2024", "04/13/2024")).value("date", "03/04/2024")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12,5", "12.5"),
        ("0,125", "0.125"),
        ("-,125", "-0.125"),
        (".125", "0.125"),
        ("1.234,50", "1234.50"),
        ("1,234.50", "1234.50"),
        ("1,234,567", "1234567"),
        ("1\u00a0234,5", "1234.5"),
        ("−3", "-3"),
        ("1.234", "1.234"),
        ("9007199254740993", "9007199254740993"),
        ("", None),
    ],
)
def test_other_spellings_of_a_number(text, expected):
    assert Spelling().value("numeric", text) == expected


def test_a_two_way_number_follows_the_file():
    with pytest.raises(Invalid, match="point or comma"):
        Spelling().value("numeric", "1,234")
    commas = Spelling().shown_by(seen("12,5"))
    assert (commas.value("numeric", "1,234"), commas.value("numeric", "1.234")) == ("1.234", "1234")
    assert Spelling().shown_by(seen("12.5")).value("numeric", "1,234") == "1234"
    assert telling(seen("1,5"), "alphanumeric") == 0


@pytest.mark.parametrize("mark", [None, ".", ","])
def test_thousands_have_one_mark_and_no_exponent(mark):
    spelling = Spelling(decimal_mark=mark)
    assert [spelling.value("numeric", text) for text in ("1 234,567", "1 234.567")] == ["1234.567"] * 2
    assert [spelling.value("numeric", text) for text in ("1.234E+05", "1,234E+05")] == ["123400"] * 2
    with pytest.raises(Invalid, match="is not a number"):
        spelling.value("numeric", "3.141 592")


@pytest.mark.parametrize(
    ("texts", "type"),
    [
        (["1", "2.5", ""], "numeric"),
        (["7", "007"], "alphanumeric"),
        (["+4912345"], "alphanumeric"),
        (["1.2.10"], "alphanumeric"),
        (["2024-01-31", "31.01.2024"], "date"),
        (["2024-01-31", "2024-01-31 10:00"], "timestamp"),
        (["1", "x" * 256], "text"),
    ],
)
def test_a_type_is_taken_from_values_only_without_loss(texts, type):
    assert type_shown_by(seen(*texts)) == type


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.decimals(-(10**12), 10**12, places=2), st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)))
def test_continental_spelling_reads_back(number, moment):
    spelling = Spelling(day_first=True, decimal_mark=",")
    written = f"{number:,}".translate(str.maketrans(",.", ".,"))
    assert Decimal(spelling.value("numeric", written)) == number
    assert spelling.moment(f"{moment:%d/%m/%Y %H:%M:%S.%f}") == moment


@pytest.mark.parametrize("text", ["Monday, January 1, 0001", "1 Jan 0001 00:00", "Jan 1,0099"])
def test_an_early_year_is_not_moved_to_our_own_time(text):
    with pytest.raises(Invalid, match="is not a date"):
        Spelling().moment(text)
