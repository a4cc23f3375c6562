"""What the steps of packages, procedures, scenarios and load plans do with variables."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from variables.formats.flow import Action, Flow, Step, Verb, reads
from variables.formats.odi.directory import Directory, split
from variables.formats.odi.repository import Repository, Row, joined
from variables.formats.odi.sql import references
from variables.records import GLOBAL, MAX_NAME

REFRESH = "V"
_VERBS = {"VD": Verb.DECLARE, REFRESH: Verb.REFRESH, "VS": Verb.SET, "VE": Verb.TEST}
_LAUNCH = re.compile(r"(?:Odi|Snps)Start(?:Scen|LoadPlan)\b", re.IGNORECASE)
_ARGUMENT = re.compile(r"""(?<![^\s"'])-(\w+)\.(\w+)=""")


@dataclass(frozen=True)
class Names:
    """The variables that a text can mean. `#temp` and a script's comments are not among them."""

    known: Mapping[str | None, Collection[str]]  # By project. None: one whose code the files do not give.
    project: str | None

    def spelled(self, project: str | None, name: str) -> str:
        return f"{project}.{name}" if project else name

    def bare(self, name: str) -> str | None:
        for project in (self.project, GLOBAL):
            if name in self.known.get(project, ()):
                return self.spelled(project, name)
        return None

    def actions(self, text: str | None) -> list[Action]:
        named = (self._meaning(*reference) for reference in references(text or ""))
        passed = _ARGUMENT.findall(text) if text and _LAUNCH.search(text) else []
        return reads(filter(None, named)) + [Action(Verb.PASS, f"{code}.{name}") for code, name in passed]

    def _meaning(self, sigil: str, first: str, second: str) -> str | None:
        if not second or (first not in self.known and first != GLOBAL):
            return self.bare(first)
        names = self.known.get(first, ())
        stem = second[: MAX_NAME + 1]
        while stem and stem not in names:  # `#SALES.YEAR_totals`
            stem = stem.rpartition("_")[0]
        if stem:
            return f"{first}.{stem}"
        return f"{first}.{second}" if sigil == "#" else None


def procedure_flow(repository: Repository, procedure: Row, names: Names) -> Flow:
    lines = repository.where("snp_line_trt", i_trt=procedure.id("i_trt"))
    return Flow.in_order(
        Step(
            line.word("sql_name"),
            names.actions(repository.design_text(line, "col_i_txt"))
            + names.actions(repository.design_text(line, "def_i_txt")),
        )
        for line in sorted(lines, key=lambda line: line.number("ord_trt"))
    )


def package_flow(directory: Directory, repository: Repository, package: Row, names: Names) -> Flow:
    rows = repository.where("snp_step", i_package=package.id("i_package"))
    return _linked(rows, "i_step", [_package_actions(directory, repository, row, names) for row in rows])


def _package_actions(directory: Directory, repository: Repository, row: Row, names: Names) -> list[Action]:
    if row.word("step_type") not in _VERBS:
        procedure = directory.find(repository, row, "trt")
        called = procedure_flow(*procedure, names).actions() if procedure else []
        return called + names.actions(repository.design_text(row, "i_txt_action"))
    if row.word("step_type") == REFRESH:
        variable = directory.find(repository, row, "var")
        text = variable.repository.design_text(variable.row, "i_txt_var_in") if variable else None
    else:
        text = row["var_value"] or repository.design_text(row, "i_txt_var_value")
    # Before 12c a step has only its variable's id, but it is named after the variable unless renamed.
    named = directory.variable_of(repository, row)
    name = names.spelled(*named) if named else names.bare(row.word("step_name"))
    return names.actions(text) + ([_variable_action(row, name)] if name else [])


def scenario_flow(repository: Repository, scenario: Row, names: Names) -> Flow:
    rows = repository.where("snp_scen_step", scen_no=scenario.id("scen_no"))
    return _linked(rows, "nno", [_scenario_actions(repository, row, names) for row in rows])


def _scenario_actions(repository: Repository, row: Row, names: Names) -> list[Action]:
    kind = row.word("step_type")
    if kind in _VERBS and kind != REFRESH:
        texts = [row["var_value"] or row["var_long_value"] or repository.runtime_text(row, "i_txt_var_value")]
    else:
        texts = [text for _, text in task_texts(repository, row)]
    actions = [action for text in texts for action in names.actions(text)]
    if kind in _VERBS and row.word("var_name"):
        actions.append(_variable_action(row, qualified(row)))
    return actions


def task_texts(repository: Repository, step: Row) -> Iterator[tuple[Row, str]]:
    """The commands of a scenario's step, in order, each with its task. Encrypted ones are left out."""
    ids = {"scen_no": step.id("scen_no"), "nno": step.id("nno")}
    tasks = {
        task.number("scen_task_no"): task
        for table in ("snp_scen_txt", "snp_scen_task")
        for task in repository.where(table, **ids)
    }
    for number, task in sorted(tasks.items()):
        pieces = repository.where("snp_scen_txt", **ids, scen_task_no=str(number))
        on_source = task["col_txt"] or joined(piece for piece in pieces if piece.word("ord_type") == "C")
        on_target = task["def_txt"] or joined(piece for piece in pieces if piece.word("ord_type") != "C")
        if not task.word("def_enc_key"):
            yield from ((task, text) for text in (on_source, on_target) if text)


def load_plan_flow(repository: Repository, plan: Row, names: Names) -> Flow:
    """A value that a step sets reaches the steps below it, and not its siblings, so the links are the tree's."""
    rows = repository.where("snp_lp_step", i_load_plan=plan.id("i_load_plan"))
    rows = sorted(rows, key=lambda row: row.number("step_order"))
    steps = {
        row.id("i_lp_step"): Step(row.word("lp_step_name"), _load_plan_actions(repository, row, names)) for row in rows
    }
    for row in rows:
        if row.id("par_i_lp_step") in steps and row.word("ind_enabled") != "0":
            steps[row.id("par_i_lp_step")].successors.append(row.id("i_lp_step"))
    return Flow(steps, [row.id("i_lp_step") for row in rows if not row.id("par_i_lp_step")])


def _load_plan_actions(repository: Repository, row: Row, names: Names) -> list[Action]:
    actions = []
    for assigned in repository.where("snp_lp_step_var", i_lp_step=row.id("i_lp_step")):
        actions += names.actions(assigned["var_value"] or assigned["var_long_value"])
        actions.append(Action(Verb.SET, qualified(assigned)))
    actions += names.actions(row["var_value"] or row["var_long_value"])
    return actions + ([Action(Verb.TEST, qualified(row))] if row.word("var_name") else [])


def qualified(row: Row) -> str:
    return ".".join(split(row.name("var_name")))


def _variable_action(row: Row, name: str) -> Action:
    verb = _VERBS[row.word("step_type")]
    adds = row.word("var_op") == "+" or (row.word("var_incr") and row.word("var_op") != "=")
    return Action(Verb.INCREMENT if verb == Verb.SET and adds else verb, name)


def _linked(rows: list[Row], key: str, actions: list[list[Action]]) -> Flow:
    """A link names the next step by `key`: its id in a package, its ordinal in a scenario."""
    steps = {
        row.id(key): Step(row.word("step_name"), own, [row.id("ok_next_step"), row.id("ko_next_step")])
        for row, own in zip(rows, actions, strict=True)
    }
    # A step that is not linked in has a negative ordinal.
    first = min(rows, key=lambda row: (row.number("nno") < 0, row.number("nno")), default=None)
    return Flow(steps, [first.id(key)] if first else [])
