"""A job and its steps. Texts that may hold references are kept as they were written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

from variables.types import Type

Scope = Literal["job", "root"]
OnError = Literal["stop", "continue"]
ON_ERROR = get_args(OnError)
Pairs = tuple[tuple[str, str], ...]
Steps = tuple["Step", ...]
Lines = dict[str, int]  # the line of each key; empty where the job came from JSON

MAX_ITERATIONS = 100_000


@dataclass(frozen=True, kw_only=True)
class Written:
    lines: Lines = field(default_factory=dict, compare=False, repr=False)

    @property
    def line(self) -> int | None:
        return min(self.lines.values(), default=None)


@dataclass(frozen=True, kw_only=True)
class Step(Written):
    kind: ClassVar[str]

    path: str
    """The step's place in its job, such as `2.do.1`. It depends on nothing but the job's structure."""
    name: str = ""
    retries: int = 0
    timeout: float | None = None
    repeatable: bool = False
    on_failure: Steps = ()

    @property
    def subject(self) -> str:
        """What follows the step's keyword."""
        return ""

    @property
    def summary(self) -> str:
        return self.name or " ".join([self.kind, *self.subject.split()])

    @property
    def blocks(self) -> dict[str, Steps]:
        """The steps inside this one, by the key that holds them."""
        return {"on_failure": self.on_failure} if self.on_failure else {}


@dataclass(frozen=True, kw_only=True)
class VariableStep(Step):
    variable: str

    @property
    def subject(self) -> str:
        return self.variable


@dataclass(frozen=True, kw_only=True)
class QueryStep(Step):
    sql: str
    source: str

    @property
    def subject(self) -> str:
        return self.sql


@dataclass(frozen=True, kw_only=True)
class MessageStep(Step):
    text: str

    @property
    def subject(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Loop(Step):
    do: Steps

    @property
    def blocks(self) -> dict[str, Steps]:
        return {"do": self.do, **super().blocks}


@dataclass(frozen=True, kw_only=True)
class Refresh(VariableStep):
    kind = "refresh"


@dataclass(frozen=True, kw_only=True)
class Set(VariableStep):
    kind = "set"
    to: str
    type: Type | None = None
    scope: Scope = "job"

    @property
    def subject(self) -> str:
        return f"{self.variable} to {self.to}"


@dataclass(frozen=True, kw_only=True)
class Increment(VariableStep):
    kind = "increment"
    by: str | None = None
    """None means 1, or one day."""
    scope: Scope = "job"

    @property
    def subject(self) -> str:
        return f"{self.variable} by {self.by}" if self.by else self.variable


@dataclass(frozen=True, kw_only=True)
class Capture(QueryStep):
    kind = "capture"
    types: tuple[tuple[str, Type], ...] = ()
    scope: Scope = "job"


@dataclass(frozen=True, kw_only=True)
class Sql(Step):
    kind = "sql"
    statements: tuple[str, ...]
    source: str
    autocommit: bool = False

    @property
    def subject(self) -> str:
        return "; ".join(self.statements)


@dataclass(frozen=True, kw_only=True)
class Copy(QueryStep):
    kind = "copy"
    target: str
    table: str

    @property
    def subject(self) -> str:
        return f"from {self.source} into {self.target}.{self.table}"


@dataclass(frozen=True, kw_only=True)
class Command(Step):
    kind = "command"
    arguments: tuple[str, ...]
    env: Pairs = ()

    @property
    def subject(self) -> str:
        return " ".join(self.arguments)


@dataclass(frozen=True, kw_only=True)
class If(Step):
    kind = "if"
    test: str
    then: Steps = ()
    otherwise: Steps = ()

    @property
    def subject(self) -> str:
        return self.test

    @property
    def blocks(self) -> dict[str, Steps]:
        branches = {"then": self.then, "else": self.otherwise}
        return {key: steps for key, steps in branches.items() if steps} | super().blocks


@dataclass(frozen=True, kw_only=True)
class While(Loop):
    kind = "while"
    test: str
    max_iterations: int | None = MAX_ITERATIONS

    @property
    def subject(self) -> str:
        return self.test


@dataclass(frozen=True, kw_only=True)
class For(Loop):
    kind = "for"
    variable: str
    on_error: OnError = "stop"


@dataclass(frozen=True, kw_only=True)
class ForRange(For):
    start: str
    end: str
    by: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.variable} from {self.start} to {self.end}" + (f" by {self.by}" if self.by else "")


@dataclass(frozen=True, kw_only=True)
class ForList(For):
    items: tuple[str, ...]

    @property
    def subject(self) -> str:
        return f"{self.variable} in {', '.join(self.items)}"


@dataclass(frozen=True, kw_only=True)
class ForQuery(For):
    sql: str
    source: str

    @property
    def subject(self) -> str:
        return f"{self.variable} in {self.sql}"


@dataclass(frozen=True, kw_only=True)
class Call(Step):
    kind = "call"
    job: str
    values: Pairs = ()
    """What `with` holds."""

    @property
    def subject(self) -> str:
        return self.job


@dataclass(frozen=True, kw_only=True)
class Publish(VariableStep):
    kind = "publish"


@dataclass(frozen=True, kw_only=True)
class Log(MessageStep):
    kind = "log"


@dataclass(frozen=True, kw_only=True)
class Sleep(Step):
    kind = "sleep"
    duration: str

    @property
    def subject(self) -> str:
        return self.duration


@dataclass(frozen=True, kw_only=True)
class Break(Step):
    kind = "break"


@dataclass(frozen=True, kw_only=True)
class Fail(MessageStep):
    kind = "fail"


@dataclass(frozen=True, kw_only=True)
class Schedule(Written):
    context: str
    cron: str
    day_offset: int | None = None
    values: Pairs = ()
    """What `with` holds."""


@dataclass(frozen=True, kw_only=True)
class Job(Written):
    steps: Steps
    parameters: tuple[str, ...] = ()
    day: str | None = None
    concurrency: int = 1
    schedules: tuple[Schedule, ...] = ()
    description: str = ""


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step, each before the steps inside it."""
    for step in steps:
        yield step
        for block in step.blocks.values():
            yield from walk(block)
