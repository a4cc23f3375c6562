"""Preparing the database, and a way for its first admin to get in."""

import os
import secrets
import sys

from django.core.management import call_command
from django.db import connection

from etlvars.servers.folder import Home
from etlvars_site.serving.startup import refuse_unfinished_restore, require_usable_database, upkeep


def install() -> str | None:
    """Gives the first admin's password, if it has just been generated."""
    with upkeep():
        return _prepare()


def reset_password(username: str) -> str:
    with upkeep():
        require_usable_database()
        from variables import accounts
        from variables.access import Actor

        actor, password = Actor.system(), secrets.token_urlsafe(12)
        accounts.change_user(actor, accounts.get(actor, username), password=password, reason="reset-password")
    return password


def _prepare() -> str | None:
    from variables import accounts, keys

    with connection.cursor() as cursor:
        # Several containers may migrate at once. The lock ends with the connection.
        cursor.execute("SELECT pg_advisory_lock(hashtext('etlvars migrate'))")
    refuse_unfinished_restore()
    call_command("migrate", verbosity=0, interactive=False)
    keys.check()
    chosen = os.environ.get("ETLVARS_ADMIN_PASSWORD")
    password = accounts.ensure_first_admin(chosen)
    return None if chosen else password


def prepare_home(home: Home) -> str:
    """Also leaves the command's token in the home, and says how to sign in."""
    from variables import accounts

    if password := _prepare():
        home.save_key("admin-password", password)
    home.save_key("admin-token", accounts.local_token(home.saved_key("admin-token")))
    return _how_to_sign_in(home)


def _how_to_sign_in(home: Home) -> str:
    from django.contrib.auth.models import User

    generated, chosen = home.saved_key("admin-password"), os.environ.get("ETLVARS_ADMIN_PASSWORD")
    for admin in User.objects.filter(username="admin", is_active=True):
        if generated and admin.check_password(generated):
            # What does not go to a terminal goes to a log, which more people can read.
            shown = generated if sys.stdout.isatty() else f"in {home.path / 'keys' / 'admin-password'}"
            return f"Sign in as admin with the password {shown}"
        if chosen and admin.check_password(chosen):
            return "Sign in as admin with the password in ETLVARS_ADMIN_PASSWORD."
    return "Sign in with your password. `etlvars reset-password USER` makes a new one."
