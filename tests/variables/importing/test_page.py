from django.core.files.uploadedfile import SimpleUploadedFile

from tests.visiting import Visitor


def test_an_editor_maps_and_skips_the_contexts_that_stopped_the_plan(editor, dev, prod, get):
    visitor = Visitor(editor)
    rows = b"variable,context,value\nSALES.A,Default,1\nSALES.A,PROD,2\n"
    page = visitor.send("/import/", files=SimpleUploadedFile("a.csv", rows))["Location"]
    shown = visitor.read(page)
    assert "Map it to one that exists" in shown
    assert ("Context Default goes to" in shown, "Context PROD goes to" in shown) == (True, True)

    visitor.press(page, **{"from": ["Default", "PROD"], "to": ["DEV", "PROD"], "skip": "PROD"})
    visitor.press(page, revision=1)
    assert (get("SALES.A", "DEV").value, get("SALES.A", "PROD").value) == ("1", None)
