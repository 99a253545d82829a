"""The search tests again, with kernels compiled for each lesser kind of CPU than this one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cpus import GENERIC, HASWELL
from tests.knn.approximate.samples import digest_of_answers
from vicinal.knn.search.cpu import HAS_BYTE_PRODUCT, WORDS

CPUS = {"generic": GENERIC}
if WORDS > 8 or HAS_BYTE_PRODUCT:
    CPUS["haswell"] = HASWELL


def run_on(name, *arguments):
    environment = os.environ | CPUS[name]
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:].decode()
    return done.stdout.decode()


@pytest.mark.parametrize("name", CPUS)
def test_exact_answers_are_the_same(name):
    run_on(name, "-m", "pytest", "-q", *Path(__file__).parent.glob("test_search*.py"))


@pytest.mark.parametrize("name", CPUS)
def test_a_stored_index_gives_the_same_approximate_answers(name, tmp_path):
    here = digest_of_answers(stored := tmp_path / "index.npz")
    code = f"from {digest_of_answers.__module__} import *; print(digest_of_answers('{stored}'))"
    assert run_on(name, "-c", code).strip() == here
