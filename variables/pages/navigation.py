"""The sidebar and the tabs of Settings. Each item is a URL name."""

from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from variables.pages.links import link

SECTIONS = [
    ("", "overview", "Overview", "layout-dashboard"),
    ("Values", "variables", "Variables", "variable"),
    ("Values", "compare", "Compare", "arrows-diff"),
    ("Values", "findings", "Findings", "flag"),
    ("Work", "jobs", "Jobs", "sitemap"),
    ("Work", "runs", "Runs", "player-play"),
    ("Work", "consumers", "Consumers", "plug-connected"),
    ("Review", "audit", "Audit", "clipboard-list"),
    ("Review", "approvals", "Approvals", "user-check"),
    ("Set up", "import", "Import", "file-import"),
    ("Set up", "settings", "Settings", "settings"),
]
SETTINGS_TABS = [
    ("projects", "Projects"),
    ("contexts", "Contexts"),
    ("sources", "Sources"),
    ("mirrors", "Mirrors"),
    ("launchers", "Launchers"),
    ("users", "Users and roles"),
    ("tokens", "Tokens"),
    ("channels", "Alert channels"),
]
ADMIN_TABS = {"users", "channels"}


@cache
def _menus(admin: bool) -> dict[str, list[dict[str, str]]]:
    return {
        "sections": [
            {"group": group, "name": name, "label": label, "icon": icon, "url": link(name)}
            for group, name, label, icon in SECTIONS
        ],
        "settings_tabs": [
            {"name": name, "label": label, "url": link(name)}
            for name, label in SETTINGS_TABS
            if admin or name not in ADMIN_TABS
        ],
    }


def navigation(request: HttpRequest) -> dict[str, Any]:
    admin = hasattr(request, "user") and request.user.is_superuser
    return {"navigation": {**_menus(admin), "demo": settings.DEMO}}
