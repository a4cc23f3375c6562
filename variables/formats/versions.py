"""Which of several versions of a job is the newest."""

import re
from collections.abc import Iterable


def newest_versions(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For (name, version) pairs, each name's greatest version, where `0.10` follows `0.9`."""
    return dict(sorted(pairs, key=lambda pair: re.sub(r"\d+", lambda digits: digits[0].zfill(20), pair[1])))
