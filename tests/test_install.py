"""Vicinal as a user installs it, away from the checkout.

The server gets the lowest versions that pyproject.toml allows, and the light client the newest.
Another Python or numba compiles the kernels again, which takes minutes. So only the wheel on this
Python is tried, unless INSTALL_PYTHONS names versions, as in "3.14 3.15". Each of those gets both
the wheel and the last commit's git URL.
"""

import io
import os
import shutil
import subprocess
import sys

import openpyxl
import pytest

from tests.api.caller import Api, document
from tests.installing import ROOT, UV, run
from tests.processes import Server

EXPLORER = ROOT / "service/vicinal/explorer"
DRIVE = ROOT / "tests/client/drive.py"
_ASKED_FOR = [
    (source, python)
    for python in os.environ.get("INSTALL_PYTHONS", "").split()
    for source in ("wheel", "git")
]
INSTALLATIONS = _ASKED_FOR or [("wheel", sys.executable)]

pytestmark = pytest.mark.skipif(not shutil.which(UV), reason="uv is not installed.")


def requirement(source, folder):
    if source == "git":
        return f"vicinal @ git+{ROOT.as_uri()}"
    # This builds the wheel from the sdist, so a file that either lacks is missed.
    run(UV, "build", "--out-dir", folder / "dist", ROOT)
    (wheel,) = folder.glob("dist/*.whl")
    return wheel


@pytest.fixture(
    scope="module",
    params=INSTALLATIONS,
    ids=["-".join(each) for each in _ASKED_FOR] or ["wheel"],
)
def package(request, tmp_path_factory):
    """Makes an environment that has Vicinal, given a name and more arguments for the installer."""
    source, python = request.param
    folder = tmp_path_factory.mktemp("installation")

    def install(name, *arguments):
        run(UV, "venv", "--python", python, venv := folder / name)
        run(UV, "pip", "install", "--python", venv, *arguments, built)
        place = run(venv / "bin/python", "-c", "import vicinal; print(vicinal.__file__)")
        assert place.startswith(str(venv))
        return venv

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("PYTHONPATH", raising=False)
        built = requirement(source, folder)
        yield install
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def oldest(package):
    # Only what is named to the installer counts as direct, and a wheel's dependencies are not.
    declared = ["-r", ROOT / "pyproject.toml", "--extra", "server"]
    return package("oldest", "--resolution", "lowest-direct", *declared)


@pytest.fixture(scope="module")
def light(package):
    return package("light", "--compile-bytecode")


@pytest.fixture(scope="module")
def installed(oldest):
    """A caller of a new installation's server, which the environment names too."""
    vicinal, database = oldest / "bin/vicinal", f"sqlite:///{oldest / 'vicinal.db'}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VICINAL_DATABASE_URL", database)
        run(vicinal, "migrate")
        key = run(vicinal, "accounts", "create", "me").strip()
        with Server(database, program=[vicinal]) as server, Api(server, key) as api:
            patch.setenv("VICINAL_URL", server.url)
            patch.setenv("VICINAL_API_KEY", key)
            yield api


def test_it_reads_a_file_classifies_and_runs_a_job(installed):
    installed.upload("six", "x,y,label\n0,0,A\n2,0,A\n0,2,A\n3,3,B\n3,1,B\n1,3,B\n")
    assert installed.classify("six", [[1, 1], [3, 2]], k=3)["labels"] == ["A", "B"]
    assert installed.run("six", "condense")["result"]["consistent"]


def test_it_reads_a_workbook(installed):
    book = openpyxl.Workbook()
    for row in (["x", "label"], [0.5, "A"], [2.5, "B"]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    installed.upload("book", file.getvalue())
    assert installed.classify("book", [[2]])["labels"] == ["B"]


def test_the_client_works_on_the_lowest_versions(installed, oldest):
    run(oldest / "bin/python", DRIVE, "oldest", "lists", "numpy", "polars", "pyarrow")


def test_the_client_alone_is_light(light):
    (packages,) = light.glob("lib/*/site-packages")
    assert sum(file.stat().st_size for file in packages.rglob("*")) < 120e6
    heavy = {"numba", "litestar", "sqlalchemy", "scipy", "polars", "pyarrow"}
    assert {folder.name for folder in packages.iterdir()} & {"httpx", *heavy} == {"httpx"}


@pytest.mark.parametrize("command", ["serve", "worker", "migrate", "backup x", "accounts list"])
def test_the_client_alone_says_what_a_server_needs(light, command):
    done = subprocess.run([light / "bin/vicinal", *command.split()], capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "pip install 'vicinal[server]'" in line


def test_the_client_alone_drives_a_server(installed, light):
    vicinal = light / "bin/vicinal"
    run(vicinal, "upload", "line", "-", input="x,label\n0,A\n1,A\n5,B\n6,B\n")
    assert run(vicinal, "classify", "line", "-", input="x\n4\n") == "x,label\n4,B\n"
    assert "best" in run(vicinal, "evaluate", "line", "--json")
    run(light / "bin/python", DRIVE, "light", "lists", "numpy")


def test_frames_need_no_pyarrow(installed, package):
    venv = package("frames", "pandas", "polars")
    assert not list(venv.glob("lib/*/site-packages/pyarrow"))
    run(venv / "bin/python", DRIVE, "frames", "pandas", "polars")


def test_it_serves_the_explorer_and_all_of_its_files(installed):
    assert installed.get("/").content == (EXPLORER / "index.html").read_bytes()
    files = [file for file in EXPLORER.rglob("*.*") if file.suffix != ".html"]
    assert {".js", ".css"} <= {file.suffix for file in files}
    for file in files:
        assert installed.get(f"/explorer/{file.relative_to(EXPLORER)}").is_success, file


def test_it_describes_its_api(installed):
    assert installed.get("/docs").is_success
    served = installed.get("/openapi.json").json()
    assert served["paths"].keys() == document()["paths"].keys()
