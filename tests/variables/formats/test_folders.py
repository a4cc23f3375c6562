import pytest

from tests.variables.formats.found import read, values
from tests.variables.formats.made import workbook, zipped
from variables.errors import Invalid
from variables.formats import zips


def test_zips_are_folders_within_limits(monkeypatch):
    inner = zipped({"a.env": "A=1", "__MACOSX/._a.env": "\0", "notes.md": "# Notes"})
    [value] = read("all.zip", zipped({"etl/inner.zip": inner}))
    assert value.place.file == "all.zip/etl/inner.zip/a.env"
    with pytest.raises(Invalid, match="nested at most 3"):
        read("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": inner})})}))
    monkeypatch.setattr(zips, "MAX_UNPACKED", 10_000)
    with pytest.raises(Invalid, match="may unpack to at most"):
        read("a.zip", zipped({"a.env": "#" * 10_001}))


def test_what_excel_and_macos_leave_beside_a_file_is_passed_over():
    folder = {"a.xlsx": workbook(["A", "DEV", 1]), "~$a.xlsx": "\x05owner", "._a.xlsx": "\0\5\x16\7"}
    assert values("a.zip", zipped(folder)) == {"A": "1"}


def test_xml_of_another_program_does_not_stop_a_folder():
    drawing = '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY ns "n">]><svg xmlns="&ns;"/>'
    assert values("a.zip", zipped({"a.env": "A=1", "logo.svg": drawing})) == {"A": "1"}
    with pytest.raises(Invalid, match="entities"):
        read("a.zip", zipped({"a.env": "A=1", "load.kjb": drawing.replace("svg", "job")}))


def test_a_tools_own_settings_are_not_taken_for_variables():
    folder = {"metadata/rdbms/dw.json": '{"name": "dw"}', "log4j.properties": "level=INFO", "etl.properties": "A=1"}
    assert values("a.zip", zipped(folder)) == {"name": "dw", "level": "INFO", "A": "1"}
    job = {"load.hwf": "<workflow><name>load</name><actions/></workflow>"}
    assert values("a.zip", zipped(folder | job)) == {"A": "1"}
