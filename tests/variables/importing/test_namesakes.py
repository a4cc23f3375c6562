import pytest

from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats.made import file_of
from tests.variables.formats.test_kettle import START, graph
from variables.importing.planner import import_files
from variables.importing.plans import Options
from variables.models import Consumer


@pytest.fixture
def names_after(admin, sales):
    def run(*files):
        import_files(admin, files, Options(project="SALES"))
        return sorted(Consumer.objects.values_list("name", flat=True))

    return run


def package(number, folder):
    return odi.exported(
        {
            "SNP_PROJECT": [{"I_PROJECT": 1, "PROJECT_CODE": "SALES"}],
            "SNP_FOLDER": [{"I_FOLDER": n, "FOLDER_NAME": f"F{n}", "I_PROJECT": 1} for n in (1, 2, 3)],
            "SNP_PACKAGE": [{"I_PACKAGE": number, "PACK_NAME": "Nightly", "I_FOLDER": folder}],
        }
    )


def test_packages_of_one_name_stay_apart_however_they_are_imported(names_after):
    first, second, both = package(10, 1), package(20, 2), ["Nightly", "Nightly (F2)"]
    assert names_after(first) == ["Nightly"]
    assert [names_after(second), names_after(second), names_after(first, second)] == [both] * 3

    moved, made_anew = package(20, 3), package(11, 1)
    assert [names_after(moved), names_after(made_anew)] == [both] * 2


def test_a_copied_kettle_job_does_not_replace_its_original(names_after):
    def job(file):
        return graph("job", "load", [START], file=file)

    assert names_after(job("load.kjb")) == names_after(job("etl/load.kjb")) == ["load"]
    assert names_after(job("copy.kjb")) == names_after(job("etl/copy.kjb")) == ["load", "load (copy.kjb)"]


def test_namesakes_in_an_exported_kettle_repository(names_after):
    jobs = [graph("job", "load", [START], more=f"<directory>/{each}</directory>").text() for each in "ab"]
    export = file_of("all.xml", f"<repository><jobs>{''.join(jobs)}</jobs></repository>".encode())
    assert names_after(export) == ["load (/a)", "load (/b)"]
