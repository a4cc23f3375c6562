import io
import json
import re
import subprocess

import dotenv
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.variables.formats.found import values
from variables.errors import Refused
from variables.formats.settings import Setting
from variables.formats.writers import WRITERS


def written(format, items, type="text"):
    return WRITERS[format].write([Setting("SALES", name, "DEV", type, value) for name, value in items.items()])


def test_airflow_is_given_an_empty_value_bare():
    assert json.loads(written("json", {"A": ""})) == {"A": ""}


TEXTS = st.text(st.sampled_from("'\"\\$`#=;, \t\n\r-+@{}a1ÃéЖ€😀") | st.characters(codec="utf-8", min_codepoint=1))


@pytest.mark.parametrize("format", WRITERS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_reads_back(format, texts):
    if format == "talend-implicit":
        texts = [re.sub("[\r\n]", "", text).encode("ascii", "ignore").decode() for text in texts]
    items = {f"V{number}": text for number, text in enumerate(texts)}
    assert values("exported", written(format, items)) == items


def test_a_shell_reads_the_env_export_without_running_it(tmp_path):
    items = {"A": "it's $(echo run) `echo run` \\", "B": 'two\nlines "$HOME"', "C": "~", "D": "a\\\\b"}
    (tmp_path / "a.env").write_bytes(written("env", items | {"x;echo run": "1"}))
    script = '. ./a.env; printf "%s|" "$A" "$B" "$C" "$D"'
    printed = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.split("|")[:-1] == list(items.values())


@settings(max_examples=200)
@given(text=TEXTS)
@example(text="it's $5")
def test_python_dotenv_reads_each_exported_value_that_is_not_reported(text):
    same = dotenv.dotenv_values(stream=io.StringIO(written("env", {"A": text}).decode())) == {"A": text}
    assert same or WRITERS["env"].caveat(Setting("SALES", "A", "DEV", "text", text))


def test_spreadsheets_hold_no_formulas():
    items = {"A": "=1+1", "B": "-5", "C": "@SUM(A1)", "D": "<r>x</r>", "E": "_x0041_"}
    assert [line.split(",")[3] for line in written("csv", items).decode().splitlines()[1:4]] == [
        "'=1+1",
        "-5",
        "'@SUM(A1)",
    ]
    sheet = openpyxl.load_workbook(io.BytesIO(written("xlsx", items))).active
    assert (sheet["D2"].value, sheet["D2"].data_type, sheet["D2"].number_format) == ("=1+1", "s", "@")
    assert values("a.xlsx", written("xlsx", items)) == items


def test_a_value_that_a_format_cannot_hold_is_refused():
    with pytest.raises(Refused, match="32,767"):
        written("xlsx", {"A": "x" * 32_768})
    with pytest.raises(Refused, match="32,767"):
        written("xlsx", {"A": "😀" * 16_384})  # Excel counts each as two.
    with pytest.raises(Refused, match="cannot hold A"):
        written("talend-implicit", {"A": "two\nlines"})


def test_an_implicit_load_file_is_in_the_encoding_that_talend_reads():
    assert written("talend-implicit", {"A": "Zürich €"}) == b"A=Z\xfcrich \xa4\n"
    with pytest.raises(Refused, match="lacks a character of A"):
        written("talend-implicit", {"A": "Москва"})


def test_talend_dates_are_written_as_talend_parses_them():
    assert written("talend", {"D": "2024-03-01"}, "date").endswith(b"D=yyyy-MM-dd;2024-03-01\n")
    assert written("talend-implicit", {"D": "2024-03-01"}, "date") == b"D=2024-03-01 00:00:00\n"
