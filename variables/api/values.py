"""Routes for values and their history."""

from datetime import UTC, datetime
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import archives, history, lookup, reading, types, values
from variables.access import Actor
from variables.api.base import Endpoint, Paged, Reasoned, Serializer, Text, page_of, takes
from variables.reading import NoValue, Origin, Reading
from variables.records import Persistence

MAX_VERSION = 2**31 - 1


class ValueSerializer(Serializer):
    variable = serializers.CharField()
    context = serializers.CharField()
    value = Text(allow_null=True, help_text="The canonical string. A secret is masked.")
    type = serializers.ChoiceField(list(types.Type))
    persistence = serializers.ChoiceField(list(Persistence))
    secret = serializers.BooleanField()
    watermark = serializers.BooleanField()
    origin = serializers.ChoiceField(list(Origin))
    version = serializers.IntegerField(help_text="0 where nothing is stored.")
    at = serializers.DateTimeField(allow_null=True)
    actor = serializers.CharField(allow_null=True)
    checked_at = serializers.DateTimeField(allow_null=True)


class EntrySerializer(Serializer):
    version = serializers.IntegerField()
    value = Text(allow_null=True)
    type = serializers.ChoiceField(list(types.Type))
    at = serializers.DateTimeField()
    recorded_at = serializers.DateTimeField()
    actor = serializers.CharField()
    route = serializers.CharField()
    act = serializers.CharField()
    reason = Text()
    run = serializers.IntegerField(allow_null=True)
    origin = serializers.CharField()
    archived = serializers.BooleanField()


class AsOf(Serializer):
    at = serializers.CharField(required=False, help_text="An ISO time. Without an offset, it is in the context's zone.")


class ValuesQuery(AsOf, Paged):
    after = Text(default="")


class HistoryQuery(AsOf, Paged):
    before = serializers.IntegerField(required=False, min_value=1, max_value=MAX_VERSION)
    archived = serializers.BooleanField(default=False, help_text="Include archived entries.")


class Guarded(Reasoned):
    if_version = serializers.IntegerField(required=False, allow_null=True, min_value=0, max_value=MAX_VERSION)


class NewValue(Guarded):
    value = Text()


class Restore(Guarded):
    version = serializers.IntegerField(min_value=1, max_value=MAX_VERSION)


class Reveal(AsOf, Reasoned):
    version = serializers.IntegerField(required=False, min_value=1, max_value=MAX_VERSION)


class Archiving(Reasoned):
    if_count = serializers.IntegerField(required=False, min_value=0, help_text="The unarchived entries that you saw.")


class ArchivedSerializer(Serializer):
    variable = serializers.CharField()
    context = serializers.CharField()
    count = serializers.IntegerField()


def instant(actor: Actor, context: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    moment = types.parse_instant(text, None)
    return moment if moment.tzinfo else moment.replace(tzinfo=lookup.context(actor, context).zone).astimezone(UTC)


class Values(Endpoint):
    @takes(ValuesQuery, operation_id="values_list", responses=page_of(ValueSerializer))
    def get(self, request: Request, project: str, context: str) -> Response:
        """What each variable of a project resolves to, now or at an earlier instant."""
        query = self.query
        at = instant(self.actor, context, query.get("at"))
        found = reading.read_project(self.actor, project, context, at, after=query["after"], limit=query["limit"] + 1)
        return self.page(found, query["limit"], Reading.to_json, after=lambda last: last.name)


class _OnValue(Endpoint):
    def current(self, at: str | None = None) -> Reading:
        project, context, name = (self.kwargs[part] for part in ("project", "context", "name"))
        return reading.read(self.actor, project, context, name, instant(self.actor, context, at))

    def target(self) -> Reading:
        found = self.current()
        lookup.require_meant(self.kwargs["project"], self.kwargs["name"], found.variable)
        return found


class Value(_OnValue):
    @takes(AsOf, responses=ValueSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """One value. A name that the project lacks is looked up in GLOBAL."""
        found = self.current(self.query.get("at"))
        if found.origin == Origin.NONE:
            raise NoValue(found.variable)
        return Response(found.to_json())

    @extend_schema(request=NewValue, responses=ValueSerializer)
    def put(self, request: Request, **_: str) -> Response:
        """Stores a value. With `if_version`, the answer is 409 if the version has moved."""
        return Response(values.set_value(self.actor, self.target(), **self.body(NewValue)).to_json())


class RestoreValue(_OnValue):
    @extend_schema(request=Restore, responses=ValueSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Stores an earlier version's value as a new version."""
        return Response(values.restore(self.actor, self.target(), **self.body(Restore)).to_json())


class RewindValue(_OnValue):
    @extend_schema(request=NewValue, responses=ValueSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Moves a watermark back. It needs a reason."""
        return Response(values.rewind(self.actor, self.target(), **self.body(NewValue)).to_json())


class RevealValue(_OnValue):
    @extend_schema(request=Reveal, responses=ValueSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """The value in the clear, or that of `version`. For a secret this needs the right to write, and is audited."""
        body = self.body(Reveal)
        found = self.current(body.pop("at", None))
        clear = values.reveal(self.actor, found, **body)
        other = {"version": body["version"], "at": None, "actor": None} if "version" in body else {}
        return Response(found.to_json() | other | {"value": clear})


class History(Endpoint):
    @takes(HistoryQuery, responses=page_of(EntrySerializer))
    def get(self, request: Request, project: str, context: str, name: str) -> Response:
        """The entries, newest first, from `at` back."""
        query = self.query
        limit, until = query.pop("limit"), instant(self.actor, context, query.pop("at", None))
        variable, where = lookup.variable(self.actor, project, name), lookup.context(self.actor, context)
        found = history.history(self.actor, variable, where, until=until, limit=limit + 1, **query)
        return self.page(found, limit, lambda each: each, before=lambda last: last.version)


class ArchiveHistory(Endpoint):
    act: Any = staticmethod(archives.archive)

    @extend_schema(request=Archiving, responses=ArchivedSerializer)
    def post(self, request: Request, project: str, context: str, name: str) -> Response:
        """`archive` hides every entry from reads from now on. `unarchive` undoes the latest archive."""
        variable, where = lookup.own_variable(self.actor, project, name), lookup.context(self.actor, context)
        count = self.act(self.actor, variable, where, **self.body(Archiving))
        return Response({"variable": variable.qualified, "context": where.name, "count": count})


class UnarchiveHistory(ArchiveHistory):
    act = staticmethod(archives.undo)
