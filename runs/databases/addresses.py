"""A source's URL, taken apart. Errors never quote it, because it may hold a password."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from runs.language.tokens import DIALECTS, MSSQL, MYSQL, ORACLE, POSTGRESQL, SQLITE
from variables.errors import Invalid, nearest, quoted
from variables.wording import MASK

MAX_URL = 4_000
CONNECT_SECONDS = 10

_SCHEMES = {dialect: dialect for dialect in DIALECTS} | {
    "postgres": POSTGRESQL,
    "mariadb": MYSQL,
    "sqlserver": MSSQL,
}
# PostgreSQL's are libpq's, which checks them itself.
_OPTIONS: dict[str, Collection[str]] = {
    MYSQL: ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "connect_timeout", "charset"),
    SQLITE: (),
    ORACLE: ("service_name", "protocol"),
    MSSQL: ("tds_version", "encryption"),
}
# How drivers spell the parts of an address, with those that they looked up or took from the environment.
_PLACES = r"""(?<!\w)'[^']*'|"[^"]*"|\([\da-f]*[.:][\da-f.:]+\)|(?<=port )\d+"""


@dataclass(frozen=True)
class Address:
    dialect: str
    host: str = ""
    port: int | None = None
    database: str = ""  # SQLite's is a file
    user: str = ""
    password: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str, forbidden: Sequence[Path] = ()) -> "Address":
        found = re.match(r"([a-z]+)\d?(\+\w+)?://", url, re.IGNORECASE)
        if not found or found[1].lower() not in _SCHEMES:
            raise Invalid(f"A source's URL starts with one of {', '.join(f'{each}://' for each in _SCHEMES)}")
        if len(url) > MAX_URL or re.search(r"[\x00-\x1f]", unquote(url)):
            raise Invalid(f"A source's URL is one line of at most {MAX_URL:,} characters.")
        dialect, rest = _SCHEMES[found[1].lower()], url[found.end() :]
        if dialect == SQLITE:
            return cls(SQLITE, database=str(_sqlite_file(rest, forbidden)))
        address = cls._on_server(dialect, rest)
        for name, value in address.options.items():
            if name not in (known := _OPTIONS.get(dialect, (name,))):
                raise Invalid(f"A {dialect} URL has no option {quoted(name)}.{nearest(name, known)}")
            if not value and "password" not in name:  # or an empty `ssl_ca` would turn TLS off
                raise Invalid(f"The option {quoted(name)} is empty. Give it a value, or leave it out.")
        seconds = address.options.get("connect_timeout", "1")
        if not re.fullmatch("[0-9]{1,6}", seconds) or (dialect == MYSQL and not int(seconds)):
            raise Invalid("`connect_timeout` is a whole number of seconds, such as 10.")
        if dialect == MYSQL and address.options.get("charset", "utf8mb4").lower() != "utf8mb4":
            raise Invalid("The session is always in utf8mb4, and the server converts its text. Leave out `charset`.")
        return address

    @classmethod
    def _on_server(cls, dialect: str, rest: str) -> "Address":
        try:
            parts = urlsplit(f"//{rest}")
            if "#" in rest or "@" in parts.path or (not parts.username and re.match(r"[^/?]*:[^/]*\?.*@", rest)):
                raise ValueError
            # `hostname` is lowered, which would spoil a socket's path.
            host = re.sub(r":\d*$", "", parts.netloc.rpartition("@")[2]).strip("[]")
            options = dict(parse_qsl(parts.query.replace("+", "%2B"), keep_blank_values=True, strict_parsing=True))
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return cls(dialect, unquote(host), parts.port, unquote(parts.path[1:]), user, password, options)
        except ValueError:
            raise Invalid(
                "The URL is malformed. Write scheme://user:password@host:port/database, "
                "with any / ? # or @ in the password percent-encoded."
            ) from None

    @property
    def secrets(self) -> list[str]:
        return [self.password, *(value for name, value in self.options.items() if "password" in name)]

    def hidden_in(self, message: str) -> str:
        """A failure to connect is shown to everyone who can read the run, and only admins may see the address."""
        parts = sorted(filter(None, [*self.host.split(","), self.user, self.database]), key=len, reverse=True)
        return re.sub("|".join([_PLACES, *(rf"(?<!\w){re.escape(part)}(?!\w)" for part in parts)]), MASK, message)

    def __str__(self) -> str:
        """Where it leads, without the password."""
        if self.dialect == SQLITE:
            return f"sqlite:///{self.database}"
        host = self.host or self.options.get("host") or self.options.get("unix_socket", "")
        user, port = f"{self.user}@" if self.user else "", f":{self.port}" if self.port else ""
        return f"{self.dialect}://{user}{host}{port}/{self.database}"


def _sqlite_file(rest: str, forbidden: Sequence[Path]) -> Path:
    if not rest.startswith("//") or "?" in rest:
        raise Invalid("A SQLite URL holds an absolute path and no options, as in sqlite:////srv/etl/erp.db")
    try:
        path = Path(unquote(rest[1:])).resolve()
    except (OSError, RuntimeError):
        raise Invalid("The SQLite path cannot be followed. Do its links form a loop?") from None
    if any(path.is_relative_to(each.resolve()) for each in forbidden):
        raise Invalid("A SQLite source cannot lie among the files of etlvars itself. Keep it in another folder.")
    return path
