"""From the projects and contexts that files name to ours, which are created where they are missing."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

from variables import projects
from variables.access import Actor
from variables.errors import nearest
from variables.formats.records import IN_NAME, Place
from variables.importing.gathering import Gathered
from variables.importing.plans import Item, Options, Plan, placed
from variables.models import Context, Project, Variable
from variables.records import GLOBAL

Known = TypeVar("Known")


def _match(known: dict[str, Known], name: str) -> Known | None:
    """The tools are careless of letter case in these names, so Prod is PROD unless both exist."""
    if name in known:
        return known[name]
    return next((value for key, value in known.items() if _folded(key) == _folded(name)), None)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _only(names: Iterable[str | None]) -> str | None:
    return distinct.pop() if len(distinct := set(names)) == 1 else None


class Projects:
    def __init__(self, actor: Actor, gathered: Gathered, options: Options, plan: Plan) -> None:
        self.actor, self.options, self.plan = actor, options, plan
        self.known = {project.code: project for project in Project.objects.all()}
        self.titles = {record.code: record.name for record in gathered.projects}
        self.renamed: dict[str, str] = {}
        self._found: dict[str | None, Project] = {}
        sure = {record.code for record in gathered.projects if not record.guessed}
        for record in gathered.projects:
            if record.code not in sure and record.code not in self.renamed:
                self.renamed[record.code] = self._guess(record.code, record.name, record.place)
        # One project's plain values, such as an export of ours, go where the user says.
        named = _only(value.project for value in gathered.values if value.project != GLOBAL)
        plain = not (gathered.series or gathered.usages or gathered.projects)
        if options.project and named and named != IN_NAME and plain:
            self.renamed[named] = options.project
        for record in gathered.projects:
            self.get(record.code, record.place)

    @property
    def used(self) -> list[Project]:
        return list(dict.fromkeys(self._found.values()))

    def _guess(self, code: str, title: str, place: Place) -> str:
        namesake = next((each.code for each in self.known.values() if title and each.name == title), None)
        if not (self.options.project or namesake):
            self.plan.note(place, f"The file lacks the project's code, so {code} is used. Give the real one.")
        return self.options.project or namesake or code

    def get(self, code: str | None, place: Place) -> Project:
        if code not in self._found:
            wanted = self.renamed.get(code, code) if code else self.options.project
            if not wanted:
                raise place.invalid("the file names no project. Choose one.", field="project", option="project")
            project = _match(self.known, wanted) or self._create(wanted, place)
            self.actor.require_read(project.pk)
            self._found[code] = project
        return self._found[code]

    def _create(self, code: str, place: Place) -> Project:
        self.actor.require_admin(f"create the project {code}")
        with placed(place):
            fields = {"name": self.titles.get(code, "")}
            self.known[code], _ = projects.save_project(self.actor, code, fields, reason=self.options.reason)
        self.plan.add(Item("create", "project", code, detail=self.titles.get(code, ""), place=str(place)))
        return self.known[code]

    @cached_property
    def _dotted_names(self) -> set[str]:
        """An exact name wins over reading it as a qualified one."""
        dotted = Variable.objects.filter(project__code=self.options.project, name__contains=".")
        return set(dotted.values_list("name", flat=True))

    def locate(self, code: str | None, name: str, place: Place) -> tuple[Project, str]:
        """The project and bare name. With a project chosen, `db.host` is a name and `GLOBAL.YEAR` is not."""
        if code != IN_NAME:
            return self.get(code, place), name
        prefix, _, rest = name.partition(".")
        chosen = self.options.project
        if rest and chosen and ((prefix != chosen and prefix not in self.known) or name in self._dotted_names):
            rest = ""
        return (self.get(prefix, place), rest) if rest else (self.get(None, place), name)


class Contexts:
    def __init__(self, actor: Actor, gathered: Gathered, options: Options, plan: Plan) -> None:
        self.actor, self.options, self.plan = actor, options, plan
        self.known = {context.name: context for context in Context.objects.all()}
        self.mapping = dict(options.mapping)
        self._new: set[str] = set()
        self._found: dict[str | None, Context | None] = {}
        # One context's plain values, such as Production.properties alone, go where the user says.
        named = _only(value.context for value in gathered.values)
        plain = not (gathered.series or gathered.contexts)
        if options.context and named and plain and _match(self.mapping, named) is None:
            self.mapping[named] = options.context
        for record in gathered.contexts:
            self.get(record.code, record.place)

    def get(self, name: str | None, place: Place) -> Context | None:
        """None for a context that the user skips."""
        if name not in self._found:
            mapped = _match(self.mapping, name) if name else self.options.context or None
            if (wanted := name if mapped is None else mapped) is None:
                raise place.invalid("the file names no context. Choose one.", field="context", option="context")
            context = (_match(self.known, wanted) or self._create(wanted, place)) if wanted else None
            self._found[name] = context
            self._report(name, context, place)
        return self._found[name]

    def _create(self, name: str, place: Place) -> Context:
        self.actor.require_admin(f"create the context {name}. Map it to one that exists, or skip it")
        zone = self.options.timezone or "UTC"
        protected = _folded(name) in map(_folded, self.options.protect)
        with placed(place):
            fields = {"timezone": zone, "protected": protected}
            self.known[name], _ = projects.save_context(self.actor, name, fields, reason=self.options.reason)
        self._new.add(name)
        detail = f"{zone}, {'protected' if protected else 'not protected'}"
        self.plan.add(Item("create", "context", name, detail=detail, place=str(place)))
        return self.known[name]

    def _report(self, name: str | None, context: Context | None, place: Place) -> None:
        if context is None:
            self.plan.add(Item("skip", "context", name or "", detail="It is mapped to nothing.", place=str(place)))
        self.plan.contexts.append(
            {
                "in_files": name or "",
                "name": context.name if context else "",
                "new": bool(context and context.name in self._new),
                "timezone": context.timezone if context else "",
                "protected": bool(context and context.protected),
            }
        )

    def report_unused(self) -> None:
        """A mistyped mapping would otherwise pass in silence."""
        named = {name: name for name in self._found if name}
        for name in self.options.mapping:
            if _match(named, name) is None:
                self.plan.note("", f"The files name no context {name} to map.{nearest(name, named)}")
        used = {context.name: context for context in self._found.values() if context}
        if named and self.options.context and _match(used, self.options.context) is None:
            advice = "Map one of them to it."
            self.plan.note("", f"The files name their contexts, so nothing goes to {self.options.context}. {advice}")
        for name in self.options.protect:
            if not ((context := _match(self.known, name)) and context.protected):
                self.plan.note("", f"{name} is not a new context of this import, so it is not made protected.")
