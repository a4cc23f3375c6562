"""Some additions must be listed in several layers, which cannot import one another. These say which was missed."""

from importlib import import_module
from pkgutil import iter_modules, walk_packages

import pytest

from etlvars.cli import parser
from runs import databases
from runs.engine.steps import PERFORMERS
from runs.language.grammar import STEP_FORMS
from runs.language.statements import committing_word
from runs.language.tokens import DIALECTS
from runs.launchers.tools import TOOLS
from runs.mirrors.remote import CATALOGS
from runs.pages.step_kinds import STEP_KINDS
from tests.manual import ROOT, spans
from variables import exporting, formats
from variables.findings import listing, rules
from variables.formats.readers import NAMED, READERS, Reader
from variables.formats.writers import WRITERS, Writer
from variables.importing.plans import DATE_ORDERS, DECIMAL_MARKS


def modules(package):
    return {each.name for each in iter_modules(package.__path__)}


def quoted_in(page):
    return {span.partition(":")[0] for span in spans(ROOT / "docs" / f"{page}.md")}


def test_each_rule_is_listed_and_explained():
    assert {name.replace("_", "-") for name in modules(rules)} == rules.RULES.keys()
    assert rules.RULES.keys() <= quoted_in("findings")


@pytest.mark.parametrize(("kind", "listed"), [(Reader, READERS), (Writer, WRITERS.values())])
def test_each_format_is_listed(kind, listed):
    found = [import_module(each.name) for each in walk_packages(formats.__path__, "variables.formats.")]
    assert {each for module in found for each in vars(module).values() if isinstance(each, kind)} == set(listed)


def test_each_kind_of_step_is_read_performed_shown_and_explained():
    assert STEP_FORMS.keys() == PERFORMERS.keys()
    assert {step.kind for step in STEP_FORMS} == STEP_KINDS.keys()
    assert STEP_KINDS.keys() <= quoted_in("project-file")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_is_connected_to_read_and_mirrored(dialect):
    assert dialect in modules(databases)
    assert committing_word("COMMIT", dialect) == "COMMIT"
    assert dialect in CATALOGS


@pytest.mark.parametrize(
    ("start", "choices"),
    [
        ("export -p SALES --format", exporting.FORMATS),
        ("import file --format", NAMED),
        ("import file --dates", DATE_ORDERS),
        ("import file --decimal", DECIMAL_MARKS),
        ("consumers -p SALES --tool", TOOLS),
        ("findings --state", listing.STATES),
    ],
)
def test_the_command_takes_each_choice_that_the_server_does(start, choices):
    for choice in choices:
        assert choice in vars(parser().parse_args([*start.split(), choice])).values()
