"""The labels of a chart's value axis, read from the calls that draw them."""

import pytest

RECORD = """
    window.labels = new Set();
    const draw = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      if (text && this.textAlign === "right") labels.add(text);
      draw.call(this, text, ...place);
    };
"""


@pytest.mark.parametrize(
    ("type", "values"),
    [
        ("date", ["2024-01-31", "9999-12-31"]),
        ("date", ["1900-01-01", "2024-01-31"]),
        ("timestamp", ["0001-01-01 00:00:00", "9999-12-31 23:59:59"]),
        ("numeric", ["1", "9" * 38]),
        ("numeric", ["0.0000000001", "0.0000000005"]),
    ],
)
def test_the_value_axis_has_labels_over_any_range(page, define, put, dev, type, values):
    variable = define("X", type=type)
    for value in values:
        put(variable, dev, value)
    page.add_init_script(RECORD)
    page.goto("/variables/SALES/X/")
    page.get_by_text("Drag to zoom").wait_for()
    labels = page.evaluate("[...labels]")
    assert len(labels) >= 2
    if type != "numeric":
        assert all(label[:4].isdecimal() and label[4] == "-" for label in labels), labels
