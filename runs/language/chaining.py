"""Whether one iteration of a loop loads by a watermark that another moves."""

from collections import Counter
from contextlib import suppress

from runs.language import steps
from runs.language.conditions import Condition
from runs.language.names import Names
from runs.language.usage import Flow
from variables.errors import Invalid


def chained_marks(flow: Flow, loop: steps.For) -> list[str]:
    """The watermarks that the loop moves, and by which more than one of its iterations may load."""
    moved: set[str] = set()
    branches: Counter[str] = Counter()  # how many branches for one iteration use each key

    def used(block: steps.Steps, *, in_branch: bool) -> set[str]:
        keys: set[str] = set()
        for step in block:
            with suppress(Invalid):  # `checking` reports it
                moved.update(flow.assigns_of(step))
                keys |= flow.uses_of(step)
                for name, inner in step.blocks.items():
                    if not in_branch and name == "then" and _picks_one(step, loop, flow.names):
                        branches.update(used(inner, in_branch=True))
                    else:
                        keys |= used(inner, in_branch=in_branch)
        return keys

    shared = used(loop.do, in_branch=False) | {key for key, count in branches.items() if count > 1}
    return sorted(key for key in moved & shared if (own := flow.names.definition(key)) and own.watermark)


def _picks_one(step: steps.Step, loop: steps.For, names: Names) -> bool:
    """Whether the step is an `if` that holds for one of the loop's values alone."""
    if not isinstance(step, steps.If):
        return False
    test = Condition(step.test, names)
    plain = [(each.key, bool(each.format)) for each in test.references] == [(names.key(loop.variable), False)]
    return plain and test.operator == "=" and not test.negated
