"""Django's sessions in the database, for keys that the database can be asked about."""

from django.contrib.sessions.backends import db


class SessionStore(db.SessionStore):
    def __init__(self, session_key: str | None = None) -> None:
        # A quoted cookie can spell a NUL as an escape. Django's own keys are letters and digits.
        super().__init__(session_key if session_key and session_key.isalnum() else None)
