"""The settings read only the environment. This fills in what the operator left to the home."""

import os
import re
from collections.abc import Callable

from etlvars.errors import Error
from etlvars.servers.broker import redis_url
from etlvars.servers.folder import Home
from etlvars.servers.postgres import own_database_url

FROM_HOME: dict[str, Callable[[Home], str]] = {
    "DATABASE_URL": own_database_url,
    "REDIS_URL": redis_url,
    "ETLVARS_SECRET_KEY": Home.secret_key,
    "ETLVARS_KEYS": Home.data_keys,
}
SCHEMES = {"DATABASE_URL": ("postgresql://", "postgres://"), "REDIS_URL": ("redis://", "rediss://", "unix://")}


def complete_environment(home: Home | None = None) -> None:
    """A deployment that sets all four needs no home, and none is made."""
    home = home or Home()
    os.environ["ETLVARS_HOME"] = str(home.path)
    os.environ["DJANGO_SETTINGS_MODULE"] = "etlvars_site.settings"  # The shell's would be another project's.
    for name, default in FROM_HOME.items():
        if not os.environ.get(name):
            os.environ[name] = default(home)
    for name, starts in SCHEMES.items():
        if not os.environ[name].startswith(starts):
            raise Error(f"{name} must start with {' or '.join(starts)}. Leave it unset to use the home's own server.")
    # Otherwise a part of the password is taken for the port or the database, and shown in a traceback.
    without_options = re.sub(r"[?&](username|password|client_name|ssl_\w+)=[^&]*", "", os.environ["REDIS_URL"])
    if re.match(r"rediss?://[^/?#]*[/?#\[\]].*@", without_options):
        raise Error("REDIS_URL cannot be read. Percent-encode / ? # [ ] in its password.")
