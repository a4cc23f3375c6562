"""Running any program as a run: values in through its environment and arguments, and back through a file."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from etlvars.environment import alias, steers
from etlvars.errors import Error
from etlvars.outside import Run
from etlvars.servers.child import signal_when_orphaned
from etlvars.typed import in_format

OUTPUT = "ETLVARS_OUTPUT"
_MAX_OUTPUT = 8 * 2**20
_MAX_VARIABLE = 128 * 1024  # what Linux allows one entry of the environment
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP)
_REFERENCE = re.compile(r"(\$?)\$\{([^{}:]+)(?::([^{}]*))?\}")
Answers = Mapping[str, Mapping[str, Any]]


def execute(run: Run, program: Sequence[str], *, only: Sequence[str] | None, secrets: bool) -> int:
    """Runs the program and ends the run. Gives the program's exit status, or raises if its values were not stored."""
    try:
        with tempfile.TemporaryDirectory(prefix="etlvars-") as folder:
            output = Path(folder, "values")
            output.touch()
            answers = run.read(only, secrets=secrets)
            names = _aliases(answers)
            environment = os.environ | _environment(answers, names) | {OUTPUT: str(output)}
            status = _wait(run, program[0], _arguments(run, program, str(output)), environment)
            if status == 0:
                run.assign({names.get(name, name): value for name, value in read_output(output).items()})
    except BaseException as error:
        run.fail(str(error) or type(error).__name__)
        raise
    if status:
        run.fail(f"{program[0]} exited with status {status}.")
    else:
        run.succeed()
    for note in run.notes:
        _warn(note)
    return status


def _warn(message: str) -> None:
    print(f"etlvars: {message}", file=sys.stderr)


def _aliases(answers: Answers) -> dict[str, str]:
    """A shell cannot name db.host, so it is also db_host, unless that could mean two."""
    meanings: dict[str, list[str]] = {}
    for name in answers:
        meanings.setdefault(alias(name), []).append(name)
    for each, names in meanings.items():
        if len(names) > 1:
            meant = f"is only {each}" if each in names else "is not set"
            _warn(f"A shell cannot tell {' from '.join(sorted(names))}, so ${each} {meant}.")
    return {each: names[0] for each, names in meanings.items() if len(names) == 1}


def _environment(answers: Answers, aliases: Mapping[str, str]) -> dict[str, str]:
    exact = {name: answer["value"] for name, answer in answers.items() if answer["value"] is not None}
    wanted = {each: exact[name] for each, name in aliases.items() if name in exact} | exact
    for name, value in list(wanted.items()):
        if steers(name) or "=" in name:
            _warn(f"{name!r} is left out of the environment. Pass it in an argument as ${{NAME}}.")
            del wanted[name]
        elif len(f"{name}={value}".encode()) >= _MAX_VARIABLE:
            raise Error(
                f"{name} is over {_MAX_VARIABLE // 1024} KiB, which is too long for the environment. "
                "Name the other variables with --only, and read this one with `etlvars get`."
            )
    return wanted


def _arguments(run: Run, program: Sequence[str], output: str) -> list[str]:
    named = {found[2] for argument in program for found in _REFERENCE.finditer(argument) if not found[1]} - {OUTPUT}
    answers = (run.read(sorted(named)) if named else {}) | {OUTPUT: {"value": output, "type": "text"}}

    def value(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        answer = answers[found[2]]
        if answer["value"] is None:
            raise Error(f"Variable has no value: {answer['variable']}")
        if found[3] is None:
            return str(answer["value"])
        if answer["type"] not in ("date", "timestamp") or "%" not in found[3]:
            raise Error(f"{found[0]} needs a date or a timestamp, and a format such as %Y%m%d.")
        return in_format(answer["value"], found[3])

    return [_REFERENCE.sub(value, argument) for argument in program]


def _wait(run: Run, name: str, arguments: list[str], environment: Mapping[str, str]) -> int:
    # The program may be at work before `Popen` returns, so a signal that comes by then is kept for it.
    early: list[int] = []
    for number in _PASSED_ON:
        signal.signal(number, lambda received, _: early.append(received))
    try:
        # Left behind by a killed `exec`, it would go on loading rows that no watermark will ever record.
        child = subprocess.Popen(arguments, env=environment, preexec_fn=signal_when_orphaned(signal.SIGTERM))
    except OSError as error:
        raise Error(f"The program {name!r} cannot be started: {error.strerror}.") from None
    # Ctrl-C reaches the program by itself, and we stay to record how it ends.
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in _PASSED_ON:
        signal.signal(number, lambda received, _: _signal_all(child.pid, received))
    for received in early:
        _signal_all(child.pid, received)
    run.on_cancel = lambda: _signal_all(child.pid, signal.SIGTERM)
    status = child.wait()
    return status if status >= 0 else 128 - status


def _signal_all(pid: int, number: int) -> None:
    """A script such as kitchen.sh does not pass a signal on. A process group would lose the terminal."""
    with suppress(psutil.NoSuchProcess):
        program = psutil.Process(pid)
        for each in (program, *program.children(recursive=True)):
            with suppress(psutil.Error):
                each.send_signal(number)


def read_output(file: Path) -> dict[str, str]:
    """Lines of NAME=VALUE, taken literally, or one JSON object."""
    if not file.is_file():
        raise Error(f"The program removed ${OUTPUT}, so its values cannot be read.")
    if file.stat().st_size > _MAX_OUTPUT:
        raise Error(f"${OUTPUT} has more than {_MAX_OUTPUT // 2**20} MiB.")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith("{"):
            return dict(json.loads(text, parse_float=str))
    except (ValueError, RecursionError) as error:
        raise Error(f"${OUTPUT} cannot be read: {error}.") from None
    values = {}
    for number, line in enumerate(text.split("\n"), 1):
        name, equals, value = line.partition("=")
        if line.strip() and not line.startswith("#"):
            if not equals:
                raise Error(f"Line {number} of ${OUTPUT} is not NAME=VALUE.")
            values[name.strip()] = value
    return values
