import os
import subprocess
import sys

import pytest


@pytest.fixture
def server(stack, admin, token_of, monkeypatch):
    """Points the command and the client at the stack, as its admin."""
    monkeypatch.setenv("ETLVARS_URL", stack.url)
    monkeypatch.setenv("ETLVARS_TOKEN", token_of(admin))
    return stack


@pytest.fixture
def etlvars(server):
    """etlvars("get", ...) runs the command in a process of its own, and checks its exit status."""

    def run(*arguments, status=0, input=None):
        command = [sys.executable, "-m", "etlvars", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, input=input, env=os.environ, check=False)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    return run
