"""Commands for ODI mirrors."""

import sys
import time
from typing import Any

from etlvars.cli.following import patiently
from etlvars.cli.options import Args, Commands, command, connect, qualified, route
from etlvars.cli.output import say, show_list
from etlvars.errors import Error

_CHANGES = {
    "definitions": "definitions changed",
    "entries": "new entries",
    "archived": "entries archived, being gone from ODI",
    "orphans": "variables with history and no definition",
    "consumers": "consumers changed",
    "sessions": "sessions new or changed",
}


def add_commands(commands: Commands) -> None:
    reading = command(commands, "mirror", mirror, "read a mirrored ODI repository now", "project")
    reading.add_argument("name", metavar="mirror", help="PROJECT.NAME, or NAME with -p")
    reading.add_argument("--detach", action="store_true", help="do not wait for the pass to end")
    command(commands, "mirrors", mirrors, "list a project's ODI mirrors", "project!")


def mirror(args: Args) -> None:
    api = connect()
    project, name = qualified(args.name, args.project)
    found = api.send("POST", route("projects", project, "mirrors", name, "sync"), {})
    waited = 0
    while found["state"] == "queued" and not args.detach:
        time.sleep(0.1 if waited < 50 else 1)
        if (waited := waited + 1) == 75:
            print("Still waiting for a worker to finish the pass. Ctrl-C leaves it queued.", file=sys.stderr)
        found = patiently(api.get, route("projects", project, "mirrors", name))
    if found["state"] == "failed":
        raise Error(found["error"])
    say(args, found, f"{found['mirror']} is queued." if found["state"] == "queued" else _changes(found))


def _changes(found: dict[str, Any]) -> str:
    changes = found["changes"]
    lines = [f"  {words}: {changes[key]:,}" for key, words in _CHANGES.items() if changes[key]]
    heading = f"{found['mirror']} is up to date{':' if lines else '. Nothing had changed.'}"
    return "\n".join([heading, *lines, *(f"Skipped {each}" for each in changes["skipped"])])


def mirrors(args: Args) -> None:
    found = connect().get(route("projects", args.project, "mirrors"))["results"]
    show_list(args, found, "mirror source context map cron definitions state synced_at error", "No mirrors.")
