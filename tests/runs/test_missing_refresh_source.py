import pytest

from runs import jobs, launching
from variables.errors import Invalid


@pytest.mark.parametrize(("source", "why"), [("FIN_DW", "There is no source 'FIN_DW'"), ("", "It names no source")])
def test_a_refresh_names_the_source_that_is_missing(admin, sales, dev, define, source, why):
    variable = define("LAST_ID", refresh_sql="SELECT 1", refresh_source=source)
    message = f"The refresh query of SALES.LAST_ID cannot run. {why}"
    with pytest.raises(Invalid, match=message):
        launching.refresh(admin, variable, dev)
    with pytest.raises(Invalid, match=message):
        jobs.save_job_text(admin, sales, "LOAD", "steps: [{refresh: LAST_ID}]", reason="")
