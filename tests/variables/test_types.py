from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from variables import types
from variables.credentials import looks_like_credential
from variables.errors import Invalid
from variables.formats.spelling import Spelling
from variables.types import Type


def written(type, value):
    """As a result from a database is converted."""
    return types.canonical(type, types.to_text(value))


@pytest.mark.parametrize(
    ("type", "text", "expected"),
    [
        ("alphanumeric", " 007 ", " 007 "),
        ("alphanumeric", "", ""),
        ("numeric", "007", "7"),
        ("numeric", "1.10", "1.10"),
        ("numeric", "-0.0", "0.0"),
        ("numeric", "1e3", "1000"),
        ("numeric", "9007199254740993", "9007199254740993"),
        ("numeric", "9" * 38, "9" * 38),
        ("date", "2023-01-06 00:00:00", "2023-01-06"),
        ("timestamp", "2024-01-31 18:30", "2024-01-31T18:30:00"),
        ("timestamp", "2024-01-31T18:30:00.000001+0530", "2024-01-31T18:30:00.000001+05:30"),
        ("timestamp", "2024-01-31T18:30:00Z", "2024-01-31T18:30:00+00:00"),
        ("boolean", "Yes", "true"),
    ],
)
def test_canonical_forms(type, text, expected):
    assert types.canonical(type, text) == expected


@pytest.mark.parametrize(
    ("type", "text", "cause"),
    [
        ("alphanumeric", "x" * 256, "limit is 255"),
        ("text", "a\x00b", "NUL"),
        ("numeric", "NaN", "not a number"),
        ("numeric", "1_000", "not a number"),
        ("numeric", "", "not a number"),
        ("numeric", "9" * 39, "38 digits"),
        ("numeric", "1e9999", "38 digits"),
        ("date", "2023-02-30", "out of range"),
        ("date", "2023-01-06T00:00:01", "would lose"),
        ("timestamp", "2024-01-31T18:30:00.1234567", "not a timestamp"),
        ("boolean", "maybe", "neither"),
    ],
)
def test_refusals_name_their_cause(type, text, cause):
    with pytest.raises(Invalid, match=cause):
        types.canonical(type, text)


@given(st.sampled_from(list(Type)), st.text() | st.from_regex(r"[-+0-9.eT: Z]{1,30}", fullmatch=True))
def test_any_text_is_refused_or_has_a_stable_form(type, text):
    try:
        form = types.canonical(type, text)
    except Invalid:
        return
    assert types.canonical(type, form) == form


@given(st.integers(-(10**38) + 1, 10**38 - 1), st.integers(0, 38))
def test_every_number_of_38_digits_is_exact(digits, scale):
    number = Decimal(f"{digits}e-{scale}")
    assert Decimal(written("numeric", number)) == number


@given(st.datetimes(), st.none() | st.integers(-14 * 60, 14 * 60))
def test_a_timestamp_keeps_its_offset_or_its_lack_of_one(moment, minutes):
    moment = moment.replace(tzinfo=None if minutes is None else timezone(timedelta(minutes=minutes)))
    read = types.parse("timestamp", written("timestamp", moment))
    assert (read.replace(tzinfo=None), read.utcoffset()) == (moment.replace(tzinfo=None), moment.utcoffset())


def test_values_are_compared_by_type():
    assert types.compare("numeric", "9", "11") < 0 < types.compare("text", "9", "11")
    assert types.equal("numeric", "1.10", "1.1")
    assert not types.equal("numeric", "9007199254740993", "9007199254740992")
    assert not types.equal("text", "", None)
    with pytest.raises(Invalid, match="only one of them has an offset"):
        types.compare("timestamp", "2024-01-01T00:00:00", "2024-01-01T00:00:00+00:00")


def test_a_driver_value_converts_only_without_loss():
    assert written("date", datetime(2023, 1, 6)) == "2023-01-06"
    assert written("text", date(2023, 1, 6)) == "2023-01-06"
    with pytest.raises(Invalid, match="Cast it to text"):
        written("text", b"bytes")


@given(st.timedeltas(timedelta(0), timedelta(days=9000)))
def test_a_duration_reads_back(duration):
    duration -= timedelta(microseconds=duration.microseconds)
    assert types.parse_duration(types.format_duration(duration)) == duration


@pytest.mark.parametrize("name", ["DB_PASSWORD", "dbPassword", "api.key", "SMTP_PWD", "accessToken", "CLIENT_SECRET"])
def test_names_of_credentials(name):
    assert looks_like_credential(name)


@pytest.mark.parametrize("name", ["PASSWORD_FILE", "BYPASS", "PRIMARY_KEY", "PASSENGERS", "TOKEN_TTL", "Привет"])
def test_names_that_only_resemble_credentials(name):
    assert not looks_like_credential(name, "jdbc:postgresql://etl@db:5432/dw")


def test_a_name_may_end_in_its_environment_or_run_its_words_together():
    assert all(map(looks_like_credential, ["API_TOKEN_PROD", "DB_PASS_PROD", "tokenDev", "DBPASS", "DBPASS_UAT"]))
    harmless = ["TOKEN_URL", "TOKEN_URL_PROD", "PASS_COUNT", "PASS_QA", "BYPASS_PROD", "COMPASS", "PROD"]
    assert not any(map(looks_like_credential, harmless))


@pytest.mark.parametrize("form", ["jdbc:oracle:thin:scott/{}@db:1521/dw", "AccountName=dw;AccountKey={};"])
def test_a_connection_string_gives_a_credential_away_unless_it_has_a_placeholder(form):
    assert looks_like_credential("URL", form.format("aGVsbG8/+w" * 8 + "aGVsbG=="))
    assert not looks_like_credential("URL", form.format("${KEY}"))


def test_the_words_of_a_warehouse_are_no_credentials():
    assert not looks_like_credential("JOIN", "f.AccountKey=a.AccountKey AND AccountKey=61")
    assert not any(map(looks_like_credential, ["FIRST_PASS_STAGE", "secondPassTest", "FINAL_PASS"]))
    assert all(map(looks_like_credential, ["DB_PASS_STAGE", "FIRST_PASSWORD", "SECOND_DB_PASS"]))


def test_a_value_can_give_a_credential_away():
    assert not looks_like_credential("URL", "jdbc:oracle:thin:@//db:1521/dw?user=etl@example.com")
    assert looks_like_credential("URL", "postgresql://etl:hunter2@db/dw")
    assert not looks_like_credential("URL", "postgresql://etl:${PASSWORD}@db/dw")


@pytest.mark.parametrize(
    ("year", "zone", "expected"),
    [
        (1900, "Europe/Paris", "1900-01-01T00:00:39+00:10"),
        (1, "Europe/Berlin", "0001-01-01T00:00:32+00:54"),
        (1753, "America/New_York", "1753-01-01T00:00:02-04:56"),
        (1900, "Europe/Berlin", "1900-01-01T00:00:00+01:00"),
    ],
)
def test_a_time_from_before_standard_zones_keeps_its_instant_and_its_day(year, zone, expected):
    moment = datetime(year, 1, 1, tzinfo=ZoneInfo(zone))
    assert types.canonical("timestamp", types.to_text(moment)) == expected
    assert datetime.fromisoformat(expected) == moment


@pytest.mark.parametrize(
    "read",
    [
        types.parse_instant,
        lambda text: types.parse(Type.TIMESTAMP, text),
        lambda text: Spelling().moment(text),
        lambda text: Spelling().moment(text.replace("2024-01-31T", "31 Jan 2024 ")),
    ],
)
def test_an_offset_that_postgresql_cannot_take_is_refused(read):
    for offset in ("+15:59", "-15:59"):
        assert read(f"2024-01-31T09:00:00{offset}").isoformat().endswith(offset)
    for offset in ("+16:00", "-17:00"):
        with pytest.raises(Invalid, match="offset outside"):
            read(f"2024-01-31T09:00:00{offset}")


def test_an_instant_may_end_in_utc_as_the_command_prints_it():
    instant = types.parse_instant("2026-12-24 01:30:00 UTC", ZoneInfo("Asia/Tokyo"))
    assert instant.isoformat() == "2026-12-24T01:30:00+00:00"
    assert types.converted(Type.TIMESTAMP, "2026-12-24 01:30:00 UTC") is None
    for text in ("2026-12-24 UTC", "2026-12-24 01:30+01:00 UTC"):
        with pytest.raises(Invalid, match="UTC"):
            types.parse_instant(text)
