"""A plan and a refusal show no secret default, and a credential is noticed in history too."""

import pytest

from variables.errors import Invalid
from variables.formats.records import DefinitionRecord, Place
from variables.importing.planner import import_records
from variables.importing.plans import Options
from variables.models import Entry, Variable
from variables.wording import MASK


def import_defaults(admin, *defaults):
    records = [DefinitionRecord(Place(f"{n}.xml"), "SALES", "X", {"default": text}) for n, text in enumerate(defaults)]
    return import_records(admin, records, Options())


def test_a_changed_default_is_masked(admin, define):
    define("X", secret=True, default="hunter1")
    assert [item.detail for item in import_defaults(admin, "hunter2").items] == [f"default: {MASK} → {MASK}"]


def test_defaults_that_disagree_are_masked(admin, define):
    define("X", secret=True)
    [conflict] = import_defaults(admin, "hunter1", "hunter2").conflicts
    assert [each["value"] for each in conflict.alternatives] == [MASK, MASK]


def test_a_default_that_does_not_fit_is_not_quoted(admin, define):
    define("X", type="numeric", secret=True)
    with pytest.raises(Invalid, match=r"is wrong\. The hidden value is not of the type numeric\.$"):
        import_defaults(admin, "hunter2")


def test_a_credential_in_an_old_row_of_history_makes_a_secret(load, dev, sales):
    rows = "SALES.URL,DEV,postgresql://etl:hunter2@db/dw,2024-01-01\nSALES.URL,DEV,none,2024-01-02\n"
    load({"history.csv": f"variable,context,value,at\n{rows}"})
    assert Variable.objects.get().secret
    assert "hunter2" not in str(list(Entry.objects.values()))
