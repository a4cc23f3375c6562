"""Some additions must be listed in several layers, which cannot import one another. These say which was missed."""

from pkgutil import iter_modules

import pytest

from etlvars.cli import parser
from runs import databases
from runs.engine.steps import PERFORMERS
from runs.language.grammar import STEP_FORMS
from runs.language.statements import committing_word
from runs.language.tokens import DIALECTS
from runs.mirrors.remote import CATALOGS
from runs.pages.step_kinds import STEP_KINDS
from tests.manual import ROOT, spans
from variables import exporting
from variables.findings import rules
from variables.formats.readers import NAMED


def modules(package):
    return {each.name for each in iter_modules(package.__path__)}


def quoted_in(page):
    return {span.partition(":")[0] for span in spans(ROOT / "docs" / f"{page}.md")}


def test_each_rule_is_listed_and_explained():
    assert {name.replace("_", "-") for name in modules(rules)} == rules.RULES.keys()
    assert rules.RULES.keys() <= quoted_in("findings")


def test_each_kind_of_step_is_read_performed_shown_and_explained():
    assert STEP_FORMS.keys() == PERFORMERS.keys()
    assert {step.kind for step in STEP_FORMS} == STEP_KINDS.keys()
    assert STEP_KINDS.keys() <= quoted_in("project-file")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_is_connected_to_read_and_mirrored(dialect):
    assert dialect in modules(databases)
    assert committing_word("COMMIT", dialect) == "COMMIT"
    assert dialect in CATALOGS


def test_the_command_takes_each_format():
    for name in exporting.FORMATS:
        assert parser().parse_args(["export", "-p", "SALES", "--format", name]).format == name
    for name in NAMED:
        assert parser().parse_args(["import", "file", "--format", name]).format == name
