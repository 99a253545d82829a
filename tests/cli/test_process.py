"""What only a process of its own can show: what it imports, and what a terminal sees."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.processes import VICINAL

SERVER = {"numba", "litestar", "sqlalchemy"}
SLOW = {*SERVER, "numpy", "polars", "pyarrow", "pydantic", "rich", "pygments"}


def packages_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([VICINAL, *arguments], stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown.decode()


def test_the_client_loads_none_of_the_server():
    loaded = packages_loaded_by("-c", "from vicinal import Client")
    assert loaded & {"httpx", *SERVER, "numpy", "polars", "sklearn"} == {"httpx"}


def test_help_loads_nothing_slow():
    assert packages_loaded_by(VICINAL, "--help") & {"click", "httpx", *SLOW} == {"click"}


@pytest.mark.parametrize("queries", ["--row=1,1", "six.csv"])
def test_classifying_loads_nothing_slow(vicinal, queries):
    assert packages_loaded_by(VICINAL, "classify", "six", queries) & {"httpx", *SLOW} == {"httpx"}


def test_a_label_cannot_command_the_terminal(vicinal):
    vicinal("upload odd -", input="x,label\n0,[red]a\x1b]0;title\x07\n1,b\n")
    shown = [
        on_a_terminal("classify", "odd", "--row", "0"),
        vicinal("trace odd --row 0").stdout,
        vicinal("datasets odd").stdout,
    ]
    for text in shown:
        assert r"[red]a\x1b]0;title\x07" in text
        assert "\x07" not in text


def test_only_a_terminal_gets_a_progress_bar(vicinal):
    assert "━" in on_a_terminal("condense", "six")
    assert vicinal("condense six").stderr == ""
