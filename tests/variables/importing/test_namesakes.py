import pytest

from tests.variables.formats import odi_fixtures as odi
from tests.variables.formats.kettle_fixtures import START, graph
from tests.variables.formats.made import file_of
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


def kettle_job(file, created, sql=""):
    nodes = [START, ("Load", "SQL", f"<sql>{sql}</sql>")]
    return graph("job", "load", nodes, more=f"<created_date>{created}/01/31 09:00:00.000</created_date>", file=file)


def test_kettle_jobs_that_were_made_apart_stay_apart_under_one_file_name(names_after):
    jobs = [kettle_job("load.kjb", year) for year in (2021, 2022, 2023)]
    all_three = ["load", "load (load.kjb)", "load (load.kjb, 2)"]
    assert [names_after(job) for job in jobs] == [all_three[:1], all_three[:2], all_three]
    assert names_after(kettle_job("moved/load.kjb", 2023, "${EDITED}")) == all_three
    assert Consumer.objects.get(uses__name="EDITED").name == all_three[2]


def test_one_of_two_copies_that_came_together_is_known_by_its_path(names_after):
    both = names_after(kettle_job("hr/load.kjb", 2021), kettle_job("sales/load.kjb", 2021))
    assert names_after(kettle_job("sales/load.kjb", 2021, "${EDITED}")) == both
    assert Consumer.objects.get(uses__name="EDITED").name == "load (sales/load.kjb)"


def test_the_plan_says_when_a_job_replaces_one_from_another_folder(admin, sales):
    def notes(file, sql):
        return import_files(admin, [kettle_job(file, 2021, sql)], Options(project="SALES")).notes

    assert notes("hr/load.kjb", "${A}") == notes("etl/hr/load.kjb", "${B}") == []
    [note] = notes("sales/load.kjb", "${C}")
    assert "replaces load, which came from etl/hr/load.kjb" in note["message"]
