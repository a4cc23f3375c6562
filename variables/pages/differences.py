"""What a person does about a difference: accept it, withdraw that, or promote the value."""

from functools import cached_property
from typing import Any

from django import forms

from variables.comparing import accepting, promotion
from variables.comparing.comparison import Comparison, Row, compare_one
from variables.comparing.sides import Side
from variables.comparing.statuses import Status
from variables.pages.base import ActionPage
from variables.pages.compare import Comparing
from variables.pages.forms import ReasonForm, TermsForm

PLAN_SHOWN = 500


class AcceptForm(TermsForm):
    left_version = forms.IntegerField(widget=forms.HiddenInput)
    right_version = forms.IntegerField(widget=forms.HiddenInput)


class Accept(Comparing, ActionPage):
    template_name = "variables/compare/accept.html"
    form_class: type[forms.Form] = AcceptForm
    title = "Accept the difference"
    submit = "Accept"

    @cached_property
    def compared(self) -> tuple[Comparison, Row]:
        project, _, left, right = self.addressed
        accepting.require_right(self.actor, project, left.context, right.context)
        return compare_one(self.actor, project, Side(left.context), Side(right.context), self.kwargs["name"])

    def initial(self) -> dict[str, Any]:
        return dict(zip(("left_version", "right_version"), accepting.versions(self.compared[1]), strict=True))

    def context(self) -> dict[str, Any]:
        comparison, row = self.compared
        return {"comparison": comparison, "row": row, "blocked": row.status in (Status.SAME, Status.EXPECTED)}

    def act(self, data: dict[str, Any]) -> None:
        project, _, left, right = self.addressed
        terms = {"reason": data["reason"], "until": data["until"]}
        seen = data["left_version"], data["right_version"]
        row = accepting.accept(
            self.actor, project, left.context, right.context, self.kwargs["name"], if_versions=seen, **terms
        )
        self.done(f"The difference in {row.variable} is accepted.")


class Unaccept(Accept):
    form_class = ReasonForm
    title = "Withdraw the acceptance"
    submit = "Withdraw"

    def act(self, data: dict[str, Any]) -> None:
        project, _, left, right = self.addressed
        row = accepting.withdraw(
            self.actor, project, left.context, right.context, self.kwargs["name"], reason=data["reason"]
        )
        self.done(f"{row.variable} needs attention again.")


class PromoteForm(ReasonForm):
    fingerprint = forms.CharField(widget=forms.HiddenInput)


class Promote(Comparing, ActionPage):
    template_name = "variables/compare/promote.html"
    form_class = PromoteForm
    wide = True

    @property
    def title(self) -> str:
        return f"Promote to {self.addressed.right.context}"

    @property
    def submit(self) -> str:
        return "Ask for approval" if self.addressed.right.context.approval else "Promote"

    @property
    def names(self) -> list[str] | None:
        return self.request.GET.getlist("variable") or None

    @cached_property
    def plan(self) -> promotion.Plan:
        project, _, left, right = self.addressed
        self.actor.require_write(project.pk, right.context, None)
        return promotion.plan(self.actor, project, left, right.context, self.names)

    def initial(self) -> dict[str, Any]:
        return {"fingerprint": self.plan.fingerprint}

    def context(self) -> dict[str, Any]:
        _, _, left, right = self.addressed
        return {"plan": self.plan, "left": left, "right": right, "shown": PLAN_SHOWN, "blocked": not self.plan.steps}

    def act(self, data: dict[str, Any]) -> None:
        project, _, left, right = self.addressed
        steps = promotion.promote(self.actor, project, left, right.context, self.names, **data).steps
        self.done(
            f"Promoted {steps[0].target.variable if len(steps) == 1 else f'{len(steps):,} values'} to {right.context}."
        )
