"""The README's commands work on a new database."""

import os
import re
import signal
import subprocess
from pathlib import Path

import httpx

from tests.processes import environment, free_port, wait_for

ROOT = Path(__file__).parents[2]


def is_ready(url):
    try:
        return httpx.get(f"{url}/readyz").is_success
    except httpx.TransportError:
        return False


def shell(script, folder, variables):
    run = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_make_run_prints_a_key_and_the_commands_work(tmp_path):
    start, calls = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)
    assert start.startswith("make run")
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    variables = environment(f"sqlite:///{tmp_path}/vicinal.db", url=url)
    with log.open("w") as output:
        command = ["make", "run", f"PORT={port}"]
        server = subprocess.Popen(
            command, cwd=ROOT, env=variables, stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(lambda: server.poll() is not None or is_ready(url), seconds=400)
        key, curl = re.search(r"(vk_\w+)\n.*?(curl [^\n]*)", log.read_text(), re.S).groups()
        assert '"labels":["' in shell(curl, tmp_path, variables)

        (tmp_path / ".venv").symlink_to(ROOT / ".venv")
        script = calls.replace("...", key).replace("http://127.0.0.1:8000", url)
        assert '"labels":["' in shell(script, tmp_path, variables)
        small = httpx.get(f"{url}/v1/datasets/small", headers={"Authorization": f"Bearer {key}"})
        assert small.json()["derived_from"]["dataset"] == "mine"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
