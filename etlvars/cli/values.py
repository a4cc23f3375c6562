"""Commands that read and write values."""

import argparse
import sys
from typing import Any

from etlvars.cli.options import Args, Commands, command, connect, operand, operand_of, qualified, route
from etlvars.cli.output import print_exactly, print_json, say, show_list
from etlvars.errors import Error, UsageError


def add_commands(commands: Commands) -> None:
    def on_variable(name: str, run: Any, help: str, options: str) -> argparse.ArgumentParser:
        parser = command(commands, name, run, help, f"context! project {options}")
        parser.add_argument("variable", help="PROJECT.NAME, or NAME with -p")
        return parser

    reading = on_variable("get", get, "print a variable's value", "at reason")
    reading.add_argument("--reveal", action="store_true", help="print a secret in the clear, which is audited")
    command(commands, "list", list_values, "list a project's values", "project! context! at")
    setting = on_variable("set", set_value, "store a value", "reason")
    operand(setting, "value", "--value", help="put -- before one that starts with a hyphen")
    setting.add_argument("--stdin", action="store_true", help="read the value from standard input, as suits a secret")
    restoring = on_variable("restore", restore, "store an earlier version's value again", "reason")
    operand(restoring, "version", "--version", "--to", "--to-version", type=int, help="as `history` lists it")
    rewinding = on_variable("rewind", rewind, "move a watermark back", "reason")
    operand(rewinding, "value", "--value", "--to", help="the lower mark")
    for parser in (setting, restoring, rewinding):
        parser.add_argument("--if-version", type=int, metavar="N", help="refuse if the current version is another")
    past = on_variable("history", history, "list a variable's entries, newest first", "")
    past.add_argument("--archived", action="store_true", help="include archived entries")
    past.add_argument("--limit", type=int, metavar="N", help="only the newest N")
    archiving = on_variable("archive", archive, "hide a variable's history from now on", "reason")
    archiving.add_argument("--undo", action="store_true", help="undo the latest archive")


def _route(args: Args, *more: str) -> str:
    # With -p the server reads the name, since a variable may be called SALES.X.
    project, name = (args.project, args.variable) if args.project else qualified(args.variable, None)
    return route("projects", project, "contexts", args.context, "values", name, *more)


def get(args: Args) -> None:
    api = connect()
    if args.reveal:
        answer = api.send("POST", _route(args, "reveal"), {"at": args.at, "reason": args.reason})
    else:
        answer = api.get(_route(args), at=args.at)
    if args.json:
        print_json(answer)
    elif answer["secret"] and not args.reveal:
        # A script would take the mask for the value.
        raise Error(f"{answer['variable']} is secret. Add --reveal to print it, which is audited.")
    else:
        print_exactly(answer["value"])
        if answer["origin"] == "last-value":
            print("A last-value variable gives its newest value. `etlvars audit` has the others.", file=sys.stderr)


def list_values(args: Args) -> None:
    found = connect().pages(
        route("projects", args.project, "contexts", args.context, "values"), at=args.at, limit=10_000
    )
    show_list(args, found, "variable value type origin version at actor", f"{args.project} has no variables.")


def _write(args: Args, method: str, to: str, body: dict[str, Any]) -> None:
    answer = connect().send(method, to, body | {"reason": args.reason, "if_version": args.if_version})
    value = answer["value"] or '""'
    say(args, answer, f"{answer['variable']} is {value} in {answer['context']} (version {answer['version']}).")


def set_value(args: Args) -> None:
    value = operand_of(args, "value", required=False)
    if args.stdin == (value is not None):
        raise UsageError("Give either a value or --stdin.")
    _write(args, "PUT", _route(args), {"value": _piped() if args.stdin else value})


def _piped() -> str:
    try:
        return sys.stdin.read().removesuffix("\n")
    except UnicodeDecodeError as error:
        raise Error(f"Standard input is not {error.encoding} text.") from None


def restore(args: Args) -> None:
    _write(args, "POST", _route(args, "restore"), {"version": operand_of(args, "version")})


def rewind(args: Args) -> None:
    _write(args, "POST", _route(args, "rewind"), {"value": operand_of(args, "value")})


def history(args: Args) -> None:
    api, to = connect(), _route(args, "history")
    if args.limit is None:
        found = api.pages(to, archived=args.archived, limit=10_000)
    else:
        found = api.get(to, archived=args.archived, limit=args.limit)["results"]
    columns = "version value at actor route run" + " archived" * args.archived + " reason"
    hint = "" if args.archived else " --archived includes any entries that were archived."
    show_list(args, found, columns, f"{args.variable} has no history in {args.context}.{hint}")


def archive(args: Args) -> None:
    answer = connect().send("POST", _route(args, "unarchive" if args.undo else "archive"), {"reason": args.reason})
    count = f"{answer['count']:,} {'entry' if answer['count'] == 1 else 'entries'}"
    say(
        args,
        answer,
        f"{'Brought back' if args.undo else 'Archived'} {count} of {answer['variable']} in {args.context}.",
    )
