"""Times every page, route, command, importer and exporter on a large installation, beside the floors."""

import os
import traceback
from contextlib import contextmanager
from dataclasses import replace

import django
from django.db import connection
from django.urls import reverse

from etlvars.servers.broker import redis_server
from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home
from etlvars.servers.postgres import postgres_server
from etlvars_site.serving.startup import calm_collector
from tests.bench import contest, floors, live, load, setting
from tests.bench.figures import Figure, progress, report
from tests.bench.meters import seconds
from tests.bench.ours import Ours
from tests.harness.homes import own_setting
from tests.site.loopback import serving

INSIDE = ["past", "rules", "files"]
LIVE = {"commands": live.commands, "bulk": live.bulk, "long": live.long, "load": load.load, "upkeep": live.upkeep}
USUAL = ["routes", "growth", *INSIDE, "rows", "commands", "bulk"]
# Only while the data is built. Everything is measured on a server with the default settings.
HASTY = {"fsync": "off", "wal_level": "minimal", "max_wal_senders": "0", "maintenance_work_mem": "1GB"}


def arguments():
    parser = setting.parser(__doc__, list(dict.fromkeys([*USUAL, *LIVE])), USUAL)
    parser.add_argument("--routes", default="", metavar="REGEX", help="only the requests that match")
    parser.add_argument("--contexts", type=int, default=2, help="that hold the entries")
    parser.add_argument("--projects", type=int, default=1, help="that share the variables")
    parser.add_argument("--text", type=int, default=12, help="characters in a text value")
    parser.add_argument("--depth", type=int, default=19, help="of the calls in the part `long`")
    parser.add_argument("--load-seconds", type=int, default=120, help="of the part `load`")
    return parser.parse_args()


def use(home):
    """Points this process's Django at the home."""
    for name in [name for name in os.environ if own_setting(name)]:
        del os.environ[name]
    os.environ |= {"ETLVARS_LOG_LEVEL": "ERROR", "ETLVARS_LOG_FORMAT": "text", "ETLVARS_ALLOWED_HOSTS": "testserver"}
    complete_environment(home)
    django.setup()
    reverse("sign-in")  # Loads every view, as the web server does before this.
    calm_collector()


@contextmanager
def built(home, shape, listener):
    """The data, with no worker or scheduler to change it."""
    from tests.bench import data

    progress(f"Building {shape.entries:,} entries")
    with redis_server(home).serving():
        with postgres_server(home, HASTY).serving():
            world = data.build(home, shape, listener)
            connection.close()
        os.sync()
        with postgres_server(home).serving():
            yield world
            connection.close()


def part(name, figures):
    """A part that fails heads the table, and the others still run."""
    progress(f"The part `{name}`")
    try:
        yield from figures
    except Exception:
        traceback.print_exc()
        yield Figure(f"The part `{name}` failed", 1, "errors", 0)


def measure(installation, listener, options):
    use(home := Home(installation.home))
    from tests.bench import data, inside, routes

    sizes = (round(size * options.scale) for size in (10_000, 10_000_000, 100_000))
    shape, small = data.Shape(*sizes, options.contexts, options.projects, options.text), {}
    if "growth" in options.only:
        with built(home, replace(shape, entries=shape.entries // 10), listener) as world:
            progress("The pages")
            small = routes.measure(world, options.routes, only_pages=True)
    with built(home, shape, listener) as world:
        if {"routes", "growth"} & {*options.only}:
            progress("The pages and routes")
            yield from routes.figures(small, routes.measure(world, options.routes))
        for name in (name for name in INSIDE if name in options.only):
            yield from part(name, getattr(inside, name)(world, shape))
    if not {"rows", *LIVE} & {*options.only}:
        return
    yield Figure("etlvars up", seconds(installation.up), "s")
    ours = Ours(installation, shape.variables)
    if "rows" in options.only:
        rivals = floors.measure(home, shape.variables, options.seconds)
        yield from contest.figures(ours.measure(options.seconds, recovery=True), rivals)
    for name in (name for name in LIVE if name in options.only):
        yield from part(name, LIVE[name](ours, world, shape, options))


def main():
    options, figures = arguments(), []
    # The listener stands for the alert channel that the data has.
    with setting.installation() as installation, serving(lambda *_: (200, "{}")) as listener:
        try:
            for figure in measure(installation, listener, options):
                figures += [figure]
        finally:
            progress("Done")
            report(figures, options.json)


if __name__ == "__main__":
    main()
