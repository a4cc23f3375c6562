# PYTHON_ARGCOMPLETE_OK
"""The `etlvars` command. Each module here adds its commands, and imports anything slow only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from etlvars.errors import ApiError, Error, UsageError

MODULES = [
    "serving",
    "applying",
    "values",
    "review",
    "running",
    "schedules",
    "approvals",
    "executing",
    "mirrors",
    "consumers",
    "transfer",
]

_EPILOG = """\
The server is the one that `etlvars up` started, unless ETLVARS_URL and ETLVARS_TOKEN are set.
Exit status: 0 done, 1 refused or failed, 2 wrong usage."""

_HINTS = {
    "reason": "The option is --reason.",
    "confirm": "The option is --confirm.",
    "only_missing": "The option for all days is --all.",
    "match_parameters": "The options are --match-parameters and --no-match-parameters.",
    **{name: f"The command is `etlvars {name}`." for name in ("release", "regenerate", "rerun")},
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"etlvars {version('etlvars')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="etlvars",
        description="History, audit, drift review and reruns for ETL variables.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", dest="command_name", required=True)
    for name in MODULES:
        import_module(f"etlvars.cli.{name}").add_commands(commands)
    return top


def _hint(error: Exception) -> str:
    """The server words a refusal for pages too, so it names no option and no command."""
    details = error.details if isinstance(error, ApiError) else {}
    if option := details.get("option") or details.get("ambiguous"):
        return f" The option is --{option}."
    hint = _HINTS.get(str(details.get("offer") or details.get("field")))
    return f" {hint}" if hint else ""


def main(argv: Sequence[str] | None = None) -> int:
    top = parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(top)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A report must not fail after its change is made.
    args = top.parse_args(argv)
    try:
        status: int | None = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Error, OSError) as error:
        from etlvars.cli.output import harmless

        print(f"etlvars: {harmless(str(error), lines=True)}{_hint(error)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    return status or 0
