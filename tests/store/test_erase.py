import gzip
import json
import struct
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests.api.caller import Api, expect, refused
from tests.faults.support import ended, start_job
from tests.processes import Server, run
from vicinal.store.database import Database

SECRET_ID, SECRET_TEXT, SECRET_CATEGORY, SECRET_CLASS = (
    "person-Zq7",
    "lives at Xk9 lane",
    "Wv3-rare",
    "Yh5-alone",
)
SECRET_NUMBER = 0.7310585786300049


def people(first, n_rows):
    rng = np.random.default_rng(first)
    return {
        "rows": [
            [x, ["red", "blue"][at % 2]] for at, x in enumerate(rng.normal(size=n_rows).tolist())
        ],
        "labels": ["ab"[label] for label in rng.integers(2, size=n_rows)],
        "ids": [f"p{at}" for at in range(first, first + n_rows)],
        "metadata": [{"note": f"note {at}"} for at in range(first, first + n_rows)],
    }


def rows_of(api, name, version=None):
    rows = api.rows(name, **({"version": version} if version else {}))
    return [{key: value for key, value in row.items() if key != "index"} for row in rows]


def fill(api, guest):
    """A history in which the secret row is first, changed, deleted and restored."""
    given = people(0, 300)
    given["rows"][0], given["labels"][0] = [SECRET_NUMBER, SECRET_CATEGORY], SECRET_CLASS
    given["ids"][0], given["metadata"][0] = SECRET_ID, {"note": SECRET_TEXT}
    expect(
        api.post("/v1/datasets", json={"name": "set", **given}, headers={"Idempotency-Key": "one"}),
        201,
    )
    expect(api.put(f"/v1/datasets/set/grants/{guest.account}", json={"role": "writer"}), 200)
    guest.run(f"{api.account}:set", "condense", into="theirs")
    guest.run("theirs", "condense", into="hidden-name", prune=True)
    api.run("set", "prototypes", into="few", size=3, where={"label": {"in": ["a", "b"]}})
    api.change(
        "set",
        append=people(300, 5),
        relabel=[{"id": SECRET_ID, "label": "a"}, {"id": "p5", "label": "b"}],
    )
    jobs = [api.run("set", kind) for kind in ("audit", "edit")]
    api.run("set", "evaluate", where={"note": {"ne": SECRET_TEXT}})
    api.change(
        "set",
        annotate=[{"id": id_, "metadata": {"seen": 1}} for id_ in (SECRET_ID, "p7")],
        delete=["p3"],
    )
    api.change("set", model={"defaults": {"k": 3}})
    api.change("set", delete=[SECRET_ID, "p9"])
    api.change("set", restore=3)
    expect(api.put("/v1/datasets/set/tags/live", json={"version": 2}), 200)
    return given, jobs


@pytest.mark.parametrize(
    "choice", [{"ids": [SECRET_ID]}, {"where": {"note": SECRET_TEXT}}], ids=["ids", "where"]
)
def test_a_row_leaves_every_version_subset_job_and_receipt(api, other, choice):
    given, jobs = fill(api, other)
    before = {number: rows_of(api, "set", number) for number in range(1, 7)}
    derived = {name: rows_of(other, name) for name in ("theirs", "hidden-name")}
    audited = api.job_rows(jobs[0])
    refused(other.start(f"{api.account}:set", "erase", **choice), 403)
    job = api.run("set", "erase", **choice)

    def rest(rows):
        return [row for row in rows if row["id"] != SECRET_ID]

    assert {number: rows_of(api, "set", number) for number in before} == {
        number: rest(rows) for number, rows in before.items()
    }
    assert all(rows_of(other, name) == rest(rows) != rows for name, rows in derived.items())
    assert api.classify("set", [[SECRET_NUMBER, "red"]], "live", include=["trace"])["version"] == 2
    for number in before:
        copy = api.upload(
            f"copy{number}",
            api.get(f"/v1/datasets/set/export?format=parquet&version={number}").content,
        )
        assert (
            copy["fingerprint"]
            == expect(api.get(f"/v1/datasets/set?version={number}"), 200)["fingerprint"]
        )

    names = [row["id"] for row in rest(before[2])]
    assert [row["id"] for row in api.job_rows(jobs[0])] == [row["id"] for row in rest(audited)]
    for row in api.job_rows(jobs[0]):
        assert all(names[each["index"]] == each["id"] for each in [row, *row["neighbors"]])
    assert api.get(f"/v1/jobs/{jobs[1]['id']}/rows.csv").text.count("\n") == len(names) + 1
    again = api.post(
        "/v1/datasets", json={"name": "set", **given}, headers={"Idempotency-Key": "one"}
    )
    assert expect(again, 201)["n_rows"] == 299

    result = job["result"]
    assert result["rewritten"][0] == {
        "dataset": "set",
        "n_rows": 1,
        "versions": [1, 2, 3, 4, 6],
        "emptied": [],
    }
    assert [each["dataset"] for each in result["rewritten"][1:]] == [None, None]
    assert {"dataset": "few", "what": "prototypes"} in result["not_undone"]
    told = json.dumps(
        [api.items("/v1/jobs"), other.items("/v1/jobs"), api.items("/v1/datasets"), again.json()]
    )
    assert not [secret for secret in (SECRET_ID, SECRET_TEXT, SECRET_CLASS) if secret in told]
    assert "hidden-name" not in json.dumps(job)
    assert other.run("hidden-name", "evaluate")["result"]["method"] == "cross_validation"


def test_rows_that_only_share_an_id_stay(api, other):
    api.create("set", range(6), "aaabbb", metadata=[{"who": "x"}] * 5 + [{"who": "y"}])
    expect(api.put(f"/v1/datasets/set/grants/{other.account}", json={"role": "reader"}), 200)
    other.run(f"{api.account}:set", "edit", into="theirs", k=1)
    other.change("theirs", append={"rows": [[9]], "labels": ["b"], "metadata": [{"who": "y"}]})
    api.change("set", append={"rows": [[8]], "labels": ["b"], "metadata": [{"who": "y"}]})
    api.upload("set", b"id,x0,label\n5,1,a\n6,2,b\n", mode="replace")
    assert api.run("set", "erase", where={"x0": {"gte": 5}})["result"]["n_rows"] == 2
    assert [row["id"] for row in api.rows("set")] == [5, 6]
    assert [row["id"] for row in other.rows("theirs")][-2:] == [4, 6]


def test_a_version_of_erased_rows_alone_goes_but_never_the_whole_dataset(api):
    api.create("set", [0], "a")
    api.change("set", append={"rows": [[1], [2]], "labels": ["a", "b"]})
    refused(api.start("set", "erase", ids=[0, 1, 2]), 422, "no rows")
    refused(api.start("set", "erase", ids=["0"]), 422, "integers")
    refused(api.start("set", "erase"), 422, "exactly one")
    assert api.run("set", "erase", ids=[0])["result"]["rewritten"][0]["emptied"] == [1]
    refused(api.get("/v1/datasets/set?version=1"), 404)
    assert [row["id"] for row in api.rows("set")] == [1, 2]


def secrets_in(folder):
    content = b"".join(file.read_bytes() for file in folder.iterdir())
    words = (SECRET_ID, SECRET_TEXT, SECRET_CATEGORY, SECRET_CLASS)
    return [
        it for it in (*map(str.encode, words), struct.pack("<d", SECRET_NUMBER)) if it in content
    ]


@pytest.mark.parametrize("pause", [None, 0.05, 0.2])
def test_no_byte_of_it_is_left_in_sqlite_or_a_backup_even_after_a_kill(tmp_path, pause):
    url = f"sqlite:///{tmp_path}/vicinal.db"
    with Server(url, worker_timeout_seconds=1) as server, Api(server) as api, Api(server) as guest:
        fill(api, guest)
        assert len(secrets_in(tmp_path)) == 5
        job_id = start_job(api, "set", "erase", ids=[SECRET_ID])
        if pause:
            time.sleep(pause)
            server.restart()
        assert ended(api, job_id)["state"] == "succeeded"
        assert run(url, "backup", tmp_path / "backup").returncode == 0
        assert secrets_in(tmp_path) == []
        assert len(api.rows("set")) == 303
    with closing(Database(url)) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_it_follows_datasets_that_format_1_derived(tmp_path):
    folder, file = Path(__file__).with_name("format_1"), tmp_path / "db"
    file.write_bytes(gzip.decompress((folder / "vicinal.db.gz").read_bytes()))
    key = json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))["keys"]["owner"]
    with Server(f"sqlite:///{file}") as server, Api(server, key) as api:
        first, *others = (row["id"] for row in api.rows("condensed"))
        api.run("numbers", "erase", ids=[first])
        assert [row["id"] for row in api.rows("condensed")] == others


def test_a_filter_follows_a_row_across_restores_and_columns_that_are_gone(api):
    api.create("set", range(5), "abbaa", metadata=[{"who": who} for who in "vwxyz"])
    api.change("set", delete=[2])
    api.upload("set", b"id,x0,label\n0,1,a\n1,2,b\n", mode="replace")
    api.run("set", "erase", where={"who": "w"})
    refused(api.start("set", "erase", where={"whom": "w"}), 422, "whom")
    api.change("set", restore=1)
    api.change("set", annotate=[{"id": 0, "metadata": {"forget": True}}])
    api.run("set", "erase", where={"forget": True})
    left = [[row["id"] for row in api.rows("set", version=number)] for number in range(1, 6)]
    assert left == [[2, 3, 4], [3, 4], [0, 1], [2, 3, 4], [2, 3, 4]]


def test_a_filter_does_not_go_by_what_another_account_noted(api, other):
    api.create("set", range(6), "aaabbb", metadata=[{"group": 1}] * 6)
    expect(api.put(f"/v1/datasets/set/grants/{other.account}", json={"role": "reader"}), 200)
    other.run(f"{api.account}:set", "edit", into="theirs", k=1)
    other.change("theirs", annotate=[{"id": 0, "metadata": {"group": 77}}])
    assert api.run("set", "erase", where={"group": 77})["result"]["rewritten"] == []
    assert other.rows("theirs")[0]["id"] == 0


def test_only_filters_that_single_out_an_erased_row_go_with_it(api):
    rows = [[at, "rare" if at == 1 else "usual"] for at in range(8)]
    notes = [{"phone": 5550 + at, "group": at % 2} for at in range(8)]
    api.create("set", rows, "acaabbbb", metadata=notes)
    telling = [{"x1": {"ne": "rare"}}, ["phone!=5551"], {"id": {"gte": 1}}, ["label!=c"]]
    harmless = [{"group": 1}, {"x1": "usual"}, ["phone>=5552"]]
    jobs = [api.run("set", "edit", k=1, where=where) for where in harmless[1:] + telling]
    api.run("set", "condense", into="kept", where=harmless[0])
    api.run("set", "condense", into="told", where=telling[1])
    api.run("set", "erase", ids=[1])
    assert [api.get(f"/v1/jobs/{job['id']}").status_code for job in jobs] == [200] * 2 + [404] * 4
    lineages = (api.get(f"/v1/datasets/{name}").json()["derived_from"] for name in ("kept", "told"))
    assert [each["parameters"]["where"] for each in lineages] == [{"group": 1}, "erased"]
