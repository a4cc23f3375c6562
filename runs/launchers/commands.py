"""Launchers, and how a step's `launcher:TOOL` becomes the command that its context has for that tool."""

import re
import shlex
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from runs.launchers.tools import tool_named
from runs.models import Launcher
from variables import audit, sql
from variables.access import Actor
from variables.credentials import passes_credential
from variables.errors import Conflict, Invalid, NotFound, Refused
from variables.models import Context
from variables.types import storable

PREFIX = "launcher:"
ODI = f"{PREFIX}odi"
JOB, VERSION, PARAMETERS = "{job}", "{version}", "{parameters}"

_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}")


def list_launchers(actor: Actor) -> QuerySet[Launcher]:
    launchers = Launcher.objects.filter(actor.visible()).select_related("context")
    return launchers.order_by("context__protected", "context__name", "tool")


def find_launcher(context: Context, tool: str) -> Launcher:
    title = tool_named(tool).title
    if launcher := context.launchers.filter(tool=tool).first():
        return launcher
    raise NotFound(f"{context.name} has no launcher for {title}.")


def split_command(text: str) -> list[str]:
    """A command line as typed into a form. No shell ever sees it."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise Invalid(f"The command cannot be read: {str(error).lower()}.", field="command") from None


def command_line(command: Sequence[str]) -> str:
    """What `split_command` reads back. Braces need no quotes there, as they would in a shell."""
    return " ".join(word if re.fullmatch(r"""[^\s'"\\]+""", word) else shlex.quote(word) for word in command)


def is_allowed(launcher: Launcher) -> bool:
    """Whether this server's settings let the program run. A worker elsewhere has its own."""
    pattern = ".+".join(map(re.escape, _PLACEHOLDER.split(launcher.command[0])))
    return any(re.fullmatch(pattern, program) for program in settings.ETLVARS_COMMANDS)


@transaction.atomic
def save_launcher(
    actor: Actor, context: Context, tool: str, command: Sequence[str], reason: str = "", *, new: bool = False
) -> Launcher:
    actor.require_admin("set a launcher")
    after = _checked(tool, command)
    sql.lock("launchers", context.pk)
    before = context.launchers.filter(tool=tool).values_list("command", flat=True).first()
    launcher, created = Launcher.objects.update_or_create(context=context, tool=tool, defaults={"command": after})
    if new and not created:
        raise Conflict(f"{context.name} already has a launcher for {tool_named(tool).title}.", field="tool")
    if before != after:
        audit.record(
            actor, "launcher.save", tool, context=context, before=_shown(before), after=_shown(after), reason=reason
        )
    return launcher


@transaction.atomic
def remove_launcher(actor: Actor, context: Context, tool: str, reason: str = "") -> None:
    actor.require_admin("remove a launcher")
    sql.lock("launchers", context.pk)
    launcher = find_launcher(context, tool)
    before = _shown(launcher.command)
    audit.record(actor, "launcher.remove", tool, context=context, before=before, reason=reason)
    launcher.delete()


def _shown(command: Sequence[str] | None) -> dict[str, str] | None:
    return {"command": command_line(command)} if command else None


def _checked(tool: str, command: Sequence[str]) -> list[str]:
    known = [JOB, PARAMETERS, *([VERSION] if tool_named(tool).versioned else [])]
    text = storable("\n".join(command))
    for placeholder in _PLACEHOLDER.findall(text):
        if placeholder not in known:
            raise Invalid(f"{placeholder} is no placeholder. Use {', '.join(known)}.", field="command")
    if missing := [each for each in known if each != PARAMETERS and each not in text]:
        raise Invalid(f"The command must say where {missing[0]} goes.", field="command")
    if not command[0] or command[0] == PARAMETERS or text.count(PARAMETERS) != command.count(PARAMETERS):
        raise Invalid(f"{PARAMETERS} must be an argument of its own, after the program.", field="command")
    if passes_credential(command):
        raise Invalid(
            "The command seems to hold a password, which every run's log would show. "
            "Keep it in the tool's own settings or in a wrapper script.",
            field="command",
        )
    return list(command)


def expanded(arguments: Sequence[str], context: Context) -> list[str]:
    """The command to run. Any step but a launcher's is left as it is."""
    if not arguments[0].startswith(PREFIX):
        return list(arguments)
    name = arguments[0].removeprefix(PREFIX)
    tool = tool_named(name)
    launcher = Launcher.objects.filter(context=context, tool=name).first()
    if launcher is None:
        raise Refused(f"{context.name} has no launcher for {tool.title}. An admin can add one in Settings.")
    placeholders = [JOB, VERSION] if tool.versioned else [JOB]
    if len(arguments) <= len(placeholders):
        raise Invalid(f"{arguments[0]} must be followed by {' and '.join(placeholders)}.")
    named = dict(zip(placeholders, arguments[1:], strict=False))
    parameters = [tool.escaped(each) for each in arguments[1 + len(named) :]]
    command: list[str] = []
    for word in launcher.command if PARAMETERS in launcher.command else [*launcher.command, PARAMETERS]:
        command += parameters if word == PARAMETERS else [_PLACEHOLDER.sub(lambda m: named[m[0]], word)]
    return command
