"""The settings read only the environment. This fills in what the operator left to the home."""

import os
from collections.abc import Callable

from etlvars.servers.broker import redis_url
from etlvars.servers.folder import Home
from etlvars.servers.postgres import postgres_url

FROM_HOME: dict[str, Callable[[Home], str]] = {
    "DATABASE_URL": postgres_url,
    "REDIS_URL": redis_url,
    "ETLVARS_SECRET_KEY": Home.secret_key,
    "ETLVARS_KEYS": Home.data_keys,
}


def complete_environment(home: Home | None = None) -> None:
    """A deployment that sets all four needs no home, and none is made."""
    home = home or Home()
    os.environ["ETLVARS_HOME"] = str(home.path)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "etlvars_site.settings")
    for name, default in FROM_HOME.items():
        if not os.environ.get(name):
            os.environ[name] = default(home)
