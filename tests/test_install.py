"""Vicinal as a user installs it, away from the checkout.

Each installation compiles its own kernels, which takes a minute or two. So only the wheel on
this Python is tried, unless INSTALL_PYTHONS names versions, as in "3.11 3.13". Each of those
gets both the wheel and the last commit's git URL.
"""

import os
import shutil
import sys

import pytest

from tests.api.caller import Api, document
from tests.installing import ROOT, UV, run
from tests.processes import Server

EXPLORER = ROOT / "service/vicinal/explorer"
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
def installed(request, tmp_path_factory):
    """A caller of a new installation's server."""
    source, python = request.param
    folder = tmp_path_factory.mktemp("installation")
    venv, database = folder / "venv", f"sqlite:///{folder / 'vicinal.db'}"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("PYTHONPATH", raising=False)
        patch.setenv("NUMBA_CACHE_DIR", str(folder / "kernels"))
        patch.setenv("VICINAL_DATABASE_URL", database)
        run(UV, "venv", "--python", python, venv)
        run(UV, "pip", "install", "--python", venv, requirement(source, folder))
        place = run(venv / "bin/python", "-c", "import vicinal; print(vicinal.__file__)")
        assert place.startswith(str(venv))

        vicinal = venv / "bin/vicinal"
        run(vicinal, "migrate")
        key = run(vicinal, "accounts", "create", "me").strip()
        with Server(database, program=[vicinal]) as server, Api(server, key) as api:
            yield api
    shutil.rmtree(folder)


def test_it_reads_a_file_classifies_and_runs_a_job(installed):
    installed.upload("six", "x,y,label\n0,0,A\n2,0,A\n0,2,A\n3,3,B\n3,1,B\n1,3,B\n")
    assert installed.classify("six", [[1, 1], [3, 2]], k=3)["labels"] == ["A", "B"]
    assert installed.run("six", "condense")["result"]["consistent"]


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
