"""The formats in which values can be exported."""

from variables.formats import env, hop_environment, json_values, properties, tables, talend_implicit, talend_properties
from variables.formats.settings import Writer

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
