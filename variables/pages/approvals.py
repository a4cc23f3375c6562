"""The Approvals page: changes that wait for a second operator."""

from functools import cached_property
from typing import Any

from variables import approvals
from variables.models import Approval
from variables.pages.base import ActionPage, Page


class Approvals(Page):
    template_name = "variables/approvals/approvals.html"
    section = "approvals"

    def context(self) -> dict[str, Any]:
        requests, decided = approvals.requests(self.actor), "decided" in self.request.GET
        pending = {"state": Approval.State.PENDING}
        page = self.paginate(requests.exclude(**pending) if decided else requests.filter(**pending), 20)
        items = [
            {
                "approval": each,
                "can_approve": approvals.can_approve(self.actor, each),
                "can_reject": approvals.can_reject(self.actor, each),
                "own": each.requester_id == self.actor.user_id,
            }
            for each in page
        ]
        return {"page": page, "items": items, "decided": decided, "waiting": requests.filter(**pending).count()}


class Approve(ActionPage):
    template_name = "variables/approvals/approve.html"
    section = "approvals"
    title: Any = "Approve the request"
    submit: Any = "Approve"
    wide = True
    allowed = staticmethod(approvals.can_approve)

    @cached_property
    def approval(self) -> Approval:
        return approvals.get(self.actor, self.kwargs["id"])

    def context(self) -> dict[str, Any]:
        self.actor.require_write(self.approval.project_id, self.approval.context, None)
        return {"approval": self.approval, "blocked": not self.allowed(self.actor, self.approval)}

    def act(self, data: dict[str, Any]) -> None:
        approved = approvals.approve(self.actor, self.kwargs["id"], data["reason"])
        self.done(f"Approved, and carried out in {approved.context}.")


class Reject(Approve):
    danger = True
    allowed = staticmethod(approvals.can_reject)

    @property
    def submit(self) -> str:
        return "Withdraw" if self.approval.requester_id == self.actor.user_id else "Reject"

    @property
    def title(self) -> str:
        return f"{self.submit} the request"

    def act(self, data: dict[str, Any]) -> None:
        approvals.reject(self.actor, self.kwargs["id"], data["reason"])
        self.done("The request is closed, and nothing was changed.")
