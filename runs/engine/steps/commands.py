"""`command`."""

import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress

from django.conf import settings

from runs.engine import effects
from runs.engine.interpreter import Interpreter
from runs.engine.journal import MAX_TEXT, Line
from runs.engine.steps.calls import note_day
from runs.engine.stops import Failed, FailedPartway
from runs.engine.tethers import GRACE_SECONDS, tethered
from runs.language import steps
from runs.launchers.commands import expanded
from variables.errors import Refused, quoted

# The journal keeps the end of the output, where a program says what went wrong.
KEPT_OUTPUT = MAX_TEXT // 2
POLL_SECONDS = 0.05


def command(run: Interpreter, step: steps.Command, line: Line) -> None:
    with effects.settling(run, step, line):
        evaluator = run.job.evaluator
        arguments = [_rendered(run, text) for text in step.arguments]
        env = _inherited() | {name: _rendered(run, text) for name, text in step.env}
        shown = [evaluator.shown(text, run.values) for text in step.arguments]
        arguments, shown = (expanded(each, run.lease.run.context) for each in (arguments, shown))
        # Not escaped as for a shell: there is none, and a value marked secret later must still be found here.
        line.text = " ".join(each if each.split() == [each] else f'"{each}"' for each in shown)
        note_day(run)
        effects.at_once(run, step, line, lambda: _execute(run, step, line, arguments, env))


def _rendered(run: Interpreter, text: str) -> str:
    for reference in run.job.evaluator.template(text).references:
        # The program may print a secret in the format that it was given.
        run.values.guarded(reference.key, reference.value(run.values))
    return run.job.evaluator.text(text, run.values).text


def _inherited() -> dict[str, str]:
    passed = ("PATH", "HOME", "LANG", "LANGUAGE")
    return {name: text for name, text in os.environ.items() if name in passed or name.startswith("LC_")}


def _start(arguments: list[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
    program = arguments[0]
    if program not in settings.ETLVARS_COMMANDS:
        raise Refused(f"The program {quoted(program)} is not allowed. The worker's ETLVARS_COMMANDS must list it.")
    # Found on the worker's PATH, so that a step's own PATH cannot give an allowed name to another program.
    path = shutil.which(program)
    if path is None:
        raise Refused(f"The worker has no program {quoted(program)}.")
    try:
        return subprocess.Popen(
            [path, *arguments[1:]],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise Refused(f"The program {quoted(program)} could not start: {error}") from None


def _execute(run: Interpreter, step: steps.Command, line: Line, arguments: list[str], env: dict[str, str]) -> str:
    output = bytearray()
    with _start(arguments, env) as process, tethered(process.pid):
        try:
            _follow(run, process, output)
        except BaseException as stop:
            _end_group(process)
            if isinstance(stop, Failed) and not step.repeatable:
                raise FailedPartway(stop.message) from None
            raise
        finally:
            masked = run.setup.mask(output.decode(errors="replace")).rstrip()
            line.message = masked if len(masked) <= KEPT_OUTPUT else "…" + masked[-KEPT_OUTPUT:]
    if process.returncode < 0:
        kind = Failed if step.repeatable else FailedPartway
        raise kind(f"{arguments[0]} was ended by signal {-process.returncode}.")
    if process.returncode:
        raise Failed(f"{arguments[0]} ended with exit status {process.returncode}.")
    return ""


def _follow(run: Interpreter, process: subprocess.Popen[bytes], output: bytearray) -> None:
    """Gathers the output until the program ends, even if a child of it keeps the pipe open."""
    assert process.stdout is not None
    while True:
        ended = process.poll() is not None
        readable = select.select([process.stdout], [], [], 0 if ended else POLL_SECONDS)[0]
        chunk = os.read(process.stdout.fileno(), 1 << 20) if readable else b""
        output += chunk
        # Far more is held than is kept, so a secret that this cuts in two is not in what is kept.
        del output[: -KEPT_OUTPUT * 8]
        if ended:  # and so has had its effect, even if a cancel has come meanwhile
            return
        run.lease.check()
        run.time_left()
        if readable and not chunk:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        give_up = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < give_up:
            process.poll()
            os.killpg(process.pid, 0)
            time.sleep(POLL_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
