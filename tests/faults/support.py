"""What the fault tests share. `LONG_FAULTS=1` runs them at full length."""

import os
import re
import time
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event, Thread

import httpx
import numpy as np
import psutil

from tests.api.caller import expect, npz
from tests.processes import wait_for
from vicinal.store import usage
from vicinal.store.database import Database

LONG = bool(os.environ.get("LONG_FAULTS"))
MIB = 2**20
# What a new account stores.
ONE_KEY = usage.size_of(None, None)


def cloud(n_rows, n_columns=8, seed=0):
    """An npz file of random rows, which takes 8 × n_columns + 12 bytes a row to store."""
    rng = np.random.default_rng(seed)
    return npz(X=rng.normal(size=(n_rows, n_columns)), y=rng.integers(0, 3, n_rows))


@contextmanager
def transaction(database_url):
    with closing(Database(database_url)) as database, database.write() as connection:
        yield connection


def sql(database_url, statement):
    with transaction(database_url) as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else result.rowcount


@contextmanager
def reads_held(database_url):
    """In PostgreSQL, stop whatever reads stored rows. A job so runs for as long as a test needs."""
    with transaction(database_url) as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.exec_driver_sql("LOCK TABLE segments")
        yield


def start_job(api, name, kind="condense", **request):
    return expect(api.start(name, kind, **request), 202)["id"]


def job(api, job_id):
    return expect(api.get(f"/v1/jobs/{job_id}"), 200)


def ended(api, job_id):
    wait_for(lambda: job(api, job_id)["finished_at"], seconds=300)
    return job(api, job_id)


def until_answered(send):
    """Send a request again while the server is away, as a careful client does."""

    def answer():
        try:
            response = send()
        except httpx.TransportError:
            return None
        return None if response.status_code == 503 else response

    return wait_for(answer, seconds=400, pause=0.1)


def used(api):
    return expect(api.get("/v1/usage"), 200)["storage_bytes"]["used"]


def metric(admin, name):
    lines = admin.get("/metrics").text.splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), 0)


def cpu_seconds(server):
    """Unlike the time on the clock, this does not grow with what else the machine does."""
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def is_idle(server):
    before = cpu_seconds(server)
    time.sleep(0.5)
    return cpu_seconds(server) - before < 0.05


def answers(api):
    """All that an account can read about its datasets, at every version."""
    found = {}
    for dataset in api.items("/v1/datasets"):
        name = f"{dataset['owner']}:{dataset['name']}"
        versions = api.items(f"/v1/datasets/{name}/versions")
        found[name] = {"dataset": dataset, "versions": versions, "rows": [], "classified": []}
        for version in versions:
            rows = api.rows(name, version=version["version"])
            queries = [row["values"] for row in rows[:3]]
            options = {"k": 3 if len(rows) >= 3 else 1, "include": ["neighbors"]}
            found[name]["rows"].append(rows)
            found[name]["classified"].append(
                api.classify(name, queries, version["version"], **options)
            )
    return found


class Peak:
    """The most private memory that a process holds while this is open. Mapped files are not."""

    def __init__(self, server):
        self._status, self._ended = Path(f"/proc/{server.process.pid}/status"), Event()
        self._watcher = Thread(target=self._watch)
        self.at_first = self.most = self._now()

    def _now(self):
        return 1024 * int(re.search(r"RssAnon:\s+(\d+)", self._status.read_text())[1])

    def _watch(self):
        while not self._ended.wait(0.01):
            self.most = max(self.most, self._now())

    def __enter__(self):
        self._watcher.start()
        return self

    def __exit__(self, *error):
        self._ended.set()
        self._watcher.join()
