"""Commands for an estate that lives elsewhere: ODI mirrors, consumers and launchers."""

import shlex
import sys
import time
from typing import Any

from etlvars.cli.options import Args, Commands, command, connect, qualified, route
from etlvars.cli.output import harmless, say, show_list
from etlvars.errors import Error, UsageError

_TOOLS = ["odi", "kettle", "hop", "talend"]
_CHANGES = {
    "definitions": "definitions changed",
    "entries": "new entries",
    "archived": "entries archived, as ODI no longer holds them",
    "orphans": "variables with history and no definition",
    "consumers": "consumers changed",
    "sessions": "sessions new or changed",
}


def add_commands(commands: Commands) -> None:
    reading = command(commands, "mirror", mirror, "read a mirrored ODI repository now", "project")
    reading.add_argument("name", metavar="mirror", help="PROJECT.NAME, or NAME with -p")
    reading.add_argument("--detach", action="store_true", help="do not wait for the pass to end")
    command(commands, "mirrors", mirrors, "list a project's ODI mirrors", "project!")
    listing = command(commands, "consumers", consumers, "list what reads and assigns a project's variables", "project!")
    listing.add_argument("--tool", choices=[*_TOOLS, "etlvars"])
    listing.add_argument("--search", metavar="TEXT", help="part of the name")
    command(commands, "launchers", launchers, "list the commands that start other tools' jobs")
    setting = command(commands, "launcher", launcher, "set how a context starts a tool's jobs", "context! reason")
    setting.add_argument("tool", choices=_TOOLS)
    how = setting.add_mutually_exclusive_group(required=True)
    how.add_argument("--command", dest="line", help="such as '/opt/pdi/kitchen.sh -file=/srv/etl/{job} {parameters}'")
    how.add_argument("--remove", action="store_true")
    making = command(commands, "runnable", runnable, "write the job that launches an imported job", "reason")
    making.add_argument("id", type=int, help="the consumer's number, as `consumers` lists it")
    making.add_argument("--name", default="", help="of the new job")
    making.add_argument("--target", default="", help="what stands for {job} in the launcher's command")
    making.add_argument("--param", action="append", metavar="NAME", help="pass only these parameters")
    making.add_argument("--day", default="", metavar="NAME", help="the parameter that a backfill sets")
    making.add_argument("--day-format", default="", metavar="FORMAT", help="how the tool spells it, such as %%Y%%m%%d")


def mirror(args: Args) -> None:
    api = connect()
    project, name = qualified(args.name, args.project)
    found = api.send("POST", route("projects", project, "mirrors", name, "sync"), {})
    waited = 0
    while found["state"] == "queued" and not args.detach:
        time.sleep(0.1 if waited < 50 else 1)
        if (waited := waited + 1) == 75:
            print("Still waiting for a worker to finish the pass. Ctrl-C leaves it queued.", file=sys.stderr)
        found = api.get(route("projects", project, "mirrors", name))
    if found["state"] == "failed":
        raise Error(found["error"])
    say(args, found, f"{found['mirror']} is queued." if found["state"] == "queued" else _changes(found))


def _changes(found: dict[str, Any]) -> str:
    changes = found["changes"]
    lines = [f"  {changes[key]:,} {words}" for key, words in _CHANGES.items() if changes[key]]
    heading = f"{found['mirror']} is up to date{':' if lines else '. Nothing had changed.'}"
    return "\n".join([heading, *lines, *(f"Skipped {each}" for each in changes["skipped"])])


def mirrors(args: Args) -> None:
    found = connect().pages(route("projects", args.project, "mirrors"))
    show_list(args, found, "mirror source context map cron definitions state synced_at error", "No mirrors.")


def consumers(args: Args) -> None:
    found = list(connect().pages(route("projects", args.project, "consumers"), tool=args.tool, search=args.search))
    if not args.json:
        found = [each | {verb: _names(each, verb) for verb in ("reads", "assigns")} for each in found]
    show_list(args, found, "id tool kind name version context job reads assigns", "No consumers.")


def _names(consumer: dict[str, Any], verb: str) -> str:
    return " ".join(use["name"].removeprefix(f"{consumer['project']}.") for use in consumer["uses"] if use[verb])


def launchers(args: Args) -> None:
    found = list(connect().pages("launchers/"))
    if not args.json:
        found = [each | {"command": shlex.join(each["command"])} for each in found]
    show_list(args, found, "context tool allowed command", "No launchers.")


def launcher(args: Args) -> None:
    to = route("contexts", args.context, "launchers", args.tool)
    if args.remove:
        connect().send("DELETE", to, query={"reason": args.reason})
        say(args, {"context": args.context, "tool": args.tool}, f"Removed the {args.tool} launcher of {args.context}.")
        return
    try:
        words = shlex.split(args.line)
    except ValueError as error:
        raise UsageError(f"--command cannot be read: {str(error).lower()}.") from None
    saved = connect().send("PUT", to, {"command": words, "reason": args.reason})
    say(args, saved, f"{saved['context']} now starts {saved['tool']} jobs with {words[0]}.")
    if not saved["allowed"]:
        print(harmless(f"The workers' ETLVARS_COMMANDS must list {words[0]} before it can run."), file=sys.stderr)


def runnable(args: Args) -> None:
    body = {"name": args.name, "target": args.target, "parameters": args.param, "reason": args.reason}
    body |= {"day": args.day, "day_format": args.day_format}
    made = connect().send("POST", route("consumers", args.id, "runnable"), body)
    say(args, made, f"Wrote the job {made['job']}:\n\n{made['text'].rstrip()}")
