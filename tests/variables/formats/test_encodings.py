import pytest

from tests.variables.formats.found import read, values
from tests.variables.formats.made import zipped
from variables.errors import Invalid


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_properties_in_any_usual_encoding(encoding):
    text = "# café\r\ndb.host = Zürich\r\nDIR=C\\:\\\\etl\\\r\n  \\\\in\r\nOUT=${DIR}/out\r\n"
    found = read("kettle.properties", text.encode(encoding))
    assert [(r.name, r.value, r.place.line) for r in found] == [
        ("db.host", "Zürich", 2),
        ("DIR", "C:\\etl\\in", 3),
        ("OUT", "${DIR}/out", 5),
    ]


def test_an_accent_after_the_first_megabyte_is_read():
    text = "# padding\n" * 120_000 + "CITY=Besançon\n"
    assert values("kettle.properties", text.encode("cp1252")) == {"CITY": "Besançon"}


@pytest.mark.parametrize("text", ["Größe", "äöü", "café", "20 °C", "„Maß“ – 5 €", "l’été"])
def test_text_on_which_the_code_pages_agree_needs_no_option(text):
    assert values("a.csv", f"name;value\nX;{text}".encode("cp1252")) == {"X": text}


@pytest.mark.parametrize("name", ["kettle.properties", "contexts/DEV.properties"])
def test_properties_are_latin_1_unless_another_code_page_is_named(name):
    assert values(name, "CITY=São João, Genève £5".encode("latin-1")) == {"CITY": "São João, Genève £5"}
    assert values(name, "CITY=Москва".encode("cp1251"), encoding="windows-1251") == {"CITY": "Москва"}


@pytest.mark.parametrize(
    ("encoding", "city"),
    [
        ("windows-1252", "Genève"),
        ("windows-1250", "Plzeň"),
        ("windows-1254", "Muğla"),
        ("windows-1257", "Rīga"),
        ("windows-1251", "Москва"),
        ("iso-8859-2", "Łódź"),
        ("cp932", "表参道"),
        ("gb18030", "北京"),
        ("windows-1253", "Αθήνα"),
    ],
)
@pytest.mark.parametrize(("name", "text"), [("a.env", "CITY=%s"), ("a.csv", "name,value\nCITY,%s")])
def test_ambiguous_text_is_refused_until_its_code_page_is_named(encoding, city, name, text):
    content = zipped({name: (text % city).encode(encoding), "b.env": "B=é", "notes.txt": city.encode(encoding)})
    with pytest.raises(Invalid, match=f"{name}: the file is not in UTF-8.*Name its encoding"):
        values("a.zip", content)
    assert values("a.zip", content, encoding=encoding) == {"CITY": city, "B": "é"}


def test_the_refusal_shows_both_readings_of_the_letter():
    with pytest.raises(Invalid, match="line 3 has è in windows-1252 but č in windows-1250"):
        values("a.csv", "name,value\nA,café\nB,Genève".encode("cp1252"))


def test_an_implicit_load_file_may_be_in_talends_code_page_or_in_that_of_windows():
    text = "CITY=Genève\nPRICE=5 €"
    with pytest.raises(Invalid, match="line 2 has € in iso-8859-15 but ¤ in windows-1252"):
        values("a.txt", text.encode("iso-8859-15"))
    assert values("a.txt", text.encode("iso-8859-15"), encoding="iso-8859-15")["PRICE"] == "5 €"
    assert values("a.txt", "SIZE=½".encode("cp1252"), encoding="windows-1252") == {"SIZE": "½"}
    for encoding in ("cp1252", "utf-8"):
        assert values("a.txt", "PRICE=5 € d´or".encode(encoding)) == {"PRICE": "5 € d´or"}
