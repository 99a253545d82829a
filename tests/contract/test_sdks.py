"""Both SDKs, as `make sdk` leaves them, installed elsewhere and used on a live server."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.contract.session import operations
from tests.installing import ROOT, UV, run

DRIVERS = Path(__file__).with_name("drivers")

# Row 4 is a "right" among the "left": editing removes it, and it is wrong about row 3.
SIDES = {0: "left", 1: "left", 2: "left", 3.5: "left", 4: "right"}
SIDES |= dict.fromkeys([20, 21, 22], "right")
TABLE = "x,y,side\n" + "".join(f"{x},0,{side}\n" for x, side in SIDES.items())
EXPECTED = {
    "n_rows": 8,
    "labels": ["left"],
    "nearest": [2, 1, 0],
    "consistent": True,
    "n_edited": 7,
    "error": 2 / 8,
    "bad_cells": [3, 4],
    "drawn": True,
    "problem": ["urn:vicinal:problem:invalid", 422, "/k"],
}
IMPORT_EVERY_MODULE = """
import importlib, pkgutil, vicinal_sdk
for module in pkgutil.walk_packages(vicinal_sdk.__path__, "vicinal_sdk."):
    print(importlib.import_module(module.name).__name__)
"""

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["make", "npm", UV])), reason="make, npm or uv is not installed."
)


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdk")
    run("make", "sdk", f"SDK={folder}", cwd=ROOT)
    return folder


@pytest.fixture(scope="module")
def python(sdk):
    """An interpreter that has the Python SDK and its dependencies, and nothing else."""
    run(UV, "venv", "--python", sys.executable, sdk / "venv", cwd=sdk)
    run(UV, "pip", "install", "--python", sdk / "venv", sdk / "python", cwd=sdk)
    return sdk / "venv/bin/python"


def test_the_python_sdk_imports_and_has_every_operation(python, tmp_path):
    modules = run(python, "-c", IMPORT_EVERY_MODULE, cwd=tmp_path).split()
    assert {name.split(".")[3] for name in modules if name.count(".") == 3} == operations().keys()


def test_the_python_sdk_and_its_caller_pass_strict_mypy(sdk):
    mypy = [sys.executable, "-m", "mypy", "--strict", "--config-file=", f"--cache-dir={os.devnull}"]
    assert "Success" in run(*mypy, "vicinal_sdk", DRIVERS / "drive.py", cwd=sdk / "python")


def test_the_python_sdk_drives_a_server(python, lone_server, tmp_path):
    (tmp_path / "line.csv").write_text(TABLE)
    _, key = lone_server.new_account()
    seen = run(python, DRIVERS / "drive.py", lone_server.url, key, "line.csv", cwd=tmp_path)
    assert json.loads(seen) == EXPECTED


def test_the_typescript_sdk_type_checks_and_drives_a_server(sdk, lone_server, tmp_path):
    (package,) = sdk.glob("typescript/*.tgz")
    run("npm", "install", "--prefer-offline", "--no-audit", "--prefix", ".", package, cwd=tmp_path)
    shutil.copy(DRIVERS / "drive.mts", tmp_path)
    tsc = sdk / "typescript/node_modules/.bin/tsc"
    run(tsc, "--strict", "--target", "es2022", "--module", "nodenext", "drive.mts", cwd=tmp_path)
    _, key = lone_server.new_account()
    assert (
        json.loads(run("node", "drive.mjs", lone_server.url, key, TABLE, cwd=tmp_path)) == EXPECTED
    )
