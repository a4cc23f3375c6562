"""Commands that start, watch and steer runs."""

import argparse
import sys
from typing import Any

from etlvars.cli.following import finish, report
from etlvars.cli.options import Args, Commands, command, connect, pairs, qualified, route
from etlvars.cli.output import cell, harmless, print_json, say, show_list


def add_commands(commands: Commands) -> None:
    def named(name: str, run: Any, help: str, what: str, options: str = "") -> argparse.ArgumentParser:
        parser = command(commands, name, run, help, f"context! project reason {options}")
        parser.add_argument("name", metavar=what, help="PROJECT.NAME, or NAME with -p")
        return parser

    def on_run(name: str, run: Any, help: str, options: str = "reason") -> argparse.ArgumentParser:
        parser = command(commands, name, run, help, options)
        parser.add_argument("id", type=int, help="the run's number")
        return parser

    refreshing = named("refresh", refresh, "run a variable's query and store the result", "variable")
    running = named("run", run, "run a job", "job", "dry-run")
    filling = named("backfill", backfill, "run a daily job for each day of a range", "job", "dry-run")
    filling.add_argument("--from", dest="start", required=True, metavar="DAY")
    filling.add_argument("--to", dest="end", required=True, metavar="DAY", help="the last day, which is included")
    filling.add_argument("--var", metavar="NAME", help="the date variable, if the job has no `day`")
    filling.add_argument("--by", metavar="STEP", help="such as '1 month'")
    filling.add_argument("--parallel", type=int, metavar="N", help="days at once")
    filling.add_argument("--all", action="store_true", help="also the days that have succeeded")
    filling.add_argument(
        "--match-parameters",
        action=argparse.BooleanOptionalAction,
        help="a day is done only if it ran with these parameters",
    )
    filling.add_argument("--newest-first", action="store_true")
    filling.add_argument("--on-error", choices=["stop", "continue"])
    for parser in (running, filling):
        parser.add_argument("--param", action="append", metavar="NAME=VALUE", help="a launch parameter")
    named("release", release, "let a protected context run today's job, or a variable's query", "job")
    named("regenerate", regenerate, "update a released scenario's persistences and types", "job")
    listing = command(commands, "runs", list_runs, "list the latest runs", "project context")
    listing.add_argument("--state", choices=["queued", "running", "succeeded", "failed", "cancelled", "in-doubt"])
    listing.add_argument("--job", help="PROJECT.NAME, or NAME with -p")
    listing.add_argument("--since", metavar="TIME", help="a time, or a length of time such as '7 days'")
    listing.add_argument("--until", metavar="TIME", help="inclusive: a date takes in its whole day")
    listing.add_argument("--limit", type=int, default=20, metavar="N")
    showing = on_run("show", show, "show a run, with the values that it used", "")
    showing.add_argument("--iterations", action="store_true", help="list its iterations")
    showing.add_argument("--steps", action="store_true", help="list its steps; --json gives their SQL whole")
    on_run("wait", wait, "wait for a run to end", "")
    on_run("cancel", cancel, "cancel a run")
    resuming = on_run("resume", resume, "continue a run where it stopped")
    resuming.add_argument("--confirm", action="store_true", help="although a later run may have done its work")
    deciding = on_run("decide", decide, "say whether the step of an in-doubt run took effect")
    deciding.add_argument("--confirm", action="store_true", help="although the run comes from a restored backup")
    deciding.add_argument("decision", choices=["done", "redo"])
    again = on_run("rerun", rerun, "start a new run like an earlier one", "reason dry-run")
    which = "with the original ones, the default, it stores only watermarks"
    again.add_argument("--values", choices=["original", "current"], default="original", help=which)
    again.add_argument("--param", action="append", metavar="NAME=VALUE", help="override one value")
    for parser in (refreshing, running, filling, resuming, deciding, again):
        parser.add_argument("--detach", action="store_true", help="do not wait for the run to end")


def _name(args: Args) -> str:
    return ".".join(qualified(args.name, args.project))


def _start(args: Args, to: str, body: dict[str, Any], *, once: bool = True) -> int:
    api = connect()
    waiting = {"wait": None if args.detach else 1}
    started = api.send("POST", to, body | {"reason": args.reason}, query=waiting, once=once)
    if args.detach:
        report(args, started)
        return 0
    return finish(args, api, started)


def refresh(args: Args) -> int:
    return _start(args, "runs/", {"variable": _name(args), "context": args.context})


def run(args: Args) -> int:
    body = {"job": _name(args), "context": args.context, "parameters": pairs(args.param, "--param")}
    if not args.dry_run:
        return _start(args, "runs/", body)
    plan = connect().send("POST", "runs/preview/", body)
    if args.json:
        print_json(plan)
    else:
        show_list(args, plan["values"], "name value origin lacking", "It uses no values.")
    return 0


def backfill(args: Args) -> int:
    body = {"job": _name(args), "context": args.context, "from": args.start, "to": args.end, "by": args.by}
    body |= {"variable": args.var, "parallel": args.parallel, "on_error": args.on_error}
    body |= {
        "only_missing": not args.all,
        "match_parameters": args.match_parameters,
        "newest_first": args.newest_first,
        "parameters": pairs(args.param, "--param"),
    }
    if not args.dry_run:
        return _start(args, "backfills/", body)
    plan = connect().send("POST", "backfills/preview/", body)
    summary = f"{len(plan['days']):,} to run, and {len(plan['skipped']):,} done already."
    say(args, plan, "\n".join([*plan["days"], summary]))
    return 0


def release(args: Args) -> None:
    done = connect().send("POST", "releases/", {"name": _name(args), "context": args.context, "reason": args.reason})
    what = f"scenario {done['scenario']}" if done["kind"] == "job" else "the query"
    say(args, done, f"Released {what} of {done['name']} to {done['context']}.")
    for warning in done["warnings"]:
        print(harmless(warning), file=sys.stderr)


def regenerate(args: Args) -> None:
    project, name = qualified(_name(args), None)
    to = route("projects", project, "jobs", name, "regenerate")
    done = connect().send("POST", to, {"context": args.context, "reason": args.reason})
    say(args, done, f"{done['context']} now runs scenario {done['scenario']} of {done['job']}.")


def list_runs(args: Args) -> None:
    job = None if args.job is None else ".".join(qualified(args.job, args.project))
    filters = {name: getattr(args, name) for name in ("project", "context", "state", "since", "until", "limit")}
    found = connect().get("runs/", job=job, **filters)
    show_list(args, found["results"], "id name context state created_at actor error", "No runs.")


def show(args: Args) -> None:
    api = connect()
    found = api.get(route("runs", args.id))
    parts = {"values": ("values", "variable value origin assigned fate today")}
    if args.steps:
        parts["steps"] = ("steps", "number step state finished_at text message")
    if args.iterations:
        own_run = "run" if found["kind"] == "backfill" else ""
        parts["iteration_list"] = ("iterations", f"number values {own_run} state finished_at error")
    lists = {key: list(api.pages(route("runs", args.id, part))) for key, (part, _) in parts.items()}
    if args.json:
        print_json(found | lists)
        return
    report(args, found)
    print(_launched(found))
    lists["values"] = [line for each in lists["values"] for line in _readings(each)]
    lists["steps"] = [
        each | {"step": _ends(each["label"], 40), "text": _ends(each["text"], 60)} for each in lists.get("steps", ())
    ]
    for key, items in lists.items():
        if items:
            print()
            show_list(args, items, parts[key][1])


def _launched(run: dict[str, Any]) -> str:
    who = f" by {run['actor']}" if run["actor"] else ""
    scenario = f", with scenario {run['scenario']}" if run["scenario"] else ""
    why = f" Reason: {run['reason']}" if run["reason"] else ""
    return harmless(f"Launched{who} at {cell('at', run['created_at'])}{scenario}.{why}")


def _readings(used: dict[str, Any]) -> list[dict[str, Any]]:
    """A line for the start, and one for each resume that read another value."""
    return [used, *(used | {"value": each["value"], "origin": "after a resume"} for each in used["resumed"])]


def _ends(text: str, width: int) -> str:
    """The text on one line. On a terminal a long one loses its middle, since a query's values tend to end it."""
    line = " ".join(text.split())
    fits = len(line) <= width or not sys.stdout.isatty()
    return line if fits else f"{line[: width // 2 - 1]}…{line[-(width // 2) :]}"


def wait(args: Args) -> int:
    api = connect()
    return finish(args, api, api.get(route("runs", args.id), wait=1))


def cancel(args: Args) -> None:
    report(args, connect().send("POST", route("runs", args.id, "cancel"), {"reason": args.reason}, query={"wait": 10}))


def resume(args: Args) -> int:
    return _start(args, route("runs", args.id, "resume"), {"confirm": args.confirm}, once=False)


def decide(args: Args) -> int:
    body = {"decision": args.decision, "confirm": args.confirm}
    return _start(args, route("runs", args.id, "decide"), body, once=False)


def rerun(args: Args) -> int:
    body = {"values": args.values, "overrides": pairs(args.param, "--param")}
    if not args.dry_run:
        return _start(args, route("runs", args.id, "rerun"), body)
    plan = connect().send("POST", route("runs", args.id, "rerun", "preview"), body)
    if args.json:
        print_json(plan)
    else:
        show_list(args, plan["values"], "name then today used origin", "It uses no values.")
        if plan["diff"]:
            print(harmless(plan["diff"], lines=True))
    return 0
