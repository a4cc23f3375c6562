"""The demo's source databases, in the same server as etlvars' own."""

import re
import secrets
from pathlib import Path
from urllib.parse import quote

from django.db import DatabaseError, connection
from psycopg import sql

from runs.databases import connect
from variables.errors import Refused

FOLDER = Path(__file__).parent
NAMES = ("shop_dev", "shop_prod", "warehouse_dev", "warehouse_prod")


def create() -> dict[str, str]:
    """Makes them afresh, and gives their URLs. Their owner has no rights in etlvars' own database."""
    own = connection.settings_dict
    owner, password = f"{own['NAME']}_demo", secrets.token_urlsafe(24)
    try:
        _create(owner, password)
    except DatabaseError as error:
        raise Refused(f"The demo needs the right to create databases and roles: {error}") from None
    server = quote(own["HOST"], safe="") + (f":{own['PORT']}" if own["PORT"] else "")
    urls = {name: f"postgresql://{quote(owner)}:{password}@{server}/{quote(owner)}_{name}" for name in NAMES}
    for name, url in urls.items():
        with connect(url) as database:
            database.execute_autocommit([(FOLDER / "sql" / f"{name.partition('_')[0]}.sql").read_text()])
    return urls


def _create(owner: str, password: str) -> None:
    role = sql.Identifier(owner)
    names = [sql.Identifier(f"{owner}_{name}") for name in NAMES]
    statements = [
        *(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(name) for name in names),
        sql.SQL("DROP ROLE IF EXISTS {}").format(role),
        sql.SQL("CREATE ROLE {} LOGIN PASSWORD {} ROLE CURRENT_USER").format(role, password),
        *(sql.SQL("CREATE DATABASE {} OWNER {}").format(name, role) for name in names),
    ]
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement.as_string())


def example(name: str, urls: dict[str, str]) -> str:
    """An example's text, leading to these databases."""
    text = (FOLDER / "examples" / f"{name}.yaml").read_text()
    return re.sub(r"postgresql://etl@localhost/(\w+)", lambda found: urls[found[1]], text)
