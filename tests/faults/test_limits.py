"""Limits and overload, with the server under a cap on its memory."""

import gzip
import json
import resource
from contextlib import ExitStack
from io import BytesIO

import numpy as np
import psutil
import pytest

from tests.api.caller import Api, expect, npy, npz, refused
from tests.faults.support import MIB, cloud, cpu_seconds, is_idle, metric
from tests.faults.tenants import answer_on, sending
from tests.processes import Server, wait_for
from vicinal.settings import Limits

# Every other limit has its default.
SETTINGS = {
    "max_expanded_bytes": 64 * MIB,
    "max_cells": 30_000_000,
    "max_requests": 8,
    "drain_seconds": 1,
}
HEADROOM = 1024 * MIB


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('limits')}/vicinal.db"
    with Server(url, "--no-jobs", **SETTINGS) as running:
        cap = psutil.Process(running.process.pid).memory_info().data + HEADROOM
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield running


@pytest.fixture(scope="module")
def api(server):
    with Api(server, admin=True) as caller:
        caller.upload("tall", cloud(200_000, 1))
        caller.classify("tall", [0])
        yield caller


def zeros(*shape):
    """A small file that holds a large array."""
    np.savez_compressed(buffer := BytesIO(), X=np.zeros(shape, "i1"), y=np.zeros(shape[0], "i1"))
    return buffer.getvalue()


def as_json(**body):
    return json.dumps(body).encode()


IMPORT, TALL = "/v1/imports?name=new", "/v1/datasets/tall"
# The path of a request that passes each limit, and how to make its body and its stated length.
PAST = {
    "max_json_bytes": ("/v1/datasets", lambda: (b"{", 64 * MIB + 1)),
    "max_file_bytes": (IMPORT, lambda: (b"x", 32 * 1024 * MIB + 1)),
    "max_unstreamed_bytes": (IMPORT, lambda: (b"x" * 100, 2048 * MIB + 1)),
    "max_expanded_bytes": (IMPORT, lambda: (gzip.compress(b"1,1\n" * MIB) * 500,)),
    "max_rows": (IMPORT, lambda: (zeros(20_000_001, 1),)),
    "max_columns": (IMPORT, lambda: (zeros(1, 16_385),)),
    "max_cells": (IMPORT, lambda: (zeros(1_000_000, 31),)),
    "max_classes": (IMPORT, lambda: (npz(X=np.ones((100_001, 1)), y=np.arange(100_001)),)),
    "max_text_length": (
        "/v1/datasets",
        lambda: (as_json(name="new", rows=[[0]], labels=["x" * 10_001]),),
    ),
    "max_metadata_columns": (
        "/v1/datasets",
        lambda: (
            as_json(
                name="new", rows=[[0]], labels=[0], metadata=[{f"m{at}": 1 for at in range(257)}]
            ),
        ),
    ),
    "max_metadata_length": (
        "/v1/datasets",
        lambda: (as_json(name="new", rows=[[0]], labels=[0], metadata=[{"m": "x" * 1_000_001}]),),
    ),
    "max_queries": (f"{TALL}/classify-file", lambda: (npy(np.zeros((2_000_001, 1), "i1")),)),
    "max_k": (f"{TALL}/classify", lambda: (as_json(queries=[[0]], k=100_001),)),
    "max_work": (f"{TALL}/classify-file?k=99999", lambda: (npy(np.ones((30_000, 1))),)),
    "max_answer_values": (
        f"{TALL}/classify-file?k=9999&include=neighbors",
        lambda: (npy(np.ones((1000, 1))),),
    ),
}


@pytest.mark.parametrize("setting", Limits.model_fields)
def test_each_limit_refuses_within_a_second_of_work(server, api, setting):
    path, make = PAST[setting]
    limit = expect(api.get("/v1/usage"), 200)["limits"][setting]
    request, before = make(), cpu_seconds(server)
    with sending(api, path, *request) as connection:
        problem = answer_on(connection)
    assert cpu_seconds(server) - before < 1
    assert problem["status"] == (422 if setting == "max_k" or "length" in setting else 413), problem
    assert any(form in problem["detail"] for form in (f"{limit}", f"{limit:,}", f"{limit:.3g}"))


def test_busy_threads_shed_requests_and_clients_that_hang_up_stop_their_work(server, api):
    # Minutes of work each.
    path, queries = f"{TALL}/classify-file?k=20001", npy(np.linspace(0, 1, 80_000)[:, None])
    gave_up = 'vicinal_request_seconds_count{operation="classify_file",status="400"}'
    with ExitStack() as connections:

        def shed():
            response = api.get("/v1/usage")
            if response.status_code == 503:
                return response
            connections.enter_context(sending(api, path, queries))
            return None

        refused(wait_for(shed, pause=0.3), 503, "threads")
        with Api(server) as other:
            expect(other.get("/v1/usage"), 200)
    wait_for(lambda: metric(api, gave_up) >= 6)
    wait_for(lambda: is_idle(server))


def test_requests_that_outlast_the_drain_get_answers_that_they_can_act_on(server, api):
    with sending(api, IMPORT, b"1,", length=10) as upload:
        with sending(api, f"{TALL}/audit?wait=60", b"{}") as waiting:
            wait_for(lambda: api.items("/v1/jobs"))
            server.stop()
            assert answer_on(waiting)["state"] == "queued"
        assert answer_on(upload)["status"] == 503
