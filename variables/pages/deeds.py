"""The audit trail's actions in words."""

_IRREGULAR = {"set": "set", "rewind": "rewound", "cancel": "cancelled", "withdraw": "withdrew", "apply": "applied"}
_PHRASES = {
    "value.run": "stored",
    "source.address": "set address",
    "demo.run": "ran the demo",
    "user.sign-in": "signed in",
    "user.sign-in-failed": "failed to sign in",
    "user.sign-out": "signed out",
    "user.password": "changed password",
    "approval.request": "asked for approval",
    "approval.approved": "approved",
    "approval.rejected": "rejected",
    "approval.lapsed": "lapsed",
}


def deed(action: str) -> str:
    """`job.release` as "released job"."""
    kind, _, verb = action.partition(".")
    if action in _PHRASES or not verb:
        return _PHRASES.get(action, action)
    past = _IRREGULAR.get(verb) or f"{verb.removesuffix('e')}ed"
    return past if kind in ("value", "variable", "run") else f"{past} {kind}"
