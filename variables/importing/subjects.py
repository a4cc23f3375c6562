"""Everything that the files say about one variable, beside what is stored about it."""

from collections import defaultdict
from dataclasses import dataclass, field

from variables import reading, sql
from variables.access import Actor
from variables.formats.records import DefinitionRecord, Place, ValueRecord
from variables.formats.spelling import Spelling, clues, telling
from variables.importing.gathering import Gathered, Series
from variables.importing.plans import Item, Options, Plan
from variables.importing.targets import Contexts, Projects
from variables.models import GLOBAL_ID, Context, Project, Variable
from variables.reading import Reading
from variables.records import PLAIN, Definition
from variables.types import TEXTUAL, can_store


@dataclass(slots=True)
class Subject:
    project: Project
    name: str
    place: Place
    stated: list[DefinitionRecord] = field(default_factory=list)
    implied: list[DefinitionRecord] = field(default_factory=list)
    values: list[tuple[Context, ValueRecord]] = field(default_factory=list)
    series: list[tuple[Context, Series]] = field(default_factory=list)
    existing: Variable | None = None
    current: dict[int, Reading] = field(default_factory=dict)  # by context id
    # What the import has made of it so far.
    variable_id: int = 0
    type: str = ""
    definition: Definition = PLAIN

    @property
    def qualified(self) -> str:
        return f"{self.project.code}.{self.name}"

    def holds(self, readings: dict[int, Reading]) -> bool:
        """Whether these readings already give every value that the files have."""
        return all(
            context.pk in readings and readings[context.pk].clear == record.value for context, record in self.values
        )


def collect(actor: Actor, gathered: Gathered, projects: Projects, contexts: Contexts, plan: Plan) -> list[Subject]:
    subjects: dict[tuple[int, str], Subject] = {}

    def subject_of(record: DefinitionRecord | ValueRecord | Series) -> Subject:
        project, name = projects.locate(record.project, record.name, record.place)
        if (key := (project.pk, name)) not in subjects:
            subjects[key] = Subject(project, name, record.place)
        return subjects[key]

    for definition in gathered.definitions:
        subject = subject_of(definition)
        (subject.implied if definition.implied else subject.stated).append(definition)
    for value in gathered.values:
        if context := contexts.get(value.context, value.place):
            subject_of(value).values.append((context, value))
        else:
            plan.counts["skip", "value"] += 1
    for series in gathered.series:
        if context := contexts.get(series.context, series.place):
            subject_of(series).series.append((context, series))
        else:
            plan.counts["skip", "history"] += series.count
    return _with_stored(actor, list(subjects.values()), plan)


def _with_stored(actor: Actor, subjects: list[Subject], plan: Plan) -> list[Subject]:
    """Adds the stored variables, and drops values that only repeat what GLOBAL gives the project."""
    project_ids = {subject.project.pk for subject in subjects} | {GLOBAL_ID}
    # One that PostgreSQL cannot hold is refused later, with its line.
    names = {subject.name for subject in subjects if can_store(subject.name)}
    named = Variable.objects.filter(project_id__in=project_ids, name__in=sql.texts(names))
    stored = {(variable.project_id, variable.name): variable for variable in named}
    contexts = {context.pk: context for subject in subjects for context, _ in subject.values}
    readings: dict[int, dict[int, Reading]] = defaultdict(dict)
    for each in reading.read_many(actor, [variable.pk for variable in stored.values()], contexts.values()):
        # Or a plan that found nothing to do would confirm a guess at a secret.
        if not each.secret or actor.can_write(each.project_id, contexts[each.context_id]):
            readings[each.variable_id][each.context_id] = each
    kept = []
    for subject in subjects:
        subject.existing = stored.get((subject.project.pk, subject.name))
        if subject.existing:
            subject.variable_id, subject.definition = subject.existing.pk, subject.existing.definition
            subject.current = readings[subject.variable_id]
        elif (shared := stored.get((GLOBAL_ID, subject.name))) and _repeats(subject, readings[shared.pk]):
            why = f"GLOBAL.{subject.name} has the same value."
            plan.add(Item("skip", "variable", subject.qualified, detail=why, place=str(subject.place)))
            continue
        kept.append(subject)
    return kept


def _repeats(subject: Subject, readings: dict[int, Reading]) -> bool:
    return bool(subject.values) and not subject.series and subject.holds(readings)


def spellings(subjects: list[Subject], options: Options) -> dict[str, Spelling]:
    """How each file writes dates and numbers, once the types show which of its values are such."""
    seen: dict[str, int] = defaultdict(int)
    for subject in subjects:
        for _, series in subject.series:
            seen[series.place.file] |= telling(series.value_clues, subject.type) | series.time_clues
        if subject.type not in TEXTUAL:
            texts = [(record.place, record.value) for _, record in subject.values]
            texts += [(record.place, record.fields.get("default")) for record in subject.stated + subject.implied]
            for place, text in texts:
                seen[place.file] |= telling(clues(text or ""), subject.type)
    chosen = options.spelling
    return defaultdict(lambda: chosen, {file: chosen.shown_by(shown) for file, shown in seen.items()})
