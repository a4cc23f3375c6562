"""Files that disagree. Something that the user can see decides, or nothing is taken. Either way it is shown."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from variables.formats.records import Place
from variables.importing.plans import Disagreement
from variables.wording import MASK, shortened

MAX_ALTERNATIVES = 10


class Claim(NamedTuple):
    value: Any
    place: Place
    changed_at: datetime | None = None


class Verdict(NamedTuple):
    claims: Sequence[Claim]
    taken: Claim | None
    outcome: str = ""  # empty where the claims agree

    def shown(self, variable: str, field: str, context: str = "", *, secret: bool) -> Disagreement:
        distinct = {claim.value: claim for claim in [*self.claims, *filter(None, [self.taken])]}
        alternatives = [
            {
                "value": None if claim.value is None else MASK if secret else shortened(str(claim.value), 400),
                "place": str(claim.place),
                "taken": claim is self.taken,
            }
            for claim in list(distinct.values())[:MAX_ALTERNATIVES]
        ]
        return Disagreement(variable, field, context, alternatives, self.outcome)


def _agree(claims: Sequence[Claim]) -> bool:
    return len({claim.value for claim in claims}) == 1


def settle(claims: Sequence[Claim], prefer: str) -> Verdict:
    if len(claims) == 1 or _agree(claims):
        return Verdict(claims, claims[0])
    preferred = [claim for claim in claims if prefer and prefer in claim.place.file]
    if _agree(preferred):
        return Verdict(claims, preferred[0], "The file that you prefer is taken.")
    times = [claim.changed_at.replace(tzinfo=None) for claim in claims if claim.changed_at]
    if len(times) == len(claims):
        last = max(times)
        latest = [claim for claim, time in zip(claims, times, strict=True) if time == last]
        if _agree(latest):
            return Verdict(claims, latest[0], f"The one changed last, on {last:%Y-%m-%d %H:%M}, is taken.")
    if len({claim.place.file for claim in claims}) == 1:
        return Verdict(claims, None, "None is taken. Keep one of them in the file.")
    return Verdict(claims, None, "None is taken. Prefer one file, or import them apart.")
