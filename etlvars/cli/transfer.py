"""The commands `import` and `export`."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from etlvars.cli.following import patiently
from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import harmless, print_json, say, table
from etlvars.errors import ApiError, Error, UsageError

if TYPE_CHECKING:
    from etlvars.transport import Api

Json = dict[str, Any]
FORMATS = ["kettle", "hop", "talend", "talend-implicit", "env", "json", "csv", "xlsx", "yaml"]
_SENT = "project context map timezone protect prefer dates decimal format encoding reason dry_run"
_ACTIONS = ["create", "change", "unchanged", "skip", "conflict"]
_LISTED = 60


def add_commands(commands: Commands) -> None:
    help = "import variables, history and jobs from files, folders and zips"
    add = command(commands, "import", import_paths, help, "project context dry-run reason").add_argument
    add("paths", nargs="+", metavar="PATH")
    add("--map", action="append", metavar="FROM=TO", help="rename a context of the files; FROM= skips it")
    add("--timezone", metavar="ZONE", help="the zone of new contexts, and of times that have none")
    add("--protect", action="append", metavar="CONTEXT", help="make this new context protected")
    add("--prefer", metavar="FILE", help="part of the path of the file that wins where files disagree")
    add("--dates", choices=["day-first", "month-first", "year-first"], help="how to read 03/04/24")
    add("--decimal", choices=["point", "comma"], help="the decimal mark, which decides how to read 1,234")
    add("--encoding", type=str.lower, help="of text files that are not Unicode, such as windows-1252")
    named = [name for name in FORMATS if name not in ("hop", "xlsx", "yaml")]
    add("--format", choices=named, help="the format of every file, where detection goes wrong")

    help = "write a context's values as a file that a tool reads"
    add = command(commands, "export", export, help, "project! context at reason").add_argument
    add("--format", required=True, choices=FORMATS)
    add("--secrets", action="store_true", help="include secrets in the clear, which is audited")
    add("-o", "--output", metavar="FILE", help="write here instead of to standard output")


def import_paths(args: Args) -> None:
    from etlvars.cli.bundles import upload

    api = connect()
    try:
        state = upload(api, args.paths, {name: getattr(args, name) for name in _SENT.split()})
    except ApiError as error:
        _discard(api, error.details.get("import"))
        raise
    try:
        state = _awaited(api, state)
    except KeyboardInterrupt:
        print(f"Import {state['id']} goes on. The Import page shows how it ends.", file=sys.stderr)
        raise
    if state["state"] != "applied":
        _discard(api, state["id"])
    if failure := state["error"]:
        raise ApiError(failure["error"], code=failure["code"], details=failure["details"])
    if args.json:
        print_json({"dry_run": args.dry_run, **state["plan"]})
    else:
        print("\n\n".join(filter(None, _paragraphs(state["plan"], args.dry_run))))


def _discard(api: "Api", id: int | None) -> None:
    # The server removes the files by itself within an hour.
    with suppress(Error):
        if id:
            api.send("DELETE", route("imports", id))


def _updates(api: "Api", state: Json) -> Iterator[Json]:
    while state["state"] in ("planning", "applying"):
        time.sleep(0.2)
        yield (state := patiently(api.get, route("imports", state["id"])))


def _awaited(api: "Api", state: Json) -> Json:
    if state["state"] not in ("planning", "applying"):
        return state
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("Waiting for a worker", total=None)
        for state in _updates(api, state):  # noqa: B020
            label = f"{state['phase'].capitalize()} rows: {state['done']:,}" if state["phase"] else None
            progress.update(bar, description=label, completed=state["done"], total=state["total"] or None)
    return state


def _paragraphs(plan: Json, dry_run: bool) -> Iterator[str]:
    yield "Read " + ", ".join(f"{title} ({count:,})" for title, count in plan["formats"].items()) + "."
    made = [item for item in plan["items"] if item["action"] != "skip"]
    skipped = [item for item in plan["items"] if item["action"] == "skip"]
    shown = made if dry_run else made[:_LISTED]
    keys = ["action", "kind", "name", "context", "detail"]
    if shown:
        yield table([key.upper() for key in keys], [[harmless(item[key]) for key in keys] for item in shown])
    if more := plan["unlisted"] + len(made) - len(shown):
        yield f"{more:,} more lines are not listed."
    lines = [f"Skipped {item['name']} ({item['place']}): {item['detail']}" for item in skipped]
    lines += [f"Note: {note['place']}{': ' * bool(note['place'])}{note['message']}" for note in plan["notes"]]
    yield "\n".join(map(harmless, lines))
    yield from map(_conflict, plan["conflicts"])
    if counts := plan["counts"]:
        rows = [[kind, *(f"{row.get(action, 0):,}" for action in _ACTIONS)] for kind, row in counts.items()]
        yield table(["", *(action.upper() for action in _ACTIONS)], rows)
    if not plan["changes_anything"]:
        yield "Nothing would change." if dry_run else "Nothing changed."
    else:
        yield "This was a dry run, so nothing changed." if dry_run else "Imported."


def _conflict(conflict: Json) -> str:
    where = f" in {conflict['context']}" if conflict["context"] else ""
    lines = [f"Conflict: the {conflict['field']} of {conflict['variable']}{where}. {conflict['outcome']}"]
    for each in conflict["alternatives"]:
        value = "none" if each["value"] is None else each["value"]
        lines.append(f"  {'taken' if each['taken'] else '     '}  {value}  ({each['place']})")
    return "\n".join(map(harmless, lines))


def export(args: Args) -> None:
    if args.format == "xlsx" and not args.output and sys.stdout.isatty():
        raise UsageError("A workbook is not text. Name a file with -o.")
    if args.format == "yaml" and (args.at or args.secrets):
        raise UsageError("The project file holds no values, so it takes no --at and no --secrets.")
    query = {"format": args.format, "at": args.at, "secrets": args.secrets, "reason": args.reason}
    api = connect()
    if args.context:
        response = api.open("GET", route("projects", args.project, "contexts", args.context, "export"), query=query)
    elif args.format == "yaml":
        response = api.open("GET", route("projects", args.project, "project-file"))
    else:
        raise UsageError("Name a context with -c.")
    content, notes = api.content(response), json.loads(response.getheader("Etlvars-Notes", "[]"))
    if args.output:
        _save(args.output, content, private=args.secrets)
        say(args, {"file": args.output, "notes": notes}, f"Wrote {args.output}.")
    else:
        sys.stdout.buffer.write(content)
    for note in notes:
        print(harmless(note), file=sys.stderr)


def _save(path: str, content: bytes, *, private: bool) -> None:
    mode = 0o600 if private else 0o666
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        if private and os.path.isfile(path):
            os.chmod(path, mode)  # It may have existed with another.
        file.write(content)
