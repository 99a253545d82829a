"""Other libraries' approximate search. Each builder returns `search(queries, k, breadth)`."""

import os
import pickle
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import faiss
import rabitqlib

from tests.installing import UV

N_THREADS = len(os.sched_getaffinity(0))


def symphony(rows):
    index = rabitqlib.SymqgIndex(rows.shape[1], seed=0)
    index.add(rows, num_threads=N_THREADS)
    return lambda queries, k, breadth: index.search(queries, k, breadth, num_threads=N_THREADS)[0]


def hnsw(rows):
    index = faiss.IndexHNSWFlat(rows.shape[1], 16)
    index.add(rows)

    def search(queries, k, breadth):
        index.hnsw.efSearch = breadth
        return index.search(queries, k)[1]

    return search


@contextmanager
def builders(file):
    """ScaNN has no build for this Python. Its process reads the rows and queries from `file`."""
    command = [UV, "run", "--quiet", "--no-project", "--python", "3.13", "--with", "scann"]
    script = Path(__file__).with_name("scann_peer.py")
    with Popen([*command, script, file], stdin=PIPE, stdout=PIPE) as process:

        def ask(*arguments):
            process.stdin.write(pickle.dumps(arguments))
            process.stdin.flush()
            return pickle.load(process.stdout)

        def soar(rows):
            ask()
            return lambda queries, k, breadth: ask(k, breadth)

        assert pickle.load(process.stdout) == "ready"
        yield {"SymphonyQG": symphony, "faiss HNSW": hnsw, "ScaNN": soar}
