"""The actions that the audit trail records, so that a mistyped filter does not pass for "it never happened"."""

from variables.errors import Invalid, nearest, quoted
from variables.models import Act

_VERBS = {
    "approval": "request approved rejected lapsed",
    "channel": "create change delete",
    "consumer": "remove",
    "context": "create change delete",
    "demo": "define run",
    "drift": "accept withdraw promote",
    "finding": "acknowledge reopen",
    "history": "archive unarchive",
    "import": "apply",
    "job": "save delete regenerate release",
    "keys": "rotate",
    "launcher": "save remove",
    "mirror": "save remove sync",
    "project": "create change delete",
    "query": "preview release",
    "refused": "",
    "role": "change",
    "run": "launch cancel resume decide",
    "schedule": "create delete pause continue",
    "secret": "reveal export",
    "source": "create delete address connect disconnect",
    "token": "create revoke",
    "user": "create change delete password sign-in sign-in-failed sign-out",
    "value": " ".join(Act),
    "variable": "create change rename delete",
}
KNOWN = {*_VERBS, *(f"{kind}.{verb}" for kind, verbs in _VERBS.items() for verb in verbs.split())}


def require_known(action: str) -> None:
    if action not in KNOWN:
        hint = nearest(action, KNOWN) or f" The kinds are {', '.join(_VERBS)}."
        raise Invalid(f"There is no action {quoted(action)}.{hint}", field="action")
