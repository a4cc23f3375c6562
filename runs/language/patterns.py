"""The regular expressions of `matches`, within limits on time and memory."""

import re

from variables.errors import Invalid

MATCH_SECONDS = 2
MAX_COPIES = 100_000

_ONE_CHARACTER = r"\\.|\[\^?\]?(?:\\.|[^\]])*+\]?"
# A comment, flags, or a bound on errors such as {e<=0}. A repeat after one belongs to what came before.
_ASIDE = r"\(\?#[^)]*+\)?|\(\?-?[a-zV][\w-]*+\)|\{[\d,deis]*+<[\d,deis<=]*+\}"
_PART = re.compile(r"\{0*(?P<least>[0-9]{1,10})(?:,[0-9]*)?\}|.", re.DOTALL)


def matches(pattern: str, text: str) -> bool:
    import regex  # unlike `re`, it takes a time limit and lets the worker's heartbeat run

    outline = _outline(pattern)
    if re.search(r"\(\?(R|[+-]?\d|&|P[>&])", outline):  # it could fill the memory well within the time limit
        raise Invalid("A pattern cannot call itself or its groups.")
    _require_few_copies(outline)
    try:
        return regex.fullmatch(pattern, text, timeout=MATCH_SECONDS, concurrent=True) is not None
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise Invalid(f"The pattern is not a regular expression: {error}.") from None
    except TimeoutError:
        raise Invalid(f"The pattern took more than {MATCH_SECONDS} seconds to match.") from None


def _outline(pattern: str) -> str:
    """The pattern with a dot for each escape or set, and without what the library skips."""
    verbose = r"|\s|#[^\n]*" if re.search(r"\(\?\w{0,20}x", pattern) else ""
    parts = re.compile(f"({_ONE_CHARACTER})|{_ASIDE}{verbose}", re.DOTALL)
    return parts.sub(lambda found: "." if found[1] else "", pattern)


def _require_few_copies(outline: str) -> None:
    """Compiling has no time limit, and copies what is repeated once for each time that it must occur."""
    starts: list[int] = []  # of the open groups
    size = last = copies = 0
    for part in _PART.finditer(outline):
        if part["least"] or part[0] == "+":
            added = last * int(part["least"] or 1)
            size, copies, last = size + added, copies + added, 0
            if copies > MAX_COPIES:
                raise Invalid(f"The pattern repeats its characters more than {MAX_COPIES:,} times in all.")
            continue
        if part[0] == "(":
            starts.append(size)
        size += 1
        last = size - starts.pop() if part[0] == ")" and starts else 1
