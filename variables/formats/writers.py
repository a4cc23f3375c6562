"""The formats in which values can be exported."""

from variables.formats import env, hop_environment, json_values, properties, tables
from variables.formats.settings import Writer
from variables.formats.talend import implicit as talend_implicit
from variables.formats.talend import properties as talend_properties

WRITERS: dict[str, Writer] = {
    "kettle": properties.WRITER,
    "hop": hop_environment.WRITER,
    "talend": talend_properties.WRITER,
    "talend-implicit": talend_implicit.WRITER,
    "env": env.WRITER,
    "json": json_values.WRITER,
    "csv": tables.CSV_WRITER,
    "xlsx": tables.XLSX_WRITER,
}
