"""Loading the demo. It can be asked for at every start, and picks up where an interrupted load stopped."""

from django.contrib.auth.models import User
from django.db import transaction

from etlvars_site.demo import databases, history, stories
from runs import jobs, releases
from runs.databases import connect
from runs.projectfile.applying import apply
from variables import accounts, audit, lookup
from variables.access import Actor
from variables.models import Event, Project, Route

EXAMPLES = ("finance", "orders", "retail")
# They have no passwords. An admin can give them some, to see the pages as each role does.
USERS = {"analyst": "viewer", "developer": "editor", "operator": "operator", "release-manager": "operator"}

_DEMO = Actor.system("demo")


def load() -> str:
    """Gives a sentence that says what happened."""
    if not _done("demo.define"):
        if any(not project.is_global for project in Project.objects.all()):
            return "The demo was not loaded, because this installation has projects of its own."
        urls = databases.create()
        _fill_warehouses(urls)
        with transaction.atomic():
            _define(urls)
            _mark("demo.define")
    if not _done("demo.run"):
        stories.run_all(_people())
        _mark("demo.run")
    return "The demo is loaded. Its data is made up, and its runs were really executed."


def _done(action: str) -> bool:
    return Event.objects.filter(action=action).exists()


def _mark(action: str) -> None:
    audit.record(_DEMO, action, "demo", reason="All of the demo's data is made up.")


def _people() -> dict[str, Actor]:
    return {user.username: Actor.of(user, Route.API) for user in User.objects.filter(username__in=USERS)}


def _fill_warehouses(urls: dict[str, str]) -> None:
    """With the orders that the nightly loads of the made-up history would have copied."""
    for context in ("dev", "prod"):
        with connect(urls[f"shop_{context}"]) as shop, connect(urls[f"warehouse_{context}"]) as warehouse:
            warehouse.copy(shop, "SELECT * FROM orders WHERE placed_at < CURRENT_DATE - 1", "orders")
            warehouse.commit()


def _define(urls: dict[str, str]) -> None:
    texts = {name: databases.example(name, urls) for name in EXAMPLES}
    # POSTING_DATE starts out historized, which is how it comes to have history to leave behind.
    earlier = texts | {"finance": texts["finance"].replace("persistence: non-persistent", "persistence: historize")}
    codes = [apply(_DEMO, text, reason="Setting up the demo").project for text in earlier.values()]
    for name, role in USERS.items():
        user = User.objects.filter(username=name).first() or accounts.create_user(_DEMO, name)
        accounts.change_user(_DEMO, user, roles=dict.fromkeys(codes, role))
    history.store_history(_DEMO, urls)
    people = _people()
    stories.leave_stale_history(people, texts["finance"])
    stories.drift(people)
    prod = lookup.context(_DEMO, "PROD")
    for job in jobs.list_jobs(_DEMO):
        releases.release(people["release-manager"], job, prod, reason="Tested in DEV")
