"""The jobs and scenarios of an import, registered as consumers."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from variables import consumers
from variables.access import Actor
from variables.errors import Invalid
from variables.formats.records import UsageRecord
from variables.formats.spelling import Spelling
from variables.importing.namesakes import named_apart
from variables.importing.plans import Item, Options, Plan
from variables.importing.targets import Contexts, Projects
from variables.models import Context, Project
from variables.records import MAX_INDEXED, ConsumerRecord, UseRecord


def register(
    actor: Actor,
    usages: list[UsageRecord],
    projects: Projects,
    contexts: Contexts,
    spellings: dict[str, Spelling],
    options: Options,
    plan: Plan,
) -> None:
    by_project: dict[Project, list[UsageRecord]] = defaultdict(list)
    for usage in usages:
        named, context = usage.context or usage.consumer.context, None
        if (named or options.context) and not (context := contexts.get(named, usage.place)):
            plan.counts["skip", "consumer"] += 1
            continue
        uses = tuple(_tidied(use, projects, spellings[usage.place.file]) for use in usage.consumer.uses)
        record = replace(usage.consumer, context=context.name if context else None, uses=uses)
        by_project[projects.get(usage.project, usage.place)].append(replace(usage, consumer=record))
    for project, its_usages in sorted(by_project.items(), key=lambda pair: pair[0].pk):
        actor.require_edit(project.pk)
        records = list(named_apart(project, its_usages))
        for usage, record in zip(its_usages, records, strict=True):
            if len(record.name + record.version) > MAX_INDEXED:
                raise usage.place.invalid(f"a name and its version may have at most {MAX_INDEXED} characters.")
        _require_contexts(actor, project, records)
        _register(project, records, plan)


def _require_contexts(actor: Actor, project: Project, records: list[ConsumerRecord]) -> None:
    """What a protected context is said to run decides its findings, so changing that needs an operator."""
    for context in Context.objects.filter(name__in={record.context for record in records}):
        if not actor.can_write(project.pk, context):
            # The refusal rolls this back.
            counts = consumers.register(project, [record for record in records if record.context == context.name])
            if counts["created"] or counts["changed"]:
                actor.require_write(project.pk, context, None)


def _tidied(use: UseRecord, projects: Projects, spelling: Spelling) -> UseRecord:
    """With our project's code, and a frozen default that is spelled as a stored one would be."""
    code, _, name = use.name.partition(".")
    if name and code in projects.renamed:
        use = replace(use, name=f"{projects.renamed[code]}.{name}")
    if (type := use.frozen.get("type")) and (default := use.frozen.get("default")):
        with suppress(Invalid):
            return replace(use, frozen={**use.frozen, "default": spelling.value(type, default)})
    return use


def _register(project: Project, records: list[ConsumerRecord], plan: Plan) -> None:
    origins = dict(project.consumers.values_list("pk", "origin"))
    counts = consumers.register(project, records)
    plan.unchanged("consumer", counts["unchanged"])
    if changed := counts["changed"]:
        plan.add(Item("change", "consumer", project.code, detail=f"{changed:,} of its consumers", count=changed))
        _note_replaced(project, origins, plan)
    for new in project.consumers.filter(pk__gt=max(origins, default=0)).select_related("context").order_by("pk"):
        name = f"{project.code}.{new.name} {new.version}".strip()
        context = new.context.name if new.context else ""
        plan.add(Item("create", "consumer", name, context, f"{new.tool} {new.kind}", new.origin))


def _note_replaced(project: Project, origins: dict[int, str], plan: Plan) -> None:
    """Nothing in a Kettle or Hop file tells a job that has moved from its copy in another folder."""
    for id, name, now in project.consumers.filter(tool__in=("kettle", "hop")).values_list("pk", "name", "origin"):
        shorter, longer = sorted((f"/{origins.get(id, now)}", f"/{now}"), key=len)
        if not longer.endswith(shorter):
            plan.note(now, f"It replaces {name}, which came from {origins[id]}. To keep both, import them together.")
