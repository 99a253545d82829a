"""What one account does that could take the server's memory or stall the others.

Each case prepares, and returns the work. At `scale` 1 it has the size that the benchmark uses.
"""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from io import BytesIO

import numpy as np
import openpyxl
import orjson
import polars as pl

from tests.faults.support import cloud


@contextmanager
def sending(api, path, body=b"", length=None, method="POST"):
    """A connection on which a request has begun. `length` may promise more of the body."""
    head = (
        f"{method} {path} HTTP/1.1\r\nHost: vicinal\r\nAuthorization: Bearer {api.key}\r\n"
        f"Content-Length: {length or len(body)}\r\n\r\n"
    )
    with socket.create_connection((api.base_url.host, api.base_url.port), 120) as connection:
        connection.sendall(head.encode() + body)
        yield connection


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return json.loads(response.read())


def _post(api, path, body):
    def work():
        with sending(api, path, body) as connection:
            (response := HTTPResponse(connection)).begin()
            while response.read(2**20):
                pass
            return {response.status}

    return work


def _at_once(send, items):
    def work():
        with ThreadPoolExecutor(len(items)) as pool:
            return {response.status_code for response in pool.map(send, items)}

    return work


def json_with_a_key_for_each_row(api, scale):
    rows = [{f"w{row}": 1} for row in range(15_000)]
    return _post(
        api, "/v1/datasets", orjson.dumps({"name": "new", "rows": rows, "labels": [0] * len(rows)})
    )


def sparse_libsvm(api, scale):
    lines = (f"{row % 2} {row + 1}:1 16000:1\n" for row in range(15_000))
    return _post(api, "/v1/imports?name=new", "".join(lines).encode())


def constant_parquet(api, scale):
    rows = pl.int_range(n_rows := int(19e6 * max(scale, 0.2)))
    columns = {f"x{at}": (5 * rows // n_rows + at).cast(float) for at in range(10)}
    pl.LazyFrame().select(**columns, label=2 * rows // n_rows).sink_parquet(file := BytesIO())
    return _post(api, "/v1/imports?name=new", file.getvalue())


def workbook_with_a_stray_cell(api, scale):
    book = openpyxl.Workbook()
    for row in (["x", "label"], [1, "a"], [2, "b"]):
        book.active.append(row)
    book.active["BH1048576"] = 1
    book.save(file := BytesIO())
    return _post(api, "/v1/imports?name=new", file.getvalue())


def _queries(scale, n_columns):
    return np.random.default_rng(0).normal(size=(int(3e6 * scale) // n_columns, n_columns))


def json_by_index(api, scale):
    api.upload("rows", cloud(100, 3))
    rows = (dict(zip("abc", row, strict=True)) for row in _queries(scale * 0.65, 3).tolist())
    body = orjson.dumps({"queries": {str(at): row for at, row in enumerate(rows)}})
    return _post(api, "/v1/datasets/rows/classify", body)


def large_json(api, scale):
    api.upload("rows", cloud(100, 3))
    request = {"queries": _queries(scale, 3), "k": 3, "include": ["neighbors"]}
    body = orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)
    return _post(api, "/v1/datasets/rows/classify", body)


def large_json_create(api, scale):
    rows = [
        {"a": a, "b": b, "kind": f"k{int(9 * c)}"} for a, b, c in _queries(scale * 0.8, 3).tolist()
    ]
    request = {"name": "new", "rows": rows, "labels": [f"c{at % 7}" for at in range(len(rows))]}
    return _post(api, "/v1/datasets", orjson.dumps(request))


def deletes_at_once(api, scale):
    api.upload("rows", cloud(int(1e6 * scale), 16))
    return _at_once(
        lambda row: api.post("/v1/datasets/rows/changes", json={"delete": [row]}), range(100)
    )


def paused_exports(api, scale):
    api.upload("rows", cloud(int(1e6 * scale), 16))

    def work():
        with ExitStack() as stack:
            paused = [
                stack.enter_context(sending(api, "/v1/datasets/rows/export", method="GET"))
                for _ in range(10)
            ]
            statuses = {int(each.recv(12)[9:]) for each in paused}
            time.sleep(3 * scale)
            return statuses

    return work


def pages_of_job_rows(api, scale):
    api.upload("rows", cloud(int(1e6 * scale), 3))
    path = f"/v1/jobs/{api.run('rows', 'audit')['id']}/rows?limit=10"
    return _at_once(api.get, [path, f"{path}&sort=-index"] * 10)


def voronoi(api, scale):
    api.upload("rows", cloud(int(5e5 * scale), 2))
    return lambda: {api.head("/v1/datasets/rows/voronoi").status_code}


def deleting_old_versions(api, scale):
    api.upload("rows", cloud(100_000, 16))
    for _ in range(int(3000 * scale)):
        api.change("rows", model={"defaults": {"k": 1}})
    paths = [f"/v1/datasets/rows/versions/{1 + number}" for number in range(int(300 * scale))]
    return lambda: {api.delete(path).status_code for path in paths}


def a_large_k(api, scale):
    api.upload("rows", cloud(300_000, 1))
    return _post(api, "/v1/datasets/rows/edit", b'{"k": 299999}')


CASES = [
    json_with_a_key_for_each_row,
    sparse_libsvm,
    constant_parquet,
    workbook_with_a_stray_cell,
    json_by_index,
    large_json,
    large_json_create,
    deletes_at_once,
    paused_exports,
    pages_of_job_rows,
    voronoi,
    deleting_old_versions,
    a_large_k,
]
