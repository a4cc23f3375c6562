"""The fields of a definition, and their changes, as people read them."""

from typing import Any

from variables import charts, types
from variables.models import Revision
from variables.wording import MASK

LABELS = {"refresh_sql": "refresh query", "refresh_source": "source", "max_age": "overdue after"}


def field_changes(old: Revision, new: Revision, secret: bool) -> list[tuple[str, Any, Any]]:
    def side(revision: Revision, name: str) -> str | None:
        value = getattr(revision, name)
        if name == "default" and value is not None and (secret or revision.sealed):
            return MASK
        return written(value) if name != "default" else value

    return [(label(name), side(old, name), side(new, name)) for name in charts.changed_fields(old, new)]


def label(field: str) -> str:
    return LABELS.get(field, field.replace("_", " ")).capitalize()


def written(value: Any) -> str | None:
    """A field of a definition as people read it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (value if isinstance(value, str) else types.format_duration(value)) if value else None
