import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.visiting import Visitor


def test_an_editor_maps_and_skips_the_contexts_that_stopped_the_plan(editor, dev, prod, get):
    visitor = Visitor(editor)
    rows = b"variable,context,value\nSALES.A,Default,1\nSALES.A,PROD,2\n"
    page = visitor.send("/import/", files=SimpleUploadedFile("a.csv", rows))["Location"]
    shown = visitor.read(page)
    assert "Map it to one that exists" in shown
    assert ("Context Default goes to" in shown, "Context PROD goes to" in shown) == (True, True)

    visitor.press(page, **{"from": "Default", "to": "D\0"})
    assert "cannot hold a NUL" in visitor.read(page)
    visitor.press(page, **{"from": ["Default", "PROD"], "to": ["DEV", "PROD"], "skip": "PROD"})
    visitor.press(page, revision=1)
    assert (get("SALES.A", "DEV").value, get("SALES.A", "PROD").value) == ("1", None)


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        (b"variable,context,value\nA,DEV,1\n", "names no project. Choose one."),
        (b"variable,value\nSALES.A,1\n", "names no context. Choose one."),
        (b"variable,context,value\nSALES.A,NEW,1\n", "or skip it."),
        (b"variable,context,value,at\nSALES.A,DEV,1,03/04/2024\n", "Name the order: day-first or month-first."),
        (b"variable;context;value;type\nSALES.A;DEV;1,234;numeric\n", "Name the decimal mark: point or comma."),
    ],
)
def test_advice_names_no_option_of_the_command(editor, dev, rows, advice):
    visitor = Visitor(editor)
    assert advice in visitor.read(visitor.send("/import/", files=SimpleUploadedFile("a.csv", rows))["Location"])
