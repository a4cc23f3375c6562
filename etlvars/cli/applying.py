"""The command `apply`."""

import sys

from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import harmless, print_json, table
from etlvars.errors import Error

_LISTED = 50


def add_commands(commands: Commands) -> None:
    parser = command(commands, "apply", apply, "create or update what a project file names", "dry-run reason")
    parser.add_argument("file", help="the YAML file, or - for standard input")


def apply(args: Args) -> None:
    body = {"text": _read(args.file), "dry_run": args.dry_run, "reason": args.reason}
    answer = connect().send("POST", route("apply"), body)
    if args.json:
        print_json(answer)
        return
    changes = answer["changes"]
    rows = [
        [each["action"], each["kind"], harmless(each["name"]), ", ".join(each["differences"])]
        for each in (changes if args.dry_run else changes[:_LISTED])
    ]
    if rows:
        print(table(["ACTION", "KIND", "NAME", "FIELDS"], rows))
    if len(changes) > len(rows):
        print(f"{len(changes) - len(rows):,} more are not listed.")
    for effect in answer["effects"]:
        print(harmless(effect))
    project, counts = harmless(answer["project"]), f"{len(changes):,} changed, {answer['unchanged']:,} unchanged"
    if not changes:
        print(f"{project} is as the file says. Nothing changed.")
    elif args.dry_run:
        print(f"Dry run of {project}: {counts}. Nothing was saved.")
    else:
        print(f"Applied {project}: {counts}.")
    if unapproved := ", ".join(answer["unapproved"]):
        print(harmless(f"A second operator must first approve the change to {unapproved}. Applying the file asks."))
    if unreleased := ", ".join(answer["unreleased"]):
        print(harmless(f"Scheduled, but unable to run until `etlvars release`: {unreleased}."))


def _read(path: str) -> str:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text.") from None
