"""Counts, lists of names, long texts and secrets, as messages word them."""

from collections.abc import Sequence

MASK = "••••••"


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
