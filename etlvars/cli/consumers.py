"""Commands for imported jobs, and for the launchers that start them."""

import shlex
import sys
from typing import Any

from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import harmless, say, show_list
from etlvars.errors import UsageError

_TOOLS = ["odi", "kettle", "hop", "talend"]


def add_commands(commands: Commands) -> None:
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


def consumers(args: Args) -> None:
    found = list(connect().pages(route("projects", args.project, "consumers"), tool=args.tool, search=args.search))
    if not args.json:
        found = [each | {verb: _names(each, verb) for verb in ("reads", "assigns")} for each in found]
    show_list(args, found, "id tool kind name version context job reads assigns", "No consumers.")


def _names(consumer: dict[str, Any], verb: str) -> str:
    return " ".join(use["name"].removeprefix(f"{consumer['project']}.") for use in consumer["uses"] if use[verb])


def launchers(args: Args) -> None:
    found = connect().get("launchers/")["results"]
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
