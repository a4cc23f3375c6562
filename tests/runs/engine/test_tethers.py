import signal
import subprocess
import sys

from runs.engine.tethers import tethered

WORKER = """
import os, signal, subprocess
from runs.engine.tethers import tethered
command = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 30; echo outlived"], start_new_session=True)
with tethered(command.pid):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_command_ends_with_its_killed_worker():
    worker = subprocess.run([sys.executable, "-c", WORKER], capture_output=True, text=True)
    assert (worker.returncode, worker.stdout, worker.stderr) == (-signal.SIGKILL, "", "")


def test_a_living_worker_lets_go_of_the_command():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as command:
        with tethered(command.pid):
            pass
        assert command.communicate(b"alive")[0] == b"alive"
