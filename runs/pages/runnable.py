"""The form that makes an imported job runnable."""

from typing import Any

from django import forms

from runs.language.dumping import job_text
from runs.launchers import commands, drafts, runnable
from runs.launchers.tools import TOOLS
from runs.pages.consumers import ConsumerAction
from variables.pages.forms import ReasonForm, mono
from variables.pages.links import link


class RunnableForm(ReasonForm):
    name = forms.CharField(label="Name of the job", max_length=200)
    target = forms.CharField(
        label="What to launch",
        max_length=1000,
        help_text="It stands for {job} in the launcher's command. Add the folders that the launcher lacks.",
    )
    parameters = forms.MultipleChoiceField(
        label="Parameters to pass",
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "form-check-input"}),
        help_text="Each gets its value here, unless the launch gives another. The tool supplies the others.",
    )
    day = forms.ChoiceField(
        required=False,
        help_text="The parameter that a backfill sets. If it is no date here, a date variable is added to feed it.",
    )
    day_format = forms.CharField(
        label="How the tool spells the day",
        required=False,
        max_length=100,
        widget=forms.TextInput(mono(placeholder="%Y-%m-%d")),
    )


class MakeRunnable(ConsumerAction):
    template_name = "runs/consumers/make_runnable.html"
    form_class = RunnableForm
    title = "Make runnable"
    submit = "Write the job"
    preview_button = True
    wide = True

    def context(self) -> dict[str, Any]:
        self.actor.require_admin("make a job runnable")
        text = "" if drafts.needs_target(self.consumer) else job_text(drafts.draft(self.consumer, drafts.Choices()).job)
        return {
            "consumer": self.consumer,
            "tool": TOOLS[self.consumer.tool],
            "launchers": commands.list_launchers(self.actor).filter(tool=self.consumer.tool),
            "text": text if self.request.method == "GET" else "",
        }

    def initial(self) -> dict[str, Any]:
        return {
            "name": drafts.default_name(self.consumer),
            "target": "" if drafts.needs_target(self.consumer) else drafts.default_target(self.consumer),
            "parameters": drafts.default_parameters(self.consumer),
        }

    def prepare(self, form: RunnableForm) -> None:
        offered = drafts.offered_parameters(self.consumer)
        warnings = dict.fromkeys(drafts.contested(self.consumer), " (this would replace the job's own value)")
        secret = " (a secret, which a command line shows to others on that machine)"
        warnings |= {name: secret for name, each in offered.items() if each.secret}
        form.offer("parameters", [(name, name + warnings.get(name, "")) for name in offered])
        form.offer("day", offered, blank="None")
        if not offered:
            del form.fields["parameters"], form.fields["day"], form.fields["day_format"]

    def preview(self, data: dict[str, Any]) -> dict[str, Any]:
        return {"text": job_text(drafts.draft(self.consumer, _choices(data)).job)}

    def act(self, data: dict[str, Any]) -> str:
        job = runnable.make_runnable(
            self.actor, self.consumer, _choices(data), name=data["name"], reason=data["reason"]
        )
        self.done(f"{job} now launches {self.consumer}.")
        return link("job", job.project.code, job.name)


def _choices(data: dict[str, Any]) -> drafts.Choices:
    return drafts.Choices(**{key: data[key] for key in drafts.Choices._fields if key in data})
