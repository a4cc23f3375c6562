"""Stand-in ODI repositories in real databases, and mirrors of them."""

import re

import psycopg

from runs import source_changes
from runs.mirrors import passes, saving
from tests.variables.formats import odi_fixtures as odi
from variables.models import Variable

SESSION_COLUMNS = [
    "SESS_NO",
    "SCEN_NAME",
    "SCEN_VERSION",
    "CONTEXT_CODE",
    "SESS_BEG",
    "SESS_END",
    "SESS_STATUS",
    "STARTUP_VARIABLES",
]


def _type(column):
    if re.fullmatch(r"I_\w+|\w+_NO|\w+_N|NNO|TXT_ORD|OK_NEXT_STEP", column):
        return "NUMERIC(19)"
    return "TIMESTAMP NULL" if re.fullmatch(r"\w+_DATE|VAR_D|SESS_BEG|SESS_END", column) else "TEXT"


def insert(table, row):
    values = ("NULL" if value is None else "'" + str(value).replace("'", "''") + "'" for value in row.values())
    return f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(values)})"


def statements(tables, type=_type):
    columns = {table: odi.columns_of(rows) for table, rows in tables.items()} | {"SNP_SESSION": SESSION_COLUMNS}
    creates = [f"CREATE TABLE {table} ({', '.join(f'{c} {type(c)}' for c in each)})" for table, each in columns.items()]
    return creates + [insert(table, row) for table, rows in tables.items() for row in rows]


class Mirrored:
    """A mirror of the repository at `url`."""

    def __init__(self, admin, project, context, url, name="", **settings):
        self.admin, self.project, self.url, self.name = admin, project, url, name or f"odi_{context.name.lower()}"
        source_changes.save_connection(admin, project, self.name, context, url=url, reason="testing")
        saving.save_mirror(admin, project, self.name, source=self.name, context=context.name, **settings)

    @property
    def mirror(self):
        return saving.find_mirror(self.admin, self.project, self.name)

    def change(self, *statements):
        with psycopg.connect(self.url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)
        return self.sync()

    def attempt(self):
        passes.carry_out(passes.request(self.admin, self.mirror).pk)
        return self.mirror

    def sync(self):
        """What the pass changed, without the zeros."""
        mirror = self.attempt()
        assert (mirror.state, mirror.error) == ("succeeded", "")
        return {key: count for key, count in mirror.summary.items() if count}


def session(number, status="D", start="2024-03-02 02:00:00", **more):
    row = dict(zip(SESSION_COLUMNS, [number, "LOAD", "001", "GLOBAL", start, start, status, None], strict=True))
    return insert("SNP_SESSION", row | more)


def row(number, name="SHOP.MAX_ID", **value):
    return insert("SNP_VAR_DATA", odi.stored(number, name, **({"at": "2024-03-03 09:00:00"} | value)))


def shop(name):
    return Variable.objects.select_related("project").get(project__code="SHOP", name=name)
