"""The tutorial's commands run in one shell, and print what the tutorial shows."""

import os
import re
import subprocess
from pathlib import Path

from tests.processes import VICINAL

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
BETWEEN_STEPS = "<<< next step >>>"


def steps():
    """Each `sh` block, with the `text` block that follows it, if one does."""
    pattern = r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, TUTORIAL.read_text(), re.DOTALL | re.MULTILINE)


def test_the_tutorial_runs_as_it_is_written(lone_server, tmp_path):
    commands, shown = zip(*steps(), strict=True)
    environment = os.environ | {
        "PATH": f"{Path(VICINAL).parent}{os.pathsep}{os.environ['PATH']}",
        "VICINAL_URL": lone_server.url,
        "VICINAL_API_KEY": lone_server.new_account()[1],
    }
    script = f"echo '{BETWEEN_STEPS}'\n".join(commands)
    result = subprocess.run(
        ["bash", "-euc", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for expected, printed in zip(shown, result.stdout.split(BETWEEN_STEPS), strict=True):
        for passage in re.split("…\n?", expected):
            assert passage in printed
    assert "<svg" in (tmp_path / "cells.svg").read_text()
