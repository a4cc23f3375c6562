"""What a run is given at its launch."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from runs import sealing
from variables.reading import Origin, Reading

PARAMETER, ORIGINAL, OVERRIDE = "parameter", "original", "override"
# A rerun that starts with today's values, and the origin of such a value.
CURRENT = "current"


class Stores(StrEnum):
    ALL = "all"
    WATERMARKS = "watermarks"
    NOTHING = "nothing"


@dataclass(frozen=True, slots=True)
class Inputs:
    """Canonical values, each under its variable's key."""

    parameters: dict[str, str] = field(default_factory=dict)
    # A rerun's starting values, and what its refreshes outside loops are to give.
    repeated: dict[str, str | None] = field(default_factory=dict)
    overrides: dict[str, str] = field(default_factory=dict)
    refreshed: dict[str, list[str | None]] = field(default_factory=dict)
    # The parameter that a backfill holds still, whatever the job assigns to it.
    pinned: str | None = None
    stores: str = Stores.ALL

    def starting(self, key: str, today: Reading, default: str | None) -> tuple[str | None, str]:
        """The value that a variable starts with, and its origin. `default` is the scenario's, which keeps no secret."""
        for texts, origin in (self.overrides, OVERRIDE), (self.parameters, PARAMETER), (self.repeated, ORIGINAL):
            if key in texts:
                return texts[key], origin
        if today.origin == Origin.STORED:
            return today.clear, Origin.STORED
        return today.clear if today.secret else default, Origin.DEFAULT

    def sealed(self) -> str:
        return sealing.seal(self)

    @classmethod
    def opened(cls, sealed: str) -> Self:
        return cls(**sealing.unseal(sealed))


@dataclass(frozen=True, slots=True)
class Planned:
    """One line of a rerun's preview, masked if secret. `used` is what it would start with, or its refresh give."""

    name: str
    then: str | None
    today: str | None
    used: str | None
    origin: str
    secret: bool
    overridable: bool
    type: str = ""
