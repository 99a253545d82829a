"""Running the tools that build and install packages."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The same choice as the Makefile's.
UV = shutil.which("uv") or str(ROOT / ".tools/bin/uv")


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
