"""A database with a little of everything, and all that can be read from it.

`python -m tests.store.sample FOLDER` stores both, as the fixture of a new format.
"""

import gzip
import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.api.caller import Api, expect, npz
from tests.faults.support import answers, cloud
from tests.processes import Server
from vicinal.maintenance import back_up
from vicinal.store.database import Database


def mixed_rows(n_rows, colors, seed):
    rng = np.random.default_rng(seed)
    return [
        {
            "size": None if number == 1 else float(rng.normal()),
            "color": colors[number % len(colors)],
            "ripe": bool(rng.integers(2)),
            "picked": f"2020-03-{rng.integers(10, 29)}",
        }
        for number in range(n_rows)
    ]


def fill(server):
    """Returns the keys of an owner, a guest and an app, and one that has been revoked."""
    with Api(server) as owner, Api(server) as guest:
        types = {"size": "numeric", "color": "categorical", "ripe": "boolean", "picked": "date"}
        owner.create(
            "mixed",
            mixed_rows(12, ["red", "grün"], seed=0),
            ["apple", "pear", "苹果"] * 4,
            ids=[f"fruit-{number}" for number in range(12)],
            columns=[{"name": name, "type": kind} for name, kind in types.items()],
            scaling="standard",
            metric="manhattan",
        )
        added = {"rows": mixed_rows(2, ["blue"], 1), "labels": ["plum"] * 2, "ids": ["a", "b"]}
        owner.change("mixed", append=added)
        owner.change("mixed", delete=["fruit-3"], relabel=[{"id": "a", "label": "pear"}])

        owner.upload("numbers", cloud(20, 9), scaling="minmax")
        owner.change("numbers", delete=[0, 19])
        owner.change("numbers", append={"rows": [[1] * 9], "labels": [7]})
        expect(owner.delete("/v1/datasets/numbers/versions/2"), 204)
        expect(owner.put("/v1/datasets/numbers/tags/first", json={"version": 1}), 200)
        owner.run("numbers", "condense", into="condensed")
        owner.create("audited", range(60), [row // 30 ^ (row in (9, 50)) for row in range(60)])
        owner.change("audited", relabel=owner.run("audited", "audit")["result"]["relabel"])
        owner.upload("numbers", cloud(10, 2, seed=1), mode="replace", metric="cosine")

        _fill_with_models(owner)

        for name, role in (("mixed", "reader"), ("numbers", "writer")):
            grant = f"/v1/datasets/{name}/grants/{guest.account}"
            expect(owner.put(grant, json={"role": role}), 200)
        app, revoked = (
            expect(owner.post("/v1/keys", json={"read_only": True, "datasets": ["mixed"]}), 201)
            for _ in range(2)
        )
        expect(owner.delete(f"/v1/keys/{revoked['id']}"), 204)
    return {"owner": owner.key, "guest": guest.key, "app": app["key"], "revoked": revoked["key"]}


def _fill_with_models(owner):
    """A learned distance, one set by hand, and float32 vectors with metadata."""
    rows = mixed_rows(150, ["red", "grün", "blue"], seed=2)
    rows = [row | {"noise": 37 * at % 101} for at, row in enumerate(rows)]
    owner.create("tuned", rows, [int(abs(row["size"] or 0) < 0.7) for row in rows])
    owner.run("tuned", "tune")
    assert owner.change("tuned", delete=[5])["learned"]
    owner.change("mixed", model={"column_weights": {"ripe": 0, "size": 2}, "defaults": {"k": 3}})

    vectors = np.random.default_rng(3).standard_normal((12, 5), np.float32)
    notes = {"customer": ["acme", "zeta"] * 6, "year": np.arange(2000, 2012)}
    owner.upload("vectors", npz(embedding=vectors, label=np.arange(12) % 3, **notes))
    owner.change("vectors", annotate=[{"id": 1, "metadata": {"seen": True}}], delete=[2])
    owner.run("vectors", "erase", ids=[3])
    owner.change("vectors", restore=1)
    owner.run("vectors", "index")
    owner.change("vectors", delete=[4], model={"defaults": {"recall": 0.9}})
    expect(owner.patch("/v1/datasets/vectors", json={"description": "Indexed."}), 200)


def read(server, keys):
    found = {}
    for holder, key in keys.items():
        with Api(server, key) as api:
            found[holder] = {"status": api.get("/v1/usage").status_code}
            if found[holder]["status"] == 200:
                jobs = [{**job, "rows": api.job_rows(job)} for job in api.items("/v1/jobs")]
                found[holder] |= {"datasets": answers(api), "jobs": jobs}
    return found


def store_fixture(folder):
    with TemporaryDirectory() as scratch:
        url, backup = f"sqlite:///{scratch}/vicinal.db", Path(scratch) / "backup.db"
        with Server(url) as server, closing(Database(url)) as database:
            keys = fill(server)
            expected = {"keys": keys, "answers": read(server, keys)}
            back_up(database, backup)
        folder.mkdir()
        (folder / "vicinal.db.gz").write_bytes(gzip.compress(backup.read_bytes()))
        (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    store_fixture(Path(sys.argv[1]))
