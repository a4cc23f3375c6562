from collections import defaultdict
from collections.abc import Iterator

from variables.findings import fixes
from variables.findings.rule import Hit, Rule
from variables.models import Severity, Variable
from variables.wording import listed


def find() -> Iterator[Hit]:
    spellings: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    for variable_id, project_id, name in Variable.objects.filter(orphan=False).values_list("id", "project", "name"):
        spellings[project_id, name.casefold()][name] = variable_id
    for (project_id, _), variables in spellings.items():
        for name, variable_id in variables.items():
            if others := sorted(variables.keys() - {name}):
                yield Hit(
                    project_id=project_id,
                    variable_id=variable_id,
                    name=name,
                    severity=Severity.MEDIUM,
                    message=f"{name} differs only by case from {listed(others)}.",
                    evidence={"others": others},
                )


RULE = Rule(
    name="case-collision",
    title="Names that differ only by case",
    consequence="They are separate variables, so a slip of the shift key reads or writes the wrong one.",
    remedy="Rename or delete one of them.",
    find=find,
    fix=fixes.rename,
)
