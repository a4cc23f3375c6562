"""Chromium against the real web server, workers and scheduler."""

import os
import shutil

import pytest
from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.browser.checks import FLAGS, violations, watch
from tests.runs.workbench import Workbench

PATIENCE_MS = 20_000
# A link that is clicked before the scripts have run opens its dialog as a whole page. This makes Playwright wait.
UNTIL_LOADED = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("body { pointer-events: none }");
    document.adoptedStyleSheets = [sheet];
    addEventListener("load", () => sheet.replaceSync(""));
}"""


@pytest.fixture(scope="package")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("The browser tests need Chromium on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django mistakes for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        # Chromium's sandbox cannot start as root.
        yield playwright.chromium.launch(executable_path=path, args=FLAGS, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def browse(chromium, stack):
    """browse("operator") opens a page as that user, and browse() one that nobody has signed in to.

    With a password, it signs in through the form. Other options are Playwright's, such as `viewport`.
    """
    opened = []

    def open_page(username=None, password=None, **options):
        defaults = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC"}
        context = chromium.new_context(base_url=stack.url, **defaults | options)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(UNTIL_LOADED)
        opened.append((context, watch(context, stack.url)))
        page = context.new_page()
        if password:
            page.goto("/sign-in/")
            page.get_by_label("Username").fill(username)
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("navigation", name="Sections")).to_be_attached()
        elif username:
            client = Client()
            client.force_login(User.objects.get(username=username))
            context.add_cookies([{"name": "sessionid", "value": client.session.session_key, "url": stack.url}])
        return page

    yield open_page
    problems = []
    for context, faults in opened:
        for page in context.pages:
            if page.url.startswith(stack.url):
                page.wait_for_load_state()
                problems += violations(page)
        problems += faults
        context.close()
    assert problems == []


@pytest.fixture
def page(browse, admin):
    return browse("admin")


@pytest.fixture
def bench(admin, sales, dev, source_database):
    return Workbench(admin, sales, dev, source_database)
