"""`kill -9` at random moments, while clients upload, append and run jobs."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import count
from threading import Event

import httpx
import numpy as np

from tests.api.caller import Api, expect
from tests.faults.support import LONG, cloud, ended, sql, until_answered
from tests.processes import Server, wait_for

N_KILLS = 100 if LONG else 2
# Several segments, so that half an upload would show.
UPLOAD_SHAPE = (10_000, 64)
BATCH = 5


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
    def write(self, number):
        return self.api.upload(f"upload-{number}", cloud(*UPLOAD_SHAPE, seed=number))

    def check(self):
        stored = {int(each["name"][7:]): each for each in self.api.items("/v1/datasets")}
        for number, answer in self.acknowledged.items():
            assert stored[number]["fingerprint"] == answer["fingerprint"]
        for number, dataset in stored.items():
            export = self.api.get(f"/v1/datasets/{dataset['name']}/export?format=npz")
            found, sent = (
                np.load(BytesIO(file)) for file in (export.content, cloud(*UPLOAD_SHAPE, number))
            )
            assert all(np.array_equal(found[array], sent[array]) for array in "Xy")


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
        self.api.upload("source", cloud(8000, 16))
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


def wait_for_progress(clients, runs):
    before = {client: len(client.acknowledged) for client in clients}

    def all_have_written():
        for run in runs:
            if run.done():
                run.result()
        return all(len(client.acknowledged) > before[client] for client in clients)

    wait_for(all_have_written, seconds=300)


def test_killing_the_server_loses_nothing_and_leaves_nothing_half_done(new_database):
    url, rng, stopping = new_database(), random.Random(0), Event()
    with (
        Server(url, worker_timeout_seconds=2, job_attempts=1000) as server,
        ThreadPoolExecutor() as pool,
    ):
        clients = [kind(server) for kind in (Uploader, Appender, JobStarter)]
        runs = [pool.submit(client.run, stopping) for client in clients]
        try:
            for n_left in reversed(range(N_KILLS)):
                wait_for_progress(clients, runs)
                time.sleep(rng.uniform(0, 0.3))
                server.kill()
                if not n_left:
                    stopping.set()
                server.restart()
        finally:
            stopping.set()
        for client, run in zip(clients, runs, strict=True):
            run.result()
            client.check()

    stored = "SELECT coalesce(sum(length(data)), 0) FROM segments WHERE blob_id = blobs.id"
    assert not sql(url, f"SELECT id FROM blobs WHERE size != ({stored})")
    assert not sql(url, "SELECT id FROM datasets WHERE id NOT IN (SELECT dataset_id FROM versions)")
    [(n_cut,)] = sql(url, "SELECT count(*) FROM jobs WHERE attempts > 1")
    writes = {type(client).__name__: len(client.acknowledged) for client in clients}
    print(f"{N_KILLS} kills cut {n_cut} jobs short. Acknowledged: {writes}.")
    assert n_cut or not LONG
