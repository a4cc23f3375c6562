"""A pytest plugin that gives each session, and each xdist worker, a home with its own PostgreSQL and Redis.

The environment is set before Django's settings load. The servers start when a test first needs them.
"""

import os
import shutil
import tempfile

import pytest

from etlvars.servers.environment import complete_environment
from etlvars.servers.folder import Home
from tests.harness.homes import own_setting

HOME = pytest.StashKey[Home]()
PLUGINS = ["tests.harness.databases", "tests.harness.stack", "tests.harness.skips"]


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # Whatever the developer's shell points at must stay out of the tests' reach.
    for name in filter(own_setting, list(os.environ)):
        del os.environ[name]
    home = early_config.stash[HOME] = Home(tempfile.mkdtemp(prefix="etlvars-test-"))
    early_config.add_cleanup(lambda: shutil.rmtree(home.path, ignore_errors=True))
    complete_environment(home)
    os.environ["ETLVARS_LOG_FORMAT"] = "text"
    # Many images set this, and each of the hundreds of processes that the tests start would compile the product again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_configure(config):
    # Registered after pytest-django, so that their fixtures replace its own.
    for name in PLUGINS:
        config.pluginmanager.import_plugin(name)
