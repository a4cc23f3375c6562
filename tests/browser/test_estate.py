"""From a live ODI repository to a rerun of one of its sessions. `echo` stands in for startscen.sh."""

import subprocess
import sys

from playwright.sync_api import expect

from runs import source_changes
from runs.models import Run
from tests.browser.checks import accessible
from tests.runs.mirrors.repositories import session, statements
from tests.variables.formats import odi_fixtures as odi


def test_mirror_a_repository_and_rerun_a_session(page, stack, admin, sales, dev, source_database, token_of):
    started = session(1, "E", STARTUP_VARIABLES="SHOP.LOAD_DATE=2024-02-01 00:00:00")
    source_changes.save_connection(
        admin, sales, "odi", dev, url=source_database(*statements(odi.design() | odi.runtime()), started)
    )
    dialog = page.get_by_role("dialog")

    def command(*words):
        env = {"ETLVARS_URL": stack.url, "ETLVARS_TOKEN": token_of(admin)}
        program = [sys.executable, "-m", "etlvars", *words]
        return subprocess.run(program, env=env, capture_output=True, text=True, check=True).stdout

    page.goto("/settings/mirrors/")
    page.get_by_role("link", name="New mirror").first.click()
    dialog.get_by_label("Name", exact=True).fill("odi_dev")
    dialog.get_by_label("It owns the definitions").check()
    accessible(page)
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("4 new entries")).to_be_visible()
    assert "Nothing had changed" in command("mirror", "SALES.odi_dev")

    page.get_by_role("link", name="Launchers").click()
    page.get_by_role("link", name="New launcher").first.click()
    dialog.get_by_label("Command").fill("echo {job} {version} GLOBAL {parameters}")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("DEV can now start ODI jobs.")).to_be_visible()

    page.goto("/consumers/?project=SHOP&tool=odi")
    page.get_by_role("link", name="Make runnable").click()
    expect(dialog.get_by_text("launcher:odi")).to_be_visible()
    accessible(page)
    dialog.get_by_role("button", name="Write the job").click()
    expect(page.get_by_text("SHOP.LOAD now launches LOAD 001.")).to_be_visible()

    command("rerun", str(Run.objects.get().pk))
    output = Run.objects.get(kind="job").steps.get().message
    assert output == "LOAD 001 GLOBAL SHOP.REGION=south SHOP.LOAD_DATE=2024-02-01 00:00:00"
