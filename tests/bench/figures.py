"""Measurements beside their limits, and the table that shows the worst first."""

import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

STARTED = time.monotonic()


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str  # s, /s, MB, or a word for a count
    limit: float | None = None  # the target, which for a rate is a least value
    beside: str = ""
    target: bool = True  # False where the limit only serves to rank it

    @property
    def ratio(self):
        """How much of its limit it takes. Above 1 is a miss."""
        if self.limit is None:
            return 0
        if self.unit == "/s":
            return self.limit / self.value
        return self.value / self.limit if self.limit else self.value and float("inf")

    @property
    def verdict(self):
        if self.limit is None or not self.target:
            return ""
        return "met" if self.ratio <= 1 else "MISSED"


def shown(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    number = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
    return f"{number}{'' if unit == '/s' else ' '}{unit}"


def progress(text):
    print(f"[{time.monotonic() - STARTED:4.0f} s] {text}", file=sys.stderr, flush=True)


def report(figures, saved=None):
    print(f"\n{'Ratio':>6} {'':6} {'Measured':>12} {'Limit':>10}  Work")
    for each in sorted(figures, key=lambda each: -each.ratio):
        ratio, limit = ("", "") if each.limit is None else (f"{each.ratio:.2f}", shown(each.limit, each.unit))
        beside = f"  [{each.beside}]" if each.beside else ""
        print(f"{ratio:>6} {each.verdict:6} {shown(each.value, each.unit):>12} {limit:>10}  {each.name}{beside}")
    verdicts = [each.verdict for each in figures if each.verdict]
    print(f"\n{verdicts.count('met')} of {len(verdicts)} targets met.")
    if saved:
        Path(saved).write_text(json.dumps([asdict(each) for each in figures], indent=1))
