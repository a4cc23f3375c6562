from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.request import Request

from variables import exporting, lookup
from variables.api.base import A_FILE, Endpoint, Reasoned, takes
from variables.downloads import values_file
from variables.types import parse_instant


class ExportQuery(Reasoned):
    format = serializers.ChoiceField(list(exporting.FORMATS))
    at = serializers.CharField(required=False, help_text="An instant. Without an offset, in the context's zone.")
    secrets = serializers.BooleanField(default=False, help_text="Include secrets, which is audited.")


class Export(Endpoint):
    @takes(ExportQuery, responses=A_FILE)
    def get(self, request: Request, project: str, context: str) -> HttpResponse:
        """The values as a file. The header `Etlvars-Notes` is a JSON list of what was left out, and why."""
        query = self.query
        owner, place = lookup.project(self.actor, project), lookup.context(self.actor, context)
        at = parse_instant(query.pop("at"), place.zone) if "at" in query else None
        return values_file(exporting.export(self.actor, owner, place, at=at, **query))
