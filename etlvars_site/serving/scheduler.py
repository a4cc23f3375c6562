"""`etlvars scheduler`."""

from etlvars.servers.parts import announce_ready
from etlvars_site.serving.startup import connected, require_usable_database


def schedule() -> None:
    with connected():
        require_usable_database()
    run()


def run() -> None:
    from runs.scheduling import scheduler

    announce_ready()
    scheduler.main()
