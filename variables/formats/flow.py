"""The order in which another tool's job reads and assigns variables, worked out from its steps and links."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from variables.formats import patience
from variables.records import UseRecord

MAX_LISTED = 500  # Actions that are kept for display. Every action counts towards the uses.


class Verb(StrEnum):
    DECLARE = "declare"
    READ = "read"
    TEST = "test"
    SET = "set"
    MAY_SET = "may set"  # In a branch of the step's own code.
    REFRESH = "refresh"
    INCREMENT = "increment"
    PASS = "pass"  # Assigns for a caller or a callee. The job's own later steps do not see it.


_READING = {Verb.READ, Verb.TEST, Verb.INCREMENT}
_BINDING = {Verb.SET, Verb.REFRESH, Verb.INCREMENT}


class Action(NamedTuple):
    verb: Verb
    name: str


@dataclass
class Step:
    title: str
    actions: list[Action] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)


def reads(names: Iterable[str]) -> list[Action]:
    return [Action(Verb.READ, name) for name in dict.fromkeys(names)]


class Flow:
    """Steps by key. One that no link leads to from `starts` names its variables and never runs."""

    def __init__(self, steps: Mapping[str, Step], starts: Sequence[str]) -> None:
        self.steps = steps
        self.starts = [key for key in starts if key in steps]
        self.loops: list[str] = []  # The titles of the steps that a link goes back to.
        self.reached = self._walk()

    @classmethod
    def in_order(
        cls, running: Iterable[Step], idle: Iterable[Step] = (), skips: Iterable[tuple[int, int]] = ()
    ) -> "Flow":
        """Each of `skips` has the positions of a step and of a later one to which it may jump."""
        steps = {str(number): Step(step.title, step.actions, [str(number + 1)]) for number, step in enumerate(running)}
        for source, target in skips:
            steps[str(source)].successors.append(str(target))
        return cls(steps | {f"idle {number}": step for number, step in enumerate(idle)}, ["0"])

    def ordered(self) -> list[Step]:
        return [self.steps[key] for key in dict.fromkeys([*self.reached, *self.steps])]

    def actions(self) -> list[Action]:
        return [action for step in self.ordered() for action in step.actions]

    def uses(self) -> dict[str, UseRecord]:
        """By name, in the order of first use."""
        verbs: dict[str, set[Verb]] = {}
        for verb, name in self.actions():
            verbs.setdefault(name, set()).add(verb)
        early = self._read_before_assigned()
        return {
            name: UseRecord(
                name,
                reads=bool(used & _READING),
                assigns=bool(used & {*_BINDING, Verb.MAY_SET, Verb.PASS}),
                reads_first=name in early,
            )
            for name, used in verbs.items()
        }

    def details(self) -> dict[str, Any]:
        listed = [
            {"step": step.title, "action": verb.value, "variable": name}
            for step in self.ordered()
            for verb, name in dict.fromkeys(step.actions)
        ]
        return {"order": listed[:MAX_LISTED], "loops": self.loops}

    def _following(self, key: str) -> list[str]:
        patience.check()
        return [successor for successor in self.steps[key].successors if successor in self.steps]

    def _walk(self) -> list[str]:
        """The steps that can run, each before those that follow it. A long job must not exhaust the stack."""
        finished: list[str] = []
        open_by_key: dict[str, bool] = {}
        pending = [(key, False) for key in self.starts]
        while pending:
            key, leaving = pending.pop()
            if leaving:
                open_by_key[key] = False
                finished.append(key)
            elif key not in open_by_key:
                open_by_key[key] = True
                pending += [(key, True), *((successor, False) for successor in self._following(key))]
            elif open_by_key[key] and self.steps[key].title not in self.loops:
                self.loops.append(self.steps[key].title)
        return finished[::-1]

    def _read_before_assigned(self) -> set[str]:
        """The names that some path from the start reads without having assigned them."""
        early: set[str] = set()
        # Sets of names as bits, since every step has one.
        names = dict.fromkeys(action.name for action in self.actions())
        positions = {name: position for position, name in enumerate(names)}
        assigned_before = dict.fromkeys(self.starts, 0)
        stale = set(self.starts)
        while stale:
            for key in self.reached:
                if key not in stale:
                    continue
                stale.remove(key)
                assigned = _after(self.steps[key], assigned_before[key], positions, early)
                for successor in self._following(key):
                    known = assigned_before.get(successor)
                    if known is None or known & ~assigned:
                        assigned_before[successor] = assigned if known is None else known & assigned
                        stale.add(successor)
        return early


def _after(step: Step, assigned: int, positions: Mapping[str, int], early: set[str]) -> int:
    for verb, name in step.actions:
        if verb in _READING and not assigned >> positions[name] & 1:
            early.add(name)
        if verb in _BINDING:
            assigned |= 1 << positions[name]
    return assigned
