import html
from datetime import date

import pytest

from tests.variables.days import day
from tests.visiting import Visitor, dialogs
from variables import approvals, projects, values
from variables.comparing import accepting, promotion
from variables.comparing.sides import Side
from variables.errors import AwaitingApproval
from variables.expiry import parse_expiry
from variables.models import Approval, Finding, Role
from variables.pages.trail import periods
from variables.records import UseRecord

MARKUP = "<b>bold</b>"
SIDES = "?left=DEV&right=PROD"
PAGES = [
    "/findings/",
    "/findings/?rule=stale-history",
    "/compare/?status=all",
    "/compare/?left=PROD&left_at=2023-01-02T00:00&right=PROD",
    f"/compare/SALES/variables/SIZE0/{SIDES}",
    "/audit/",
    "/audit/report/?since=2023-01-01",
    "/approvals/",
]


@pytest.fixture
def grow(admin, operator, sales, define, put, imported, consumer, dev, prod):
    """Each call adds more of everything that the pages list."""

    def add(numbers):
        projects.save_context(admin, "PROD", {"approval": False})
        for n in numbers:
            imported(define(f"OLD{n}", persistence="non-persistent"), prod, {day(1): MARKUP})
            consumer(
                f"LOAD{n}", UseRecord(f"OLD{n}", reads=True, frozen={"persistence": "historize"}), UseRecord("TYPO")
            )
            put(define(f"SIZE{n}"), dev, MARKUP, reason=MARKUP)
            put(define("SIZE0"), prod, str(n))
            put(define(f"FINE{n}"), dev, "x")
            accepting.accept(admin, sales, dev, prod, f"FINE{n}", reason=MARKUP, until=parse_expiry("1 day"))
        projects.save_context(admin, "PROD", {"approval": True})
        prod.refresh_from_db()
        for n in numbers:
            plan = promotion.plan(operator, sales, Side(dev), prod, [f"SIZE{n}"])
            with pytest.raises(AwaitingApproval):
                promotion.promote(
                    operator, sales, Side(dev), prod, [f"SIZE{n}"], fingerprint=plan.fingerprint, reason=MARKUP
                )

    return add


def test_the_number_of_queries_does_not_grow_with_the_data(grow, admin):
    client = Visitor(admin)
    grow([0])
    urls = [*PAGES, f"/compare/SALES/promote/{SIDES}"]
    few = {url: client.queries(url) for url in urls}
    grow(range(1, 6))
    assert {url: client.queries(url) for url in urls} == few
    assert [url for url in urls if MARKUP in client.open(url).text] == []


@pytest.mark.parametrize("role", list(Role))
def test_every_dialog_that_is_offered_opens_and_a_viewer_gets_none(grow, member, role):
    grow([0])
    client = Visitor(member("someone", role))
    offered = set().union(*(dialogs(client.open(url)) for url in PAGES))

    assert bool(offered) == (role != Role.VIEWER)
    assert {url: client.get(url).status_code for url in offered} == dict.fromkeys(offered, 200)


def test_each_finding_has_a_page(grow, viewer, found):
    grow([0])
    for finding in found():
        page = Visitor(viewer).get(f"/findings/{finding['id']}/").content.decode()
        assert html.escape(finding["message"]) in page


@pytest.mark.parametrize("url", ["/findings/", "/compare/", "/audit/", "/audit/report/", "/approvals/"])
def test_an_empty_install_says_what_to_do(admin, url):
    reply = Visitor(admin).get(f"{url}?action=value" if url == "/audit/" else url)
    assert b'class="blank"' in reply.content


def test_a_stale_promotion_shows_the_new_plan_and_then_goes_through(operator, define, put, read, dev, prod):
    size, client, url = define("SIZE"), Visitor(operator), f"/compare/SALES/promote/{SIDES}"
    put(size, dev, "50")
    stale = client.open(url)
    put(size, prod, "moved meanwhile")

    reply = client.send(stale, reason="release")
    assert b"moved meanwhile" in reply.content
    assert read(size, prod).value == "moved meanwhile"
    client.send(reply)
    assert read(size, prod).value == "50"


def test_a_promotion_never_falls_back_to_other_sides(admin, define, dev, prod):
    client = Visitor(admin)
    assert client.get("/compare/SALES/promote/?left=DEV&right=PRDO").status_code == 404
    assert client.get(f"/compare/SALES/promote/{SIDES}&left_at=Tuesday").status_code == 400


def test_a_finding_is_acknowledged_and_reopened_in_the_page(grow, operator, found):
    grow([0])
    id, client = found("stale-history")[0]["id"], Visitor(operator)
    until = str(parse_expiry("3 days").date())

    assert b"Give a reason" in client.send(f"/findings/{id}/acknowledge/", until=until).content
    client.send(f"/findings/{id}/acknowledge/", until=until, reason="on Friday")
    assert Finding.objects.get(pk=id).state == "acknowledged"
    client.send(f"/findings/{id}/withdraw/", reason="today")
    assert Finding.objects.get(pk=id).state == "open"


def test_the_requester_can_withdraw_a_request_and_not_approve_it(grow, operator):
    grow([0])
    client, id = Visitor(operator), Approval.objects.get().pk

    assert dialogs(client.open("/approvals/")) == {f"/approvals/{id}/reject/"}
    assert client.press(f"/approvals/{id}/approve/").status_code == 403
    client.send(f"/approvals/{id}/reject/", reason="not yet")
    assert approvals.get(operator, id).state == "rejected"


@pytest.mark.parametrize("url", ["/audit/", "/audit/report/"])
def test_a_half_typed_year_is_no_error(grow, viewer, url):
    grow([0])
    reply = Visitor(viewer).get(url, {"since": "0001-01-01", "until": "9999-12-31", "tz": "Asia/Tokyo"})
    assert b"SIZE0" in reply.content


def test_an_export_refuses_a_filter_that_the_page_would_ignore(viewer, prod):
    assert Visitor(viewer).get("/audit/export/?context=PRDO").status_code == 400


@pytest.mark.parametrize(
    ("today", "since", "until"),
    [
        (date(2024, 1, 1), date(2023, 10, 1), date(2023, 12, 31)),
        (date(2024, 6, 30), date(2024, 1, 1), date(2024, 3, 31)),
    ],
)
def test_last_quarter(today, since, until):
    assert periods(today)[-1] == ("Last quarter", since, until)


def test_an_approver_is_told_of_a_rewind(admin, operator, define, put, read, prod):
    put(mark := define("MARK", type="numeric", watermark=True), prod, "10")
    prod.approval = True
    prod.save()
    with pytest.raises(AwaitingApproval):
        values.rewind(operator, read(mark, prod), "5", reason="reload")
    [request] = approvals.requests(admin)
    assert "Rewind: SALES.MARK" in Visitor(admin).get("/approvals/").text
    approvals.approve(admin, request.pk)
    assert read(mark, prod).value == "5"
