"""`etlvars rotate-key`: sealing every secret again under a new key."""

import os

from django.conf import settings
from django.db import connection

from etlvars.errors import Error
from etlvars.servers.folder import Home, new_data_key
from etlvars_site.serving.startup import require_usable_database, upkeep


def rotate_key() -> str:
    keys_given = bool(os.environ.get("ETLVARS_KEYS"))
    with upkeep():
        require_usable_database()
        return _reseal_with_given_key() if keys_given else _replace_home_key(Home())


def _reseal_with_given_key() -> str:
    from variables import keys

    if len(settings.ETLVARS_KEYS) < 2:
        raise Error("First put a key from `etlvars new-key` at the front of ETLVARS_KEYS, in every part.")
    return f"Sealed {keys.reseal_all():,} secrets with the first key in ETLVARS_KEYS. The others can go."


def _replace_home_key(home: Home) -> str:
    from variables import keys

    if _others_connected():
        raise Error("Stop etlvars first: its running parts would go on using the old key.")
    new, old = new_data_key(), settings.ETLVARS_KEYS
    # Both are on disk before anything is sealed, so a crash at any point loses nothing.
    home.save_key("data-keys", ",".join([new, *old]))
    settings.ETLVARS_KEYS = (new, *old)
    count = keys.reseal_all()
    home.save_key("retired-data-keys", ",".join(filter(None, [*old, home.saved_key("retired-data-keys")])))
    home.save_key("data-keys", new)
    return f"Sealed {count:,} secrets with a new key. Make a new backup."


def _others_connected() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        return cursor.fetchone() is not None
