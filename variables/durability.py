"""What a PostgreSQL session does first, on our own database and on a source alike."""

from typing import Any

import psycopg


def make_commits_durable(db: psycopg.Connection[Any]) -> None:
    """With `off`, a crash loses commits that were acknowledged. Every other choice is at least as safe as this one."""
    # Not with set_config(), which a hardened database keeps for its admins.
    if db.execute("SHOW synchronous_commit").fetchone() == ("off",):
        db.execute("SET synchronous_commit = local")
