"""Commands for drift, findings and the audit trail."""

import sys
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from etlvars.cli.options import Args, Commands, command, connect, qualified, route
from etlvars.cli.output import cell, print_json, say, show_list
from etlvars.errors import Error, UsageError

SEVERITIES = ["low", "medium", "high"]
_BRIEF = 50  # characters
_UNTIL = "a date, a time, or a length of time such as '2 weeks' (default: 30 days)"


def add_commands(commands: Commands) -> None:
    _add_drift(commands)
    _add_findings(commands)
    _add_audit(commands)


def _add_drift(commands: Commands) -> None:
    comparing = command(commands, "drift", drift, "compare a project's values in two contexts", "project! at")
    accepting = command(commands, "accept", accept, "accept a difference for a while", "project reason")
    promoting = command(
        commands, "promote", promote, "copy differing values from LEFT to RIGHT", "project! at reason dry-run"
    )
    for parser in (comparing, accepting, promoting):
        parser.add_argument("left", metavar="LEFT", help="a context, such as DEV")
        parser.add_argument("right", metavar="RIGHT", help="a context, such as PROD")
    comparing.add_argument("--left-at", metavar="TIME", help="an earlier instant for LEFT alone")
    comparing.add_argument("--right-at", metavar="TIME", help="an earlier instant for RIGHT alone")
    comparing.add_argument("--all", action="store_true", help="list the same values too, as --json always does")
    comparing.add_argument("--exit-code", action="store_true", help="exit 1 if a variable needs attention")
    accepting.add_argument("variable", help="PROJECT.NAME, or NAME with -p")
    accepting.add_argument("--until", metavar="WHEN", help=_UNTIL)
    accepting.add_argument("--undo", action="store_true", help="withdraw the acceptance")
    promoting.add_argument(
        "--only", "--variable", "--var", action="append", metavar="NAME", help="just this variable; may be repeated"
    )
    promoting.add_argument("--plan", metavar="FINGERPRINT", help="refuse unless the plan is still the one of --dry-run")


def _add_findings(commands: Commands) -> None:
    listing = command(commands, "findings", findings, "list what the rules have found", "project context")
    listing.add_argument("--rule")
    listing.add_argument("--state", choices=["open", "acknowledged", "closed", "all"], default="open")
    listing.add_argument(
        "--fail-on", type=str.lower, choices=SEVERITIES, help="exit 1 if an open finding is this severe or worse"
    )
    acknowledging = command(commands, "acknowledge", acknowledge, "set a finding aside for a while", "reason")
    acknowledging.add_argument("id", type=int)
    acknowledging.add_argument("--until", metavar="WHEN", help=_UNTIL)
    acknowledging.add_argument("--undo", action="store_true", help="make it open again")


def _add_audit(commands: Commands) -> None:
    trail = command(commands, "audit", audit, "list or export the audit trail, newest first", "project context")
    trail.add_argument("--since", metavar="TIME")
    trail.add_argument("--until", metavar="TIME", help="inclusive: a date takes in its whole day")
    trail.add_argument("--people", action="store_true", help="leave out runs, schedules, mirrors and imported history")
    trail.add_argument("--actor")
    trail.add_argument("--action", help="such as value.set, or value for all of that kind")
    trail.add_argument("--variable")
    trail.add_argument("--limit", type=int, metavar="N", help="only the newest N (default: 200 in a table, else all)")
    trail.add_argument("--format", choices=["csv", "xlsx", "json"], help="write every row to standard output as a file")


def _route(args: Args, project: str, *more: str) -> str:
    return route("projects", project, "drift", args.left, args.right, *more)


def _value(side: Mapping[str, Any] | None) -> Any:
    return '""' if side and side["value"] == "" else side and side["value"]


def drift(args: Args) -> int:
    instants = {"at": args.at, "left_at": args.left_at, "right_at": args.right_at}
    rows = list(connect().pages(_route(args, args.project), limit=10_000, **instants))
    if args.json:
        print_json(rows)
    else:
        listed = (row for row in rows if args.all or row["status"] != "same")
        flat = [row | {"left": _value(row["left"]), "right": _value(row["right"])} for row in listed]
        show_list(args, flat, "variable status left right drift", "Nothing differs.")
        counts = Counter(row["status"] for row in rows).most_common()
        print(f"\n{', '.join(f'{count:,} {status}' for status, count in counts) or 'No variables'}.")
    return int(args.exit_code and any(row["needs_attention"] for row in rows))


def _terms(args: Args, to: str) -> Any:
    if args.undo:
        return connect().send("DELETE", to, query={"reason": args.reason})
    if not args.reason.strip():
        raise UsageError("Give a --reason.")
    return connect().send("PUT", to, {"reason": args.reason, "until": args.until})


def accept(args: Args) -> None:
    project, name = qualified(args.variable, args.project)
    row = _terms(args, _route(args, project, "variables", name, "acceptance"))
    terms = row["acceptance"]
    until = f" until {cell('at', terms['until'])}, or until either value changes" if terms else ""
    say(args, row, f"{row['variable']} is now `{row['status']}`{until}.")


def promote(args: Args) -> None:
    api, to = connect(), _route(args, args.project, "promotion")
    names = [name.removeprefix(f"{args.project}.") for name in args.only or ()]
    plan = api.get(to, variables=names, left_at=args.at)
    if not args.json:
        show_list(args, plan["changes"], "variable status before after", "There is nothing to promote.")
        if plan["left_out"]:
            print("\nLeft out:")
            show_list(args, plan["left_out"], "variable status why")
    if not args.dry_run and (plan["changes"] or args.plan):
        body = {"variables": names, "left_at": args.at, "reason": args.reason}
        api.send("POST", to, body | {"fingerprint": args.plan or plan["fingerprint"]})
    if args.json:
        print_json([change | {"plan": plan["fingerprint"]} for change in plan["changes"]])
    elif plan["changes"]:
        preview = f"Nothing was changed. To apply exactly this, use --plan {plan['fingerprint']}."
        print(f"\n{preview if args.dry_run else f'Promoted to {args.right}.'}")


def findings(args: Args) -> int:
    filters = {key: getattr(args, key) for key in ("project", "context", "rule", "state")}
    found = list(connect().pages("findings/", limit=10_000, **filters))
    found.sort(key=lambda finding: (-SEVERITIES.index(finding["severity"]), finding["rule"], finding["variable"]))
    columns = "id" + " state" * (args.state == "all") + " severity rule variable context message"
    show_list(args, found, columns, "There are no such findings.")
    failing = SEVERITIES[SEVERITIES.index(args.fail_on) :] if args.fail_on else []
    return int(any(finding["state"] == "open" and finding["severity"] in failing for finding in found))


def acknowledge(args: Args) -> None:
    finding = _terms(args, route("findings", args.id, "acknowledgement"))
    until = f" until {cell('at', finding['acknowledgement']['until'])}" if finding["acknowledgement"] else ""
    say(args, finding, f"Finding {args.id} is {finding['state']}{until}.")


def audit(args: Args) -> None:
    keys = ("project", "context", "since", "until", "people", "actor", "action", "variable")
    filters = {key: getattr(args, key) for key in keys}
    if args.limit is not None and (args.limit < 1 or args.format):
        raise UsageError("--limit takes a number from 1 up, and does not go with --format, which writes every row.")
    if args.format:
        _download(args.format, filters)
        return
    limit = args.limit or (None if args.json else 200)
    rows = connect().pages("audit/", limit=min(limit or 2_000, 2_000), **filters)
    if args.json:
        print_json(islice(rows, limit))
        return
    whole = list(islice(rows, limit))
    brief = [row | {side: _brief(row[side]) for side in ("before", "after")} for row in whole]
    show_list(args, brief, "at actor action object context before after reason", "No row matches.")
    if brief != whole:
        print("\nLong texts are cut short at …, and --json has them whole.")
    if not args.limit and next(rows, None):
        print(f"\nThese are the newest {limit}. For more, use --limit, --json or --format.")


def _brief(value: Any) -> Any:
    """A value, or the fields that changed, without the bulk of a job's text or a query."""
    if isinstance(value, Mapping):
        return {name: _brief(each) for name, each in value.items()}
    return f"{str(value)[:_BRIEF]}…" if len(str(value)) > _BRIEF else value


def _download(format: str, filters: dict[str, Any]) -> None:
    from http.client import HTTPException
    from shutil import copyfileobj

    if format == "xlsx" and sys.stdout.isatty():
        raise UsageError("Send the workbook to a file: add > audit.xlsx.")
    try:
        copyfileobj(connect().open("GET", "audit/export/", query=filters | {"format": format}), sys.stdout.buffer)
    except HTTPException:
        raise Error("The server broke off, so the export is incomplete.") from None
