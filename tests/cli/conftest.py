import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from vicinal.cli import main

SIX = "x,y,kind\n0,0,A\n2,0,A\n0,2,A\n3,3,B\n3,1,B\n1,3,B\n"


class Shell:
    """Runs command lines in this process, which spares each the wait for its imports."""

    def __call__(self, line, code=0, input=None):
        result = CliRunner().invoke(main, shlex.split(line), input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)


@pytest.fixture
def vicinal(lone_server, tmp_path, monkeypatch):
    """A new account that has the dataset `six`, in a folder that has six.csv."""
    monkeypatch.setenv("VICINAL_URL", lone_server.url)
    monkeypatch.setenv("VICINAL_API_KEY", lone_server.new_account()[1])
    monkeypatch.chdir(tmp_path)
    Path("six.csv").write_text(SIX)
    (shell := Shell())("upload six six.csv")
    return shell
