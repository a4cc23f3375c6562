from datetime import UTC

import pytest

from variables.importing import spool
from variables.models import Entry

BERLIN = {"timezone": "Europe/Berlin"}
NIGHT = ["01:30", "02:20", "02:50", "02:10", "02:55"]
IN_UTC = [("0", "23:30"), ("1", "00:20"), ("2", "00:50"), ("3", "01:10"), ("4", "01:55")]


def table(order):
    return {"h.csv": "variable,context,value,at\n" + "".join(f"S.X,DEV,{n},2024-10-27 {NIGHT[n]}\n" for n in order)}


def odi_table(order):
    rows = "".join(f"S.X,DEV,{n + 8},{n},2024-10-27 {NIGHT[n]}\n" for n in order)
    return {"SNP_VAR_DATA.csv": "VAR_NAME,CONTEXT_CODE,I_VAL,VAR_N,LAST_DATE\n" + rows}


def kept():
    return [(entry.value, f"{entry.at.astimezone(UTC):%H:%M}") for entry in Entry.objects.order_by("at")]


@pytest.mark.parametrize("files", [table(range(5)), table(range(4, -1, -1)), odi_table([3, 0, 4, 2, 1])])
def test_the_order_of_the_source_settles_the_repeated_hour(load, get, files):
    planned = load(files, dry_run=True, **BERLIN)
    assert planned.as_json() == load(files, **BERLIN).as_json()
    assert (kept(), get("S.X", "DEV").value) == (IN_UTC, "4")
    assert not load(files, **BERLIN).changes_anything


def test_rows_that_come_one_at_a_time_as_from_a_mirror(load):
    for n in [*range(5), *range(5)]:
        load(odi_table([n]), **BERLIN)
    assert kept() == IN_UTC


def test_a_part_of_a_table_is_known_again(load):
    load(table(range(5)), **BERLIN)
    assert not load(table([3, 4]), **BERLIN).changes_anything


@pytest.mark.parametrize("order", [[2, 0, 1, 3], [2, 3]])
def test_a_table_that_shows_no_order_gets_the_first_reading(load, order):
    load(table(order), **BERLIN)
    assert ("3", "00:10") in kept()


def minutes(rows):
    lines = (f"S.X;DEV;{value};14.03.2024 09:0{minute}\n" for minute, value in rows)
    return {"h.csv": "variable;context;value;at\n" + "".join(lines)}


def values():
    return "".join(Entry.objects.order_by("at", "version").values_list("value", flat=True))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("last", ["de", "ded", "dede"])
def test_rows_of_one_minute_keep_the_order_of_their_table(load, get, monkeypatch, step, last):
    monkeypatch.setattr(spool, "RUN_ROWS", 4)
    files = minutes([(1, "a"), (2, "b"), (3, "c"), *((4, value) for value in last)][::step])
    load(files)
    assert (values(), get("S.X", "DEV").value) == ("abc" + last, last[-1])
    assert not load(files).changes_anything


def test_a_row_that_is_only_there_twice_is_one_entry(load):
    rows = [(1, "a"), (1, "a"), (1, "b"), (2, "c")]
    load(minutes(rows * 2) | {"copy.csv": minutes(rows[:3])["h.csv"]})
    assert values() == "abc"


@pytest.mark.parametrize("step", [1, -1])
def test_a_part_that_starts_within_a_minute_is_known_again(load, step):
    rows = [*((4, value) for value in "abcbd"), (5, "e")]
    load(minutes(rows[::step]))
    for start in range(1, len(rows)):
        assert not load(minutes(rows[start:][::step])).changes_anything
    assert values() == "abcbde"


@pytest.mark.parametrize("name", ["X", "PASSWORD"])
def test_a_part_that_starts_in_the_repeated_hour_is_known_by_its_values(load, name):
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    rows = [f"S.{name},DEV,{n},2024-10-27 {time}\n" for n, time in enumerate(times)]
    for start in range(len(rows)):
        load({"h.csv": "variable,context,value,at\n" + "".join(rows[start:])}, **BERLIN)
    assert [time for _, time in kept()] == ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]
