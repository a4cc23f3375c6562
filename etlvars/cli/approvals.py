"""Commands for the requests that wait for a second operator."""

from typing import Any

from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import harmless, say, show_list

_SIDES = ("before", "after")


def add_commands(commands: Commands) -> None:
    listing = command(commands, "approvals", approvals, "list the requests that wait for a second operator")
    listing.add_argument("--all", action="store_true", help="also those that are decided or lapsed")
    for name, help in (("approve", "carry out another operator's request"), ("reject", "reject or withdraw a request")):
        command(commands, name, decide, help, "reason").add_argument("id", type=int, help="the request's number")


def approvals(args: Args) -> None:
    found = list(connect().pages("approvals/", state=None if args.all else "pending"))
    diffs = []
    if not args.json:
        found = [request | change for request in found for change in request["changes"]]
        for change in found:
            if long := [side for side in _SIDES if "\n" in str(change.get(side))]:
                diffs.append(_diff(change))
                change.update(dict.fromkeys(long, "(see below)"))
    show_list(args, found, "id state kind context object before after requested_by reason", "No request is waiting.")
    for diff in diffs:
        print(f"\n{harmless(diff, lines=True)}")


def _diff(change: dict[str, Any]) -> str:
    from difflib import unified_diff

    # Not splitlines(), which would hide a change of line endings from the approver.
    before, after = ([] if change.get(side) is None else str(change[side]).split("\n") for side in _SIDES)
    lines = list(unified_diff(before, after, lineterm=""))[2:]
    return "\n".join([f"Request {change['id']}, {change['object']}:", *(lines or ["The text stays the same."])])


def decide(args: Args) -> None:
    request = connect().send("POST", route("approvals", args.id, args.command_name), {"reason": args.reason})
    say(args, request, f"Request {request['id']} is {request['state']}.")
