"""`kill -9` at random moments, while clients upload, append, run jobs, tune, index and erase."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import count
from threading import Event

import httpx
import numpy as np
import pytest

from tests.api.caller import Api, expect
from tests.faults.support import LONG, cloud, ended, sql, until_answered
from tests.processes import Server, wait_for

N_KILLS = int(os.environ.get("N_KILLS", 1000 if LONG else 2))
# Several segments, so that half an upload would show.
UPLOAD_SHAPE = (5000, 64)
BATCH = 5
# Older uploads are checked and deleted, or each erasure would have gigabytes to copy.
KEPT_UPLOADS = 20
# Each round has a new database, so that checking all that was written stays quick.
ROUND = 100


class Client:
    """Repeats one kind of write, and notes which the server acknowledged."""

    def __init__(self, server):
        self.api = Api(server)
        self.acknowledged = {}

    def run(self, stopping):
        for number in count():
            if stopping.is_set():
                return
            try:
                self.acknowledged[number] = self.write(number)
            except httpx.TransportError:
                until_answered(lambda: self.api.get("/readyz"))


class Uploader(Client):
    n_deleted = 0

    def write(self, number):
        while self.n_deleted < number - KEPT_UPLOADS:
            self.check_upload(self.n_deleted)
            until_answered(partial(self.api.delete, f"/v1/datasets/upload-{self.n_deleted}"))
            self.n_deleted += 1
        return self.api.upload(f"upload-{number}", cloud(*UPLOAD_SHAPE, seed=number))

    def check_upload(self, number):
        """It is whole or, if it was not acknowledged, absent."""
        path = f"/v1/datasets/upload-{number}"
        dataset = until_answered(partial(self.api.get, path))
        if answer := self.acknowledged.get(number):
            assert expect(dataset, 200)["fingerprint"] == answer["fingerprint"]
        if dataset.status_code != 404:
            export = until_answered(partial(self.api.get, f"{path}/export?format=npz")).content
            found, sent = (np.load(BytesIO(it)) for it in (export, cloud(*UPLOAD_SHAPE, number)))
            assert all(np.array_equal(found[array], sent[array]) for array in "Xy")

    def check(self):
        names = [it["name"] for it in self.api.items("/v1/datasets")]
        stored = {int(name.removeprefix("upload-")) for name in names}
        assert min(stored) >= self.n_deleted
        for number in stored | {it for it in self.acknowledged if it >= self.n_deleted}:
            self.check_upload(number)


class Appender(Client):
    def __init__(self, server):
        super().__init__(server)
        self.api.create("log", [[-1, 0]], [0])

    def write(self, number):
        rows = [[number, place] for place in range(BATCH)]
        return self.api.change("log", append={"rows": rows, "labels": [1] * BATCH})["version"]

    def check(self):
        values = [row["values"] for row in self.api.rows("log")[1:]]
        batches = [number for number, _ in values[::BATCH]]
        assert values == [[number, place] for number in batches for place in range(BATCH)]
        assert batches == sorted(set(batches))
        assert all(batches[version - 2] == number for number, version in self.acknowledged.items())
        assert expect(self.api.get("/v1/datasets/log"), 200)["version"] == 1 + len(batches)


class JobStarter(Client):
    """Each job adds a version to one dataset, so a job that took effect twice would show."""

    def __init__(self, server):
        super().__init__(server)
        self.api.upload("source", cloud(4000, 16))
        self.result = self.api.run("source", "edit", into="edited")["result"]

    def write(self, number):
        # A short backlog keeps a job running at all times.
        if earlier := self.acknowledged.get(number - 3):
            expect(self.api.get(f"/v1/jobs/{earlier}", params={"wait": 60}), 200)
        return expect(self.api.start("source", "edit", into="edited", replace=True), 202)["id"]

    def check(self):
        jobs = [ended(self.api, job["id"]) for job in self.api.items("/v1/jobs")]
        assert set(self.acknowledged.values()) <= {job["id"] for job in jobs}
        assert all((job["state"], job["result"]) == ("succeeded", self.result) for job in jobs)
        versions = self.api.items("/v1/datasets/edited/versions")
        assert sorted(job["into_version"] for job in jobs) == [each["version"] for each in versions]
        assert len({each["fingerprint"] for each in versions}) == 1


class JobRunner(Client):
    """Runs one job at a time to its end, through any number of kills."""

    def __init__(self, server):
        super().__init__(server)
        self.api.upload("rows", cloud(1500, 8))
        self.rows = self.api.rows("rows", limit=10_000)

    def write(self, number):
        path, once = f"/v1/datasets/rows/{self.kind}", {"Idempotency-Key": str(number)}
        send = partial(self.api.post, path, json=self.request(number), headers=once)
        job_id = expect(until_answered(send), 202)["id"]
        look = partial(self.api.get, f"/v1/jobs/{job_id}", params={"wait": 60})
        job = wait_for(lambda: (it := until_answered(look).json())["finished_at"] and it, 400)
        assert job["state"] == "succeeded", job
        return job

    def request(self, number):
        return {}


class Tuner(JobRunner):
    kind = "tune"

    def request(self, number):
        return {"learn": "nothing"}

    def check(self):
        made = [job["into_version"] for job in self.acknowledged.values()]
        assert [1, *made] == [it["version"] for it in self.api.items("/v1/datasets/rows/versions")]
        assert self.api.rows("rows", limit=10_000) == self.rows


class Indexer(JobRunner):
    kind = "index"

    def check(self):
        last = self.acknowledged[len(self.acknowledged) - 1]
        assert expect(self.api.get("/v1/datasets/rows/index"), 200) == last["result"]
        found = self.api.classify(
            "rows", [self.rows[7]["values"]], recall=0.9, include=["neighbors"]
        )
        assert found["neighbors"]["id"] == [[7]]


class Eraser(JobRunner):
    kind = "erase"

    def __init__(self, server):
        super().__init__(server)
        self.api.change("rows", delete=[1499])

    def request(self, number):
        return {"ids": [number]}

    def check(self):
        assert all(job["result"]["n_rows"] == 1 for job in self.acknowledged.values())
        left = [row["values"] for row in self.rows[len(self.acknowledged) :]]
        for version, expected in ((1, left), (2, left[:-1])):
            assert [row["values"] for row in self.api.rows("rows", version=version)] == expected


def wait_for_progress(clients, runs):
    before = {client: len(client.acknowledged) for client in clients}

    def all_have_written():
        for run in runs:
            if run.done():
                run.result()
        return all(len(client.acknowledged) > before[client] for client in clients)

    wait_for(all_have_written, seconds=300, pause=0.01)


@pytest.mark.parametrize("first", range(0, N_KILLS, ROUND))
def test_killing_the_server_loses_nothing_and_leaves_nothing_half_done(new_database, first):
    url, rng, stopping = new_database(), random.Random(first), Event()
    settings = {"worker_timeout_seconds": 0.5, "job_attempts": 1000, "job_slots": 8}
    with Server(url, **settings) as server, ThreadPoolExecutor(6) as pool:
        clients = [
            kind(server) for kind in (Uploader, Appender, JobStarter, Tuner, Indexer, Eraser)
        ]
        runs = [pool.submit(client.run, stopping) for client in clients]
        try:
            wait_for_progress(clients, runs)
            for _ in range(n_kills := min(ROUND, N_KILLS - first)):
                # Each kind in turn is sure to be at work, and the others are wherever they are.
                wait_for_progress([rng.choice(clients)], runs)
                time.sleep(rng.uniform(0, 0.2))
                server.restart()
        finally:
            stopping.set()
        for client, run in zip(clients, runs, strict=True):
            run.result()
            client.check()

    stored = "SELECT coalesce(sum(length(data)), 0) FROM segments WHERE blob_id = blobs.id"
    is_kept = "held_until IS NULL OR id IN (SELECT id FROM indexes)"
    assert not sql(url, f"SELECT id FROM blobs WHERE ({is_kept}) AND size != ({stored})")
    assert not sql(url, "SELECT id FROM datasets WHERE id NOT IN (SELECT dataset_id FROM versions)")
    cut = dict(sql(url, "SELECT kind, sum(attempts - 1) FROM jobs GROUP BY kind"))
    writes = {type(client).__name__: len(client.acknowledged) for client in clients}
    print(f"{n_kills} kills cut short: {cut}. Acknowledged: {writes}.")
    assert all(cut.values()) or n_kills < ROUND
