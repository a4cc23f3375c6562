from runs.language.names import Catalog
from runs.language.parsing import read_job
from runs.language.values import Value
from variables.records import Definition

DEFINITIONS = {
    "SALES.X": Definition(type="text"),
    "SALES.N": Definition(type="numeric"),
    "SALES.DAY": Definition(type="date", persistence="non-persistent"),
    "SALES.END": Definition(type="date"),
    "SALES.AT": Definition(type="timestamp"),
    "SALES.OK": Definition(type="boolean"),
    "SALES.KEY": Definition(secret=True),
    "SALES.db.host": Definition(),
    "SALES.ГОД": Definition(type="numeric"),
    "SALES.FILTER": Definition(type="text", constant=True, default="a = 1"),
    "SALES.MARK": Definition(
        type="numeric", watermark=True, refresh_source="dw", refresh_sql="SELECT MAX(id) FROM t WHERE d = #END"
    ),
    "GLOBAL.N": Definition(type="numeric"),
    "GLOBAL.REGION": Definition(),
    "HR.SALARY": Definition(type="numeric"),
}


def catalog(**jobs):
    sources = {"SALES.dw": {"postgresql"}, "SALES.shop": {"mysql"}, "SALES.elsewhere": set()}
    return Catalog(DEFINITIONS, {f"SALES.{name}": read_job(text) for name, text in jobs.items()}, sources)


def values(**texts):
    found = {f"SALES.{name}": text for name, text in texts.items()}
    return {key: Value(DEFINITIONS[key].type, text, DEFINITIONS[key].secret) for key, text in found.items()}
