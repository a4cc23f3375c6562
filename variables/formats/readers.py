"""The formats that can be imported. A file goes to the first reader that claims it."""

from variables.formats import env, hop_environment, json_values, properties, tables
from variables.formats.files import Reader
from variables.formats.kettle import files as kettle
from variables.formats.odi import files as odi
from variables.formats.talend import implicit as talend_implicit
from variables.formats.talend import items as talend
from variables.formats.talend import properties as talend_properties

# The tools' own formats, which are known by their root element or their exact columns.
TOOLS: list[Reader] = [
    odi.READER,
    kettle.READER,
    talend.READER,
]
READERS: list[Reader] = [
    *TOOLS,
    tables.XLSX_READER,
    talend_properties.READER,
    properties.READER,
    hop_environment.READER,
    json_values.READER,
    env.READER,
    tables.CSV_READER,
    talend_implicit.READER,
]

# Formats that can look alike, by the names that `export` gives them, for a user who knows which it is.
NAMED: dict[str, Reader] = {
    "kettle": properties.READER,
    "talend": talend_properties.READER,
    "talend-implicit": talend_implicit.READER,
    "env": env.READER,
    "json": json_values.READER,
    "csv": tables.CSV_READER,
}
