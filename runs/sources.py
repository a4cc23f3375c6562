"""Sources: finding them, and reading and opening where they lead."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Prefetch

from etlvars.home import home_path
from runs.databases import Connection, connect
from runs.databases.addresses import Address
from runs.databases.errors import Unreachable
from runs.models.sources import Source, SourceConnection
from variables import encryption, keys, lookup
from variables.access import Actor
from variables.errors import Invalid, NotFound, Problem, nearest, quoted
from variables.models import GLOBAL_ID, Context, Project
from variables.records import GLOBAL
from variables.types import storable

_SCOPE = "source"
_OWN_SETTINGS = re.compile(r"DATABASE_URL|REDIS_URL|(ETLVARS|DJANGO|CELERY)_.*", re.IGNORECASE)
_OWN_PACKAGES = ("etlvars", "etlvars_site", "variables", "runs", "templates")


def list_sources(actor: Actor, project: Project) -> list[Source]:
    actor.require_read(project.pk)
    connections = SourceConnection.objects.filter(actor.visible()).select_related("context")
    ordered = connections.order_by("context__protected", "context__name")
    return list(project.sources.order_by("name").prefetch_related(Prefetch("connections", ordered)))


def find_source(actor: Actor, project: Project, name: str) -> Source:
    """The project's own, or else GLOBAL's. A qualified name says which."""
    actor.require_read(project.pk)
    visible = Source.objects.filter(project_id__in=[project.pk, GLOBAL_ID]).select_related("project")
    for code, bare in lookup.meanings(project.code, storable(name)):
        if found := visible.filter(project__code=code, name=bare).first():
            return found
    hint = nearest(name, visible.values_list("name", flat=True))
    raise NotFound(f"{project.code} has no source {quoted(name)}.{hint}", field="source")


def own_source(actor: Actor, project: Project, name: str) -> Source:
    """As `find_source`, for a change, which must not land on GLOBAL's by a slip."""
    source = find_source(actor, project, name)
    if source.project_id != project.pk:
        raise NotFound(f"{project.code} has no source {quoted(name)}. Did you mean {source.qualified}?")
    return source


def dialects(project_ids: Collection[int] | None = None) -> dict[str, set[str]]:
    """The dialects of each source, by its qualified name, as far as this process can know them."""
    sources = Source.objects.all() if project_ids is None else Source.objects.filter(project_id__in=project_ids)
    found: dict[str, set[str]] = defaultdict(set)
    for code, name, dialect, env in sources.values_list(
        "project__code", "name", "connections__dialect", "connections__env"
    ):
        known = found[f"{code}.{name}"]
        with suppress(Problem):
            known.update(filter(None, [Address.parse(_from_environment(env)).dialect if env else dialect]))
    return dict(found)


def source_url(project_code: str, name: str, context: Context) -> str:
    """For work whose rights have been checked."""
    found = _connection(project_code, name, context)
    if found is None:
        raise Unreachable(f"The source {name} has no connection in {context.name}. An admin can add one.")
    sealed, env = found
    return _from_environment(env) if env else encryption.unseal(sealed, _SCOPE)


def unconnected(used: Collection[tuple[str, str]], context: Context) -> list[str]:
    """A warning for each source, given as a project's code and a name, that the context cannot reach."""
    return [
        f"The source {name} has no connection in {context.name}, so runs fail there until an admin adds one."
        for code, name in used
        if _connection(code, name, context) is None
    ]


def _connection(project_code: str, name: str, context: Context) -> tuple[str, str] | None:
    """A project's source hides GLOBAL's, connected or not."""
    sources = Source.objects.filter(project__code__in=[project_code, GLOBAL], name=name)
    here = sources.order_by("-project_id").values("pk")[:1]
    return SourceConnection.objects.filter(source=here, context=context).values_list("sealed_url", "env").first()


def open_source(project_code: str, name: str, context: Context) -> Connection:
    url = source_url(project_code, name, context)
    try:
        return open_url(url)
    except Unreachable as error:
        raise Unreachable(f"Cannot connect to the source {name}: {error.message}") from None


def open_url(url: str) -> Connection:
    return connect(url, forbidden=_own_files())


def try_connection(actor: Actor, source: Source, context: Context) -> str:
    """Connects from this process, and gives the database's version."""
    actor.require_admin("test a source's connection")
    with open_source(source.project.code, source.name, context) as connection:
        return connection.version()


def connection_columns(url: str, env: str) -> dict[str, str]:
    """A URL, or the name of the variable that holds one, checked and as a `SourceConnection` keeps it."""
    if bool(url) == bool(env):
        raise Invalid("Give either a URL, or the environment variable that holds one.", field="url")
    if env:
        return {"sealed_url": "", "env": _checked_variable(env), "dialect": "", "address": f"${env}"}
    try:
        address = Address.parse(storable(url), _own_files())
    except Invalid as problem:
        raise Invalid(problem.message, field="url") from None
    return {"sealed_url": encryption.seal(url, _SCOPE), "env": "", "dialect": address.dialect, "address": str(address)}


def stored_url(connection: SourceConnection) -> str:
    """In the clear, password and all. Empty where the environment holds it."""
    return connection.sealed_url and encryption.unseal(connection.sealed_url, _SCOPE)


def reseal() -> int:
    return keys.reseal(SourceConnection.objects.all(), "sealed_url", lambda _: _SCOPE)


def _checked_variable(env: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,199}", env, re.ASCII):
        # It is not quoted, in case it is the URL itself.
        raise Invalid("An environment variable's name has only letters, digits and underscores.", field="env")
    if _OWN_SETTINGS.fullmatch(env):
        raise Invalid(f"{env} is reserved for the settings of etlvars itself. Choose another name.", field="env")
    return env


def _from_environment(env: str) -> str:
    if url := os.environ.get(_checked_variable(env), "").strip():
        return url
    raise Unreachable(f"The environment variable {env} is not set in this process of etlvars.")


def _own_files() -> list[Path]:
    return [Path(home_path()), *(settings.BASE_DIR / package for package in _OWN_PACKAGES)]
