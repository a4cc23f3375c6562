"""The formats that can be imported. A file goes to the first reader that claims it."""

from variables.formats.files import Reader

READERS: list[Reader] = [
    # The tools' own formats, which are known by their root element or their exact columns.
    # Plain lists of values.
]
