"""Counts, lists of names, long texts and secrets, as messages word them, and the reasons that etlvars gives."""

from collections.abc import Sequence
from enum import StrEnum

MASK = "••••••"


class Why(StrEnum):
    """The reasons that etlvars gives by itself. They are never masked: a gap in known words would tell the secret."""

    APPLIED = "Applied a project file"
    IMPORTED = "Imported from {}"
    IMPORTED_MANY = "Imported from {} files"
    MIRRORED = "Mirrored from the source {}"
    DELETED_IN_ODI = "Deleted in ODI"
    STILL_IN_ODI = "ODI holds these rows"
    MOVED = "Stored again at its right time, after the clocks went back"
    READ_BY_RUN = "Read by run {}"
    DELETED = "The variable was deleted."
    LEFT_OVER = "These were left over from before the variable was non-persistent."
    CONSTANT = "The variable became a constant."
    RETYPED = "These values are not of the new type, {}."

    def naming(self, name: object) -> str:
        """Quotes tell a name with spaces from a person's sentence that begins alike."""
        return self.format(f'"{name}"' if " " in str(name) else name)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[str], limit: int = 3) -> str:
    """`A`, `A and B`, or `A, B, C and 4 more`."""
    parts = [*names[:limit], f"{len(names) - limit:,} more"] if len(names) > limit else list(names)
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def abridged(names: Sequence[str], limit: int) -> str:
    """As `listed`, with only commas where every name fits."""
    return listed(names, limit) if len(names) > limit else ", ".join(names)


def shortened(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[:length] + "…"
