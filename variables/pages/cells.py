"""The cells of the Variables table, and editing a value in its cell."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.http import HttpResponse

from variables import charts, reading, values
from variables.access import Actor
from variables.models import Context, Variable
from variables.pages import offers
from variables.pages.links import link
from variables.pages.values import SetValue


def cells_by_variable(
    actor: Actor, variables: Sequence[Variable], contexts: list[Context], at: datetime | None = None
) -> dict[int, list[dict[str, Any]]]:
    ids = [each.pk for each in variables]
    readings = {(r.variable_id, r.context_id): r for r in reading.read_many(actor, ids, contexts, at)}
    sparks = charts.sparklines(actor, variables, contexts, at)

    def cell(variable: Variable, context: Context) -> dict[str, Any]:
        return {
            "context": context,
            "reading": readings.get((variable.pk, context.pk)),
            "spark": sparks.get((variable.pk, context.pk)),
            "can_set": not at and offers.can_set(actor, variable, context),
            "can_refresh": not at and offers.can_refresh(actor, variable, context),
        }

    return {variable.pk: [cell(variable, context) for context in contexts] for variable in variables}


class EditCell(SetValue):
    """Answers with the whole cell: with its form until the value is stored, and then without."""

    template_name = "variables/values/cell.html"

    def form_kwargs(self) -> dict[str, Any]:
        # Several cells can be open at once.
        return {"auto_id": f"cell-{self.variable.pk}-{self.place.pk}-%s"}

    def prepare(self, form: Any) -> None:
        super().prepare(form)
        why = f"Why? {self.place.name} needs a reason." if self.place.protected else "Why? Optional."
        form.fields["reason"].widget.attrs |= {"aria-label": "Reason", "placeholder": why}
        form.fields["value"].widget.attrs |= {"aria-label": "New value", "placeholder": "New value", "autofocus": True}

    def context(self) -> dict[str, Any]:
        return super().context() | self._cell()

    def _cell(self) -> dict[str, Any]:
        variable = self.variable
        return {
            "variable": variable,
            "url": link("variable", variable.project.code, variable.name),
            "cell": cells_by_variable(self.actor, [variable], [self.place])[variable.pk][0],
        }

    def act(self, data: dict[str, Any]) -> HttpResponse:
        values.set_value(self.actor, self.current, **data)
        return self.render(self._cell() | {"saved": True})
