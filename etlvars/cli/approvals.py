"""Commands for the requests that wait for a second operator."""

from etlvars.cli.options import Args, Commands, command, connect, route
from etlvars.cli.output import say, show_list


def add_commands(commands: Commands) -> None:
    listing = command(commands, "approvals", approvals, "list the requests that wait for a second operator")
    listing.add_argument("--all", action="store_true", help="also those that are decided or lapsed")
    for name, help in (("approve", "carry out another operator's request"), ("reject", "reject or withdraw a request")):
        command(commands, name, decide, help, "reason").add_argument("id", type=int, help="the request's number")


def approvals(args: Args) -> None:
    found = list(connect().pages("approvals/", state=None if args.all else "pending"))
    if not args.json:
        found = [request | change for request in found for change in request["changes"]]
    show_list(args, found, "id state context object before after requested_by reason", "No request is waiting.")


def decide(args: Args) -> None:
    request = connect().send("POST", route("approvals", args.id, args.command_name), {"reason": args.reason})
    say(args, request, f"Request {request['id']} is {request['state']}.")
