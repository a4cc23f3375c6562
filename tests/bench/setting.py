"""What both benchmarks start from: their options and a temporary home."""

import argparse
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness.homes import Installation


def parser(description, parts, usual):
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    options.add_argument("--only", nargs="+", choices=parts, default=usual, help="the parts to run")
    options.add_argument("--scale", type=float, default=1, help="a share of the full size, such as 0.01")
    options.add_argument("--seconds", type=int, default=5, help="of each run of wrk")
    options.add_argument("--json", metavar="FILE", help="also save the figures here")
    return options


@contextmanager
def installation():
    """One that has not started yet."""
    command = [Path(sys.executable).with_name("etlvars")]
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, Installation(Path(folder, "home"), command) as made:
        yield made
