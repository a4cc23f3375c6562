import random
from datetime import UTC

import pytest

from variables import archives, history
from variables.importing import ordering, spool
from variables.models import Context, Entry, Variable

BERLIN = {"timezone": "Europe/Berlin"}
NIGHT = ["01:30", "02:20", "02:50", "02:10", "02:55"]
IN_UTC = [("0", "23:30"), ("1", "00:20"), ("2", "00:50"), ("3", "01:10"), ("4", "01:55")]


def table(order):
    return {"h.csv": "variable,context,value,at\n" + "".join(f"S.X,DEV,{n},2024-10-27 {NIGHT[n]}\n" for n in order)}


def odi_table(order):
    rows = "".join(f"S.X,DEV,{n + 8},{n},2024-10-27 {NIGHT[n]}\n" for n in order)
    return {"SNP_VAR_DATA.csv": "VAR_NAME,CONTEXT_CODE,I_VAL,VAR_N,LAST_DATE\n" + rows}


def live(name="X"):
    return Entry.objects.filter(archives.is_live(), variable__name=name).order_by("at", "rank", "version")


def kept(name="X"):
    return [(entry.value, f"{entry.at.astimezone(UTC):%H:%M}") for entry in live(name)]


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
    return "".join(live().values_list("value", flat=True))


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
    assert [time for _, time in kept(name)] == ["23:30", "00:00", "00:30", "01:00", "01:30", "02:00"]


def test_an_excerpt_that_was_read_an_hour_early_is_put_right(load, get):
    load(table([2, 3]), **BERLIN)
    planned = load(table(range(4)), dry_run=True, **BERLIN)
    assert planned.as_json() == load(table(range(4)), **BERLIN).as_json()
    assert (kept(), get("S.X", "DEV").value) == (IN_UTC[:4], "3")
    assert not load(table([2, 3]), **BERLIN).changes_anything


def test_a_value_that_was_stored_at_both_readings_keeps_both(load):
    rows = [f"S.X,DEV,{row[0]},2024-10-27 {row[1:]}\n" for row in ["a02:10", "b02:50", "a02:10", "c03:10"]]
    for part in (rows[:1], rows[1:], rows):
        load({"h.csv": "variable,context,value,at\n" + "".join(part)}, **BERLIN)
    assert kept() == [("a", "00:10"), ("b", "00:50"), ("a", "01:10"), ("c", "02:10")]


def tied_night(chance):
    """(I_VAL, value, time) with many ties. It may end anywhere, even amid the repeated hour."""
    times = ["01:00", "01:30", "02:10", "02:30", "02:50", "02:00", "02:30", "02:55", "03:10"][: chance.randint(2, 9)]
    tied = [time for time in times for _ in range(chance.randint(1, 3))]
    return [(n + 5, n, f"2024-10-27 {time}") for n, time in enumerate(tied)]


@pytest.mark.parametrize("seed", range(12))
def test_keyed_rows_give_one_history_however_they_are_split(load, get, admin, seed):
    chance = random.Random(seed)
    rows = tied_night(chance)

    def bring(name, part):
        lines = "".join(f"S.{name},DEV,{key},{value},{time}\n" for key, value, time in part)
        return load({"SNP_VAR_DATA.csv": "VAR_NAME,CONTEXT_CODE,I_VAL,VAR_N,LAST_DATE\n" + lines}, **BERLIN)

    bring("WHOLE", rows)
    shuffled, parts = chance.sample(rows, len(rows)), chance.randint(2, min(6, len(rows)))
    for n in range(parts):
        bring("X", shuffled[n::parts])
    assert kept() == kept("WHOLE")
    assert not bring("X", rows).changes_anything

    expected = [str(value) for _, value, _ in rows]
    now, then = get("S.X", "DEV"), get("S.X", "DEV", live().last().at)
    assert (now.value, then.value) == (expected[-1], expected[-1])
    variable, dev, paged = Variable.objects.get(name="X"), Context.objects.get(name="DEV"), []
    while page := history.history(admin, variable, dev, before=paged[-1].version if paged else None, limit=2):
        paged += page
    assert [each.value for each in reversed(paged)] == expected


@pytest.mark.parametrize("seed", range(12))
def test_an_excerpt_of_a_table_with_no_keys_leaves_no_trace_on_the_whole(load, get, monkeypatch, seed):
    monkeypatch.setattr(ordering, "BATCH", 2)
    chance = random.Random(seed)
    rows = tied_night(chance)

    def bring(name, part):
        lines = "".join(f"S.{name},DEV,{value},{time}\n" for _, value, time in part)
        load({"h.csv": "variable,context,value,at\n" + lines}, **BERLIN)

    bring("WHOLE", rows)
    start, end = sorted(chance.sample(range(len(rows) + 1), 2))
    bring("X", rows[start:end])
    bring("X", rows)
    assert (kept(), get("S.X", "DEV").value) == (kept("WHOLE"), str(len(rows) - 1))
