"""A small made-up ODI repository, as rows, as saved tables and as exports."""

import csv
import io

from tests.variables.formats.made import file_of

TIME = "2024-03-01 09:00:00"
MARK_SQL = 'SELECT MAX(id) FROM <%=odiRef.getSchemaName("DW", "D")%>.orders WHERE region = \'#REGION\''
FROZEN_MARK_SQL = 'SELECT MAX(id) FROM <?=snpRef.getSchemaName("DW", "D") ?>.orders WHERE region = \'#SHOP.REGION\''


def variable(number, name, type="A", store="H", **more):
    row = {"I_VAR": number, "I_PROJECT": 1, "VAR_NAME": name, "VAR_TYPE": "P", "VAR_DATATYPE": type}
    return row | {"IND_STORE": store, "DEF_V": None, "DEF_N": None, "DEF_DATE": TIME, "I_TXT_VAR_IN": None} | more


def frozen(scenario, name, type="A", store="H", **more):
    row = {"SCEN_NO": scenario, "VAR_NAME": name, "VAR_DATATYPE": type, "IND_STORE": store}
    return row | {"DEF_V": None, "DEF_N": None, "DEF_DATE": TIME, "VAR_PARAM": "1"} | more


def stored(number, name, at=TIME, context="GLOBAL", **value):
    row = {"VAR_NAME": name, "CONTEXT_CODE": context, "I_VAL": number, "VAR_V": None, "VAR_N": None, "VAR_D": None}
    return row | {"FIRST_DATE": at, "LAST_DATE": at} | value


def design():
    return {
        "SNP_PROJECT": [{"I_PROJECT": 1, "PROJECT_NAME": "Web shop", "PROJECT_CODE": "SHOP"}],
        "SNP_VAR": [
            variable(1, "MAX_ID", "N", DEF_N=0, I_TXT_VAR_IN=50, LSCHEMA_NAME="DW"),
            variable(2, "REGION", store="L", DEF_V="north"),
            variable(3, "LOAD_DATE", "D", "S", DEF_DATE=None),
        ],
        "SNP_TXT": [
            {"I_TXT": 50, "TXT_ORD": 1, "TXT": MARK_SQL[-5:]},
            {"I_TXT": 50, "TXT_ORD": 0, "TXT": MARK_SQL[:-5]},
        ],
    }


def runtime():
    """LOAD was generated while LOAD_DATE was still historized."""
    return {
        "SNP_SCEN": [{"SCEN_NO": 7, "SCEN_NAME": "LOAD", "SCEN_VERSION": "001", "LAST_DATE": TIME}],
        "SNP_VAR_SCEN": [
            frozen(7, "SHOP.MAX_ID", "N", DEF_N=0),
            frozen(7, "SHOP.REGION", store="L", DEF_V="north"),
            frozen(7, "SHOP.LOAD_DATE", "D", DEF_DATE=None),
        ],
        "SNP_SCEN_STEP": [
            {"SCEN_NO": 7, "NNO": 1, "STEP_TYPE": "T", "STEP_NAME": "Copy"},
            {
                "SCEN_NO": 7,
                "NNO": 0,
                "STEP_TYPE": "V",
                "STEP_NAME": "Mark",
                "VAR_NAME": "SHOP.MAX_ID",
                "OK_NEXT_STEP": 1,
            },
        ],
        "SNP_SCEN_TASK": [
            {"SCEN_NO": 7, "NNO": 0, "SCEN_TASK_NO": 1, "DEF_TXT": FROZEN_MARK_SQL, "DEF_LSCHEMA_NAME": "DW"},
            {"SCEN_NO": 7, "NNO": 1, "SCEN_TASK_NO": 2, "DEF_TXT": "CALL copy(#SHOP.MAX_ID, '#SHOP.LOAD_DATE')"},
        ],
        "SNP_VAR_DATA": [
            stored(10, "SHOP.MAX_ID", VAR_N=150),
            stored(9, "SHOP.MAX_ID", VAR_N=100),
            stored(11, "SHOP.REGION", VAR_V="south"),
            stored(12, "SHOP.LOAD_DATE", VAR_D="2024-02-29 00:00:00"),
        ],
    }


def columns_of(rows):
    return list(dict.fromkeys(column for row in rows for column in row))


def saved(tables, folder="tables", separator=",", null=""):
    files = []
    for table, rows in tables.items():
        text, columns = io.StringIO(), columns_of(rows)
        cells = [[null if row.get(column) is None else row[column] for column in columns] for row in rows]
        csv.writer(text, delimiter=separator).writerows([columns, *cells])
        files.append(file_of(f"{folder}/{table}.csv", text.getvalue().encode()))
    return files


def _camel(name):
    return name.title().replace("_", "")


def _field(column, value):
    type = "com.sunopsis.sql.DbInt" if column.startswith("I_") or column == "DEF_N" else "java.lang.String"
    text = (
        "null" if value is None and type == "java.lang.String" else f"<![CDATA[{'null' if value is None else value}]]>"
    )
    return f'<Field name="{_camel(column)}" type="{type}">{text}</Field>'


def _object(table, row):
    fields = "".join(_field(*cell) for cell in row.items())
    return f'<Object class="com.sunopsis.dwg.dbobj.{_camel(table)}">{fields}</Object>'


def exported(tables, name="export.xml", encoding="ISO-8859-1"):
    objects = [_object(table, row) for table, rows in tables.items() for row in rows]
    text = "\n".join(
        [f'<?xml version="1.0" encoding="{encoding}"?>', "<SunopsisExport>", *objects, "</SunopsisExport>"]
    )
    return file_of(name, text.encode(encoding))


def reference(key, guid, *path):
    return {
        "REF_KEY": key,
        "REF_OBJ_GLOBAL_ID": guid,
        "REF_OBJ_FQ_NAME": ".".join(path),
        "REF_OBJ_FQ_NAME_LENGTHS": ".".join(str(len(name)) for name in path),
    }
