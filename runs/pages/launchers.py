"""Settings: the commands that start other tools' jobs."""

from functools import cached_property
from typing import Any

from django import forms

from runs.launchers import commands
from runs.launchers.tools import TOOLS
from runs.models import Launcher
from variables import lookup
from variables.pages.base import Page
from variables.pages.forms import ReasonForm, mono
from variables.pages.settings import AdminAction, AdminEdit, EditForm


class Launchers(Page):
    template_name = "runs/launchers/launchers.html"
    section, tab, thing = "settings", "launchers", "launcher"

    def context(self) -> dict[str, Any]:
        return {
            "rows": [
                (each, TOOLS[each.tool].title, commands.command_line(each.command), commands.is_allowed(each))
                for each in commands.list_launchers(self.actor)
            ]
        }


class LauncherForm(ReasonForm):
    context = forms.ChoiceField()
    tool = forms.ChoiceField(choices=[(name, tool.title) for name, tool in TOOLS.items()])
    command = forms.CharField(
        max_length=4000,
        widget=forms.Textarea(mono(rows=2)),
        help_text="It runs on a worker, with no shell. The worker's ETLVARS_COMMANDS must list the program.",
    )


class NewLauncher(AdminAction):
    template_name = "runs/launchers/form.html"
    form_class = LauncherForm
    title = "New launcher"
    wide = True

    def context(self) -> dict[str, Any]:
        return super().context() | {"tools": TOOLS.values()}

    def initial(self) -> dict[str, Any]:
        return {"tool": self.request.GET.get("tool")}

    def prepare(self, form: LauncherForm) -> None:
        form.offer("context", self.actor.contexts())

    def act(self, data: dict[str, Any]) -> None:
        context, title = lookup.context(self.actor, data["context"]), TOOLS[data["tool"]].title
        words = commands.split_command(data["command"])
        commands.save_launcher(self.actor, context, data["tool"], words, data["reason"], new=True)
        self.done(f"{context.name} can now start {title} jobs.")


class LauncherPage(AdminAction):
    @cached_property
    def launcher(self) -> Launcher:
        return commands.find_launcher(lookup.context(self.actor, self.kwargs["context"]), self.kwargs["tool"])

    def context(self) -> dict[str, Any]:
        return super().context() | {"launcher": self.launcher, "tools": [TOOLS[self.launcher.tool]]}


class EditLauncherForm(LauncherForm, EditForm):
    pass


class EditLauncher(LauncherPage, AdminEdit):
    template_name = "runs/launchers/form.html"
    form_class = EditLauncherForm
    title = "Edit the launcher"
    wide = True

    def stored(self) -> dict[str, Any]:
        return {"command": commands.command_line(self.launcher.command)}

    def prepare(self, form: LauncherForm) -> None:
        del form.fields["context"], form.fields["tool"]

    def save(self, data: dict[str, Any]) -> None:
        words = commands.split_command(data["command"])
        commands.save_launcher(self.actor, self.launcher.context, self.launcher.tool, words, data["reason"])
        self.done("Saved the launcher.")


class RemoveLauncher(LauncherPage):
    template_name = "runs/launchers/remove.html"
    title = "Remove the launcher"
    submit = "Remove"
    danger = True

    def act(self, data: dict[str, Any]) -> None:
        commands.remove_launcher(self.actor, self.launcher.context, self.launcher.tool, data["reason"])
        self.done("Removed the launcher.")
