"""The actions that the audit trail records, so that a mistyped filter does not pass for "it never happened"."""

from variables.errors import Invalid, nearest, quoted
from variables.models import Act

# What a filter can ask for: its title in the Audit page's menu, if it is offered there, and the verbs beneath it.
_ACTIONS = {
    "value": ("Values, all", " ".join(Act)),
    "value.set": ("Values set", ""),
    "value.restore": ("Values restored", ""),
    "value.rewind": ("Watermarks rewound", ""),
    "value.promote": ("Values promoted", ""),
    "value.run": ("Values from runs", ""),
    "value.import": ("Values imported", ""),
    "variable": ("Definitions", "create change rename delete"),
    "history": ("Archives", "archive unarchive"),
    "drift": ("Drift review", "accept withdraw promote"),
    "finding": ("Acknowledgements", "acknowledge reopen"),
    "approval": ("Approvals", "request approved rejected lapsed"),
    "job": ("Jobs and releases", "save delete regenerate release"),
    "query": ("Queries tried and released", "preview release"),
    "run": ("Runs", "launch cancel resume decide"),
    "schedule": ("Schedules", "create delete pause continue"),
    "source": ("Sources", "create delete address connect disconnect"),
    "import": ("Imports", "apply"),
    "mirror": ("Mirrors", "save remove sync"),
    "launcher": ("Launchers", "save remove"),
    "consumer": ("Consumers", "remove"),
    "channel": ("Alert channels", "create change delete"),
    "context": ("Contexts", "create change delete"),
    "project": ("Projects", "create change delete"),
    "secret": ("Secrets revealed", "reveal export"),
    "user": ("Users and sign-ins", "create change delete password sign-in sign-in-failed sign-out"),
    "role": ("Roles", "change"),
    "token": ("Tokens", "create revoke"),
    "refused": ("Refused attempts", ""),
    "demo": ("", "define run"),
    "backup": ("", "restore"),
    "keys": ("", "rotate"),
}
MENU = {name: title for name, (title, _) in _ACTIONS.items() if title}
KNOWN = {*_ACTIONS, *(f"{kind}.{verb}" for kind, (_, verbs) in _ACTIONS.items() for verb in verbs.split())}


def require_known(action: str) -> None:
    if action not in KNOWN:
        kinds = sorted(name for name in KNOWN if "." not in name)
        hint = nearest(action, KNOWN) or f" The kinds are {', '.join(kinds)}."
        raise Invalid(f"There is no action {quoted(action)}.{hint}", field="action")
