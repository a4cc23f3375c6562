"""`python -m tests.wheel`: the wheel holds every file of the packages, and serves the demo on its own."""

import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from tests.harness.homes import Installation, fetch

ROOT = Path(__file__).parent.parent


def build(folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


def check_contents(wheel):
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"][
        "packages"
    ]
    files = (path for package in packages for path in (ROOT / package).rglob("*") if path.is_file())
    expected = {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        missing = expected - set(archive.namelist())
    assert not missing, f"The wheel lacks {sorted(missing)}"


def install(wheel, folder):
    """With nothing but what the wheel declares, so a dependency that only the tests bring is noticed."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    pins = ["--constraint", ROOT / "requirements.txt"]
    subprocess.run([*pip, "install", "-q", "--no-compile", *pins, wheel], check=True)
    return folder / "bin" / "etlvars"


def check_demo(installation):
    assert installation.healthy()
    status, page = fetch(f"{installation.url}/")
    assert status == 200, page
    assets = re.findall(r'(?:href|src)="(/static/[^"#]+\.(?:css|js))', page)
    assert assets, "The sign-in page names no static file"
    for asset in assets:
        assert fetch(installation.url + asset)[0] == 200, asset
    assert installation.api("runs/?state=succeeded")["results"], "The demo ran nothing"
    findings = installation.run("findings")
    assert "stale-history" in findings.stdout, findings


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        wheel = build(folder)
        check_contents(wheel)
        with Installation(folder / "home", [install(wheel, folder / "venv")]) as installation:
            check_demo(installation.up("--demo", seconds=300))
        print(f"{wheel.name} is complete, and serves the demo outside the checkout.")


if __name__ == "__main__":
    main()
