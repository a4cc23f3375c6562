"""Commands for the schedules of jobs and refreshes."""

from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import cell, say, show_list


def add_commands(commands: Commands) -> None:
    command(commands, "schedules", schedules, "list the schedules of jobs and refreshes", "project context")
    for name, help in (("pause", "stop a schedule from firing"), ("continue", "let a paused schedule fire again")):
        command(commands, name, pause, help, "reason").add_argument("id", type=int, help="the schedule's number")


def schedules(args: Args) -> None:
    found = connect().pages("schedules/", project=args.project, context=args.context)
    if not args.json:
        found = (each | {"runs": each["job"] or each["variable"], "with": each["parameters"]} for each in found)
    show_list(args, found, "id runs context cron timezone day_offset with paused next_at problem", "No schedules.")


def pause(args: Args) -> None:
    body = {"paused": args.command_name == "pause", "reason": args.reason}
    found = connect().send("PATCH", route("schedules", args.id), body)
    state = "is paused" if found["paused"] else f"fires next at {cell('at', found['next_at'])}"
    say(args, found, f"Schedule {found['id']} of {found['job'] or found['variable']} in {found['context']} {state}.")
