"""`etlvars scheduler`."""

from django.core.management import call_command

from etlvars.servers.parts import announce_ready
from etlvars_site.serving.startup import connected, require_usable_database


def schedule() -> None:
    with connected():
        require_usable_database()
        announce_ready()
    call_command("scheduler")
