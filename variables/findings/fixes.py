"""The fixes that several rules share."""

from variables.access import Actor
from variables.findings.rule import Fix
from variables.models import Finding


def address(finding: Finding) -> tuple[str, str]:
    return (finding.owner.code, finding.name)


def may_write(actor: Actor, finding: Finding) -> bool:
    return finding.context is not None and actor.can_write(finding.owner.pk, finding.context)


def may_define(actor: Actor, finding: Finding) -> bool:
    variable = finding.variable
    if variable and (variable.owner or (variable.constant and not actor.is_admin)):
        return False
    return actor.can_edit(finding.owner.pk)


def may_redefine(actor: Actor, finding: Finding) -> bool:
    """A new name, a new default and a deletion reach protected contexts."""
    return may_define(actor, finding) and actor.can_operate(finding.owner.pk)


def may_read(actor: Actor, finding: Finding) -> bool:
    return actor.can_read(finding.project_id)


def in_context(label: str, page: str, finding: Finding) -> Fix:
    return Fix(label, page, may_write, address(finding), {"context": str(finding.context)})


def of_definition(label: str, page: str, finding: Finding) -> Fix:
    return Fix(label, page, may_redefine, address(finding))


def archive(finding: Finding) -> Fix | None:
    """A mirror archives its own variables' rows, once they are gone from ODI."""
    if finding.variable and not finding.variable.owner and finding.head and finding.head.live:
        return in_context(f"Archive in {finding.context}", "variable-archive", finding)
    return None


def rename(finding: Finding) -> Fix:
    return of_definition("Rename", "variable-rename", finding)
