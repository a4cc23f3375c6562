"""Which project and variable an id stands for, across all the files of one import."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from variables.formats.odi.repository import Repository, Row
from variables.formats.odi.tables import CROSS_REFERENCES
from variables.formats.records import Place, ProjectRecord
from variables.records import GLOBAL


class Found(NamedTuple):
    repository: Repository
    row: Row


class Owner(NamedTuple):
    """A project as a row refers to it. A lone export has its id or its name, and never its code."""

    key: str
    name: str
    place: Place


def split(qualified: str) -> tuple[str, str]:
    """`CODE.name` as ODI's run-time tables hold it. A name without a code is global."""
    code, dot, name = qualified.strip().removeprefix("#").partition(".")
    return (code, name) if dot else (GLOBAL, code)


class Directory:
    def __init__(self, repositories: Sequence[Repository]) -> None:
        self.repositories = repositories
        self._references = {
            (id(repository), row.word("ref_key")): row for repository, row in self.each(CROSS_REFERENCES)
        }
        self._rows = {
            self._key(found.repository, table, found.row.id(f"i_{table}")): found
            for table in ("project", "folder", "var", "trt")
            for found in self.each(f"snp_{table}")
        }
        self._codes = {row.word("project_name"): row.word("project_code") for _, row in self.each("snp_project")}
        self._codes.pop("", None)
        self.guessed: dict[str, ProjectRecord] = {}
        self._learn_from_scenarios()

    def each(self, table: str) -> Iterator[Found]:
        for repository in self.repositories:
            for row in repository.rows(table):
                yield Found(repository, row)

    def find(self, repository: Repository, row: Row, table: str) -> Found | None:
        """The project, folder, var or trt that `row` refers to, in whichever file holds it."""
        number = row.id(f"i_{table}")
        for own in repository.where(f"snp_{table}", **{f"i_{table}": number}):
            return Found(repository, own)
        return self._rows.get(self._key(repository, table, number)) if number else None

    def project_of(self, repository: Repository, row: Row) -> str | None:
        """The code of the project that a design object is in. None where nothing tells."""
        if row.word("var_type").upper() == "G":
            return GLOBAL
        owner = self._owner(repository, row)
        return self._code(owner) if owner else None

    def variable_of(self, repository: Repository, step: Row) -> tuple[str | None, str] | None:
        """The project and the name of the variable that a package's step acts on."""
        if found := self.find(repository, step, "var"):
            return self.project_of(*found), found.row.word("var_name")
        path = self._path(repository, "var", step.id("i_var"))
        if len(path) > 1:
            return self._code(Owner("", path[0], step.place)), path[-1]
        return (GLOBAL, path[0]) if path else None

    def source_of(self, repository: Repository, scenario: Row) -> Found | None:
        """The package, procedure or variable that a scenario was generated from."""
        for package in repository.where("snp_package", i_package=scenario.id("i_package")):
            return Found(repository, package)
        return self.find(repository, scenario, "trt") or self.find(repository, scenario, "var")

    def folder_of(self, repository: Repository, row: Row) -> str:
        """The path of a package's or a procedure's folder. A folder that the files do not name goes by its id."""
        names: dict[str, str] = {}
        number = row.id("i_folder")
        while number and (key := self._key(repository, "folder", number)) not in names:
            if path := self._path(repository, "folder", number)[1:]:
                names[key] = "/".join(path)
                break
            repository, folder = self._rows.get(key, (repository, Row(row.place)))
            names[key], number = folder.word("folder_name") or f"folder {number}", folder.id("par_i_folder")
        return "/".join(reversed(names.values()))

    def _key(self, repository: Repository, table: str, number: str) -> str:
        """12c ids collide between repositories, so the GUID stands for them wherever there is one."""
        for row in repository.where(f"snp_{table}", **{f"i_{table}": number}):
            if row.word("global_id"):
                return row.word("global_id")
        reference = self._reference(repository, table, number)
        return (reference and reference.word("ref_obj_global_id")) or f"{repository.scope}/{table}/{number}"

    def _reference(self, repository: Repository, table: str, number: str) -> Row | None:
        return self._references.get((id(repository), f"SNP_{table.upper()}.{number}"))

    def _path(self, repository: Repository, table: str, number: str) -> list[str]:
        """The names from the project down. They may hold dots, so the export gives their lengths."""
        reference = self._reference(repository, table, number)
        if reference is None:
            return []
        names, rest = [], reference["ref_obj_fq_name"]
        for length in map(int, re.findall(r"\d{1,4}", reference["ref_obj_fq_name_lengths"])):
            names.append(rest[:length])
            rest = rest[length + 1 :]
        return names or ([rest] if rest else [])

    def _owner(self, repository: Repository, row: Row) -> Owner | None:
        if number := row.id("i_project"):
            names = self._path(repository, "project", number)
            return Owner(self._key(repository, "project", number), names[0] if names else "", row.place)
        folder = self.find(repository, row, "folder")
        if folder and folder.row.id("i_project"):
            return self._owner(*folder)
        if path := self._path(repository, "folder", row.id("i_folder")):
            return Owner("", path[0], row.place)
        for step in repository.where("snp_step", i_package=row.id("i_package")):
            variable = self.find(repository, step, "var")
            if variable and variable.row.id("i_project"):
                return self._owner(*variable)
        return None

    def _known_code(self, owner: Owner) -> str | None:
        if project := self._rows.get(owner.key):
            return project.row.word("project_code")
        return self._codes.get(owner.name) or self._codes.get(owner.key)

    def _code(self, owner: Owner) -> str | None:
        code = self._known_code(owner)
        if code is None and owner.name:
            # This is the code that ODI proposes for a new project. The plan says that it is a guess.
            code = re.sub(r"\W", "_", owner.name.strip().upper())
            self.guessed.setdefault(code, ProjectRecord(owner.place, code, owner.name, guessed=True))
        return code

    def _learn_from_scenarios(self) -> None:
        """A scenario qualifies its variables, which gives away the code of the project that it came from."""
        for repository, scenario in self.each("snp_scen"):
            source = self.source_of(repository, scenario)
            owner = self._owner(*source) if source else None
            frozen = repository.where("snp_var_scen", scen_no=scenario.id("scen_no"))
            codes = {split(row["var_name"])[0] for row in frozen} - {GLOBAL}
            if owner and len(codes) == 1 and self._known_code(owner) is None:
                self._codes |= dict.fromkeys(filter(None, (owner.key, owner.name)), codes.pop())
