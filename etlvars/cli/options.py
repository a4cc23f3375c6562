"""What the commands that call the API share."""

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from etlvars.errors import UsageError

if TYPE_CHECKING:
    from etlvars.transport import Api

Args: TypeAlias = argparse.Namespace
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_OPTIONS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "context": (("-c", "--context"), {"help": "a context, such as DEV"}),
    "project": (("-p", "--project"), {"help": "a project's code"}),
    "at": (("--at",), {"metavar": "TIME", "help": "an earlier instant, in the context's zone unless it has an offset"}),
    "reason": (("--reason",), {"default": "", "help": "why, for the audit trail; a protected context needs one"}),
    "dry-run": (("--dry-run",), {"action": "store_true", "help": "show what would happen, and change nothing"}),
    "json": (("--json",), {"action": "store_true", "help": "print JSON"}),
}


def command(
    commands: Commands, name: str, run: Callable[[Args], int | None], help: str, options: str = ""
) -> argparse.ArgumentParser:
    """Adds a command with --json and the shared `options`, such as "context! at reason". ! means required."""
    parser = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.", allow_abbrev=False)
    parser.set_defaults(run=run)
    for option in [*options.split(), "json"]:
        flags, settings = _OPTIONS[option.removesuffix("!")]
        parser.add_argument(*flags, required=option.endswith("!"), **settings)
    if "reason" not in options.split():
        # So that a script can pass one set of options to every command.
        parser.add_argument("--reason", help=argparse.SUPPRESS)
    return parser


def operand(parser: argparse.ArgumentParser, name: str, *flags: str, **settings: Any) -> None:
    """Adds an argument that may be left out, or given as one of the options `flags` instead."""
    # With nargs="?", argparse would refuse it after an option.
    parser.add_argument(name, metavar=f"[{name}]", **settings).required = False
    settings["help"] = f"the {name}, as an option"
    parser.add_argument(*flags, dest=f"named_{name}", metavar=name.upper(), **settings)


def operand_of(args: Args, name: str, *, required: bool = True) -> Any:
    given = [each for each in (getattr(args, name), getattr(args, f"named_{name}")) if each is not None]
    if len(given) > 1 or (required and not given):
        raise UsageError(f"Give the {name} {'only once' if given else 'after the variable'}.")
    return given[0] if given else None


def connect(timeout: float = 300) -> "Api":
    from etlvars.transport import Api

    return Api(timeout=timeout, agent="etlvars-command")


def route(*parts: object) -> str:
    from etlvars.transport import path

    return path(*parts)


def qualified(name: str, project: str | None) -> tuple[str, str]:
    """The project and the name inside it, from SALES.NAME or from NAME with -p."""
    if project:
        return project, name.removeprefix(f"{project}.")
    code, _, bare = name.partition(".")
    if not code or not bare:
        raise UsageError(f"Name the project too: PROJECT.{name}, or {name} with -p PROJECT.")
    return code, bare


def pairs(given: Iterable[str] | None, option: str) -> dict[str, str]:
    """The NAME=VALUE arguments of a repeatable option."""
    found: dict[str, str] = {}
    for each in given or ():
        name, equals, value = each.partition("=")
        if not name or not equals:
            raise UsageError(f"{option} takes NAME=VALUE, not {each!r}.")
        if found.setdefault(name, value) != value:
            raise UsageError(f"{option} gives {name} two values.")
    return found
