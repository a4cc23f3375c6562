"""Packages, procedures, scenarios and load plans as consumers, with the definitions that they froze."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from variables.formats.flow import Flow, Verb
from variables.formats.odi import steps
from variables.formats.odi.definitions import Fields, changed_at, frozen_in_load_plan, frozen_in_scenario
from variables.formats.odi.directory import Directory, split
from variables.formats.odi.repository import Repository, Row
from variables.formats.odi.steps import Names, qualified
from variables.formats.records import DefinitionRecord, Note, Record, UsageRecord
from variables.formats.versions import newest_versions
from variables.records import COPIED_FIELDS, GLOBAL, ConsumerRecord, UseRecord

TOOL = "odi"
_PARAMETER = {"1": True, "0": False}
_NAMES = {"package": "pack_name", "procedure": "trt_name"}  # Of the kinds that live in folders.
_IDS = ("i_folder", "i_package", "i_trt", "global_id")
_PROCEDURE = "U"  # The other rows of SNP_TRT are knowledge modules.


@dataclass
class Copy:
    """A variable as a scenario or a load plan holds it."""

    row: Row
    fields: Fields
    parameter: bool | None


@dataclass
class Draft:
    repository: Repository
    row: Row
    kind: str
    name: str
    project: str | None
    flow: Flow
    version: str = ""
    copies: dict[str, Copy] = field(default_factory=dict)
    folder: str = ""

    @property
    def identity(self) -> tuple[str | None, ...]:
        return self.repository.context, self.project, self.kind, self.name, self.version

    def known_by(self) -> dict[str, list[str]]:
        """It keeps its ids when it is moved, and its folder when it is made anew."""
        if not self.folder or self.kind not in _NAMES:
            return {}
        ids = [f"{column} {self.row.id(column)}" for column in _IDS if self.row.id(column)]
        name = self.row.word(_NAMES[self.kind])
        return {"known_by": [f"{name} ({mark})" for mark in (self.folder, *ids)]}

    def uses(self) -> tuple[UseRecord, ...]:
        # Any variable can become a launch parameter when a scenario is generated, so a design does not say.
        uses = {name: replace(use, parameter=None) for name, use in self.flow.uses().items()}
        for verb, name in self.flow.actions():
            if verb == Verb.DECLARE:
                uses[name] = replace(uses[name], parameter=True)
        for name, copy in self.copies.items():
            # ODI freezes only what a step names, so one that no step here explains is read by text not seen.
            use = uses.get(name, UseRecord(name, reads=True, reads_first=True))
            frozen = {key: copy.fields[key] for key in COPIED_FIELDS if key in copy.fields}
            uses[name] = replace(use, parameter=copy.parameter, frozen=frozen)
        return tuple(uses.values())


class Consumers:
    def __init__(self, directory: Directory, home: str | None) -> None:
        """What names no project, such as a scenario without variables, goes to the only one, or else to `home`."""
        self.directory = directory
        self.known = _known_names(directory)
        everywhere = _sole(self.known.keys())
        self.homes = {id(each): _sole(_codes_in(each)) or everywhere or home for each in directory.repositories}
        drafts = [*self._load_plans(), *self._packages(), *self._procedures(), *self._scenarios()]
        # Oldest first, so the latest copy of an object or of a definition replaces the others.
        drafts.sort(key=lambda draft: (draft.kind == "scenario", changed_at(draft.row) or _LONG_AGO))
        self._tell_apart(drafts)
        self.drafts = list({draft.identity: draft for draft in drafts}.values())

    def _tell_apart(self, drafts: list[Draft]) -> None:
        """A package's or a procedure's name is unique only in its folder, so namesakes get that added."""
        for draft in drafts:
            draft.folder = self.directory.folder_of(draft.repository, draft.row)
        distinct = {(draft.identity, draft.folder) for draft in drafts if draft.folder}
        folders = Counter(identity for identity, _ in distinct)
        for draft in drafts:
            if draft.folder and folders[draft.identity] > 1:
                draft.name = f"{draft.name} ({draft.folder})"

    def implied_definitions(self) -> Iterator[DefinitionRecord]:
        """An execution repository has no design, so the latest frozen copy stands in for it."""
        implied: dict[str, DefinitionRecord] = {}
        for draft in self.drafts:
            for name, copy in draft.copies.items():
                fields = {**implied[name].fields, **copy.fields} if name in implied else copy.fields
                implied[name] = DefinitionRecord(copy.row.place, *split(name), fields, implied=True)
        yield from implied.values()

    def records(self) -> Iterator[Record]:
        newest = newest_versions((_lineage(draft), draft.version) for draft in self.drafts)
        for draft in self.drafts:
            place, uses = draft.row.place, draft.uses()
            if draft.project is None and not uses:
                yield Note(place, "It uses no variables and names no project.", f"The {draft.kind} {draft.name}")
                continue
            consumer = ConsumerRecord(
                TOOL,
                draft.kind,
                draft.name,
                draft.version,
                uses=uses,
                superseded=draft.version != newest[_lineage(draft)],
                origin=place.file,
                details=draft.flow.details() | draft.known_by(),
            )
            yield UsageRecord(place, draft.project, draft.repository.context, consumer, draft.folder)

    def _packages(self) -> Iterator[Draft]:
        for repository, row in self.directory.each("snp_package"):
            scenarios = repository.where("snp_scen", i_package=row.id("i_package"))
            frozen = [qualified(each) for scenario in scenarios for each in _frozen(repository, scenario)]
            project = self.directory.project_of(repository, row) or self._project_among(repository, frozen)
            flow = steps.package_flow(self.directory, repository, row, Names(self.known, project))
            yield Draft(repository, row, "package", row.name("pack_name"), project, flow)

    def _procedures(self) -> Iterator[Draft]:
        for repository, row in self.directory.each("snp_trt"):
            if row.word("trt_type") in (_PROCEDURE, ""):
                project = self.directory.project_of(repository, row) or self.homes[id(repository)]
                flow = steps.procedure_flow(repository, row, Names(self.known, project))
                yield Draft(repository, row, "procedure", row.name("trt_name"), project, flow)

    def _scenarios(self) -> Iterator[Draft]:
        for repository, row in self.directory.each("snp_scen"):
            copies = _scenario_copies(repository, row)
            # Its variables come first, as they do in an execution repository, which has nothing else.
            project = _commonest_project(copies)
            if project is None and (source := self.directory.source_of(repository, row)):
                project = self.directory.project_of(*source)
            project = project or self._project_among(repository, copies)
            flow = steps.scenario_flow(repository, row, Names(self.known, project))
            name, version = row.name("scen_name"), row.word("scen_version")
            yield Draft(repository, row, "scenario", name, project, flow, version, copies)

    def _load_plans(self) -> Iterator[Draft]:
        for repository, row in self.directory.each("snp_load_plan"):
            copies = {
                qualified(each): Copy(each, _with_source(frozen_in_load_plan(repository, each), each), True)
                for each in repository.where("snp_lp_var", i_load_plan=row.id("i_load_plan"))
            }
            project = self._project_among(repository, copies)
            flow = steps.load_plan_flow(repository, row, Names(self.known, project))
            yield Draft(repository, row, "load-plan", row.name("load_plan_name"), project, flow, "", copies)

    def _project_among(self, repository: Repository, names: Collection[str]) -> str | None:
        return _commonest_project(names) or self.homes[id(repository)] or (GLOBAL if names else None)


_LONG_AGO = datetime.fromisoformat("0001-01-01")


def _lineage(draft: Draft) -> str:
    return f"{draft.repository.context} {draft.kind} {draft.name}"


def _sole(codes: Iterable[str | None]) -> str | None:
    projects = set(codes) - {GLOBAL, None}
    return projects.pop() if len(projects) == 1 else None


def _codes_in(repository: Repository) -> list[str]:
    frozen = [*repository.rows("snp_var_scen"), *repository.rows("snp_lp_var")]
    return [row.word("project_code") for row in repository.rows("snp_project")] + [
        split(row["var_name"])[0] for row in frozen
    ]


def _commonest_project(names: Iterable[str]) -> str | None:
    counts = Counter(code for code, _ in map(split, sorted(names)) if code != GLOBAL)
    return counts.most_common(1)[0][0] if counts else None


def _known_names(directory: Directory) -> dict[str | None, set[str]]:
    known: dict[str | None, set[str]] = defaultdict(set)
    for _, row in directory.each("snp_project"):
        known[row.word("project_code")] = set()
    for repository, row in directory.each("snp_var"):
        known[directory.project_of(repository, row)].add(row.word("var_name"))
    for repository, row in directory.each("snp_step"):
        if named := directory.variable_of(repository, row):
            known[named[0]].add(named[1])
    for table in ("snp_package", "snp_trt"):
        for found in directory.each(table):
            known.setdefault(directory.project_of(*found), set())
    for table in ("snp_var_scen", "snp_lp_var"):
        for _, row in directory.each(table):
            code, name = split(row["var_name"])
            known[code].add(name)
    return dict(known)


def _frozen(repository: Repository, scenario: Row) -> list[Row]:
    return repository.where("snp_var_scen", scen_no=scenario.id("scen_no"))


def _scenario_copies(repository: Repository, scenario: Row) -> dict[str, Copy]:
    copies = {}
    for row in _frozen(repository, scenario):
        fields = frozen_in_scenario(repository, row)
        if description := repository.runtime_text(row, "i_txt_var"):
            fields["description"] = description
        copies[qualified(row)] = Copy(row, fields, _PARAMETER.get(row.id("var_param")))
    for step in repository.where("snp_scen_step", scen_no=scenario.id("scen_no")):
        refreshes = step.word("step_type") == steps.REFRESH and step.word("var_name")
        if refreshes and (copy := copies.get(qualified(step))):
            for task, sql in steps.task_texts(repository, step):
                copy.fields = _with_source(copy.fields | {"refresh_sql": sql}, task)
    return copies


def _with_source(fields: Fields, row: Row) -> Fields:
    source = row.word("def_lschema_name") or row.word("lschema_name")
    return fields | {"refresh_source": source} if fields.get("refresh_sql") else fields
