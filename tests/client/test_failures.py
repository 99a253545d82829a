import time

import numpy as np
import pytest

import vicinal
from tests.client.relay import relayed
from tests.processes import free_port
from vicinal import Client

LOST = "lose the answer"


def test_problems_are_raised_as_their_own_classes(client, six):
    with pytest.raises(vicinal.NotFound):
        client.dataset("absent")
    with pytest.raises(vicinal.Conflict):
        client.upload(six, [[1]], ["A"])
    with pytest.raises(vicinal.Stale):
        client.change(six, delete=[0], if_match=7)
    with pytest.raises(vicinal.Unauthenticated):
        Client(client.connection.url, "vk_wrong").datasets()
    with pytest.raises(vicinal.Invalid) as raised:
        client.classify(six, b"x,y\n1,1\n2,two\n")
    assert [(fault.line, fault.column) for fault in raised.value.faults] == [(3, "y")]


def test_infinity_is_refused_and_not_taken_for_missing(client, six):
    with pytest.raises(vicinal.Invalid, match="finite"):
        client.classify(six, [[1, float("inf")]])


@pytest.mark.parametrize("tag", ["..", "", "../../six"])
def test_a_name_cannot_reach_another_route(client, six, tag):
    with pytest.raises(vicinal.VicinalError):
        client.delete_tag(six, tag)
    assert client.dataset(six).n_rows == 6


def test_the_environment_gives_the_address_and_the_key(client, six, monkeypatch):
    monkeypatch.setenv("VICINAL_URL", client.connection.url + "/")
    monkeypatch.delenv("VICINAL_API_KEY", raising=False)
    with pytest.raises(vicinal.Unauthenticated, match="VICINAL_API_KEY"):
        Client()
    monkeypatch.setenv("VICINAL_API_KEY", client.connection.api_key + "\n")
    assert Client().dataset(six).n_rows == 6
    with pytest.raises(vicinal.Invalid, match="localhost:8000"):
        Client("localhost:8000")


def test_a_server_that_is_not_there_is_unreachable():
    with pytest.raises(vicinal.Unreachable, match="no answer"):
        Client(f"http://127.0.0.1:{free_port()}", "vk_any", retries=0).datasets()


def test_a_write_whose_answer_is_lost_lands_once(client, six):
    with relayed(client, None, LOST) as (unlucky, seen):
        appended = unlucky.upload(six, np.array([[9.0, 9.0]]), ["B"], mode="append")
    assert len(seen) == 3
    assert (appended.version, client.dataset(six).n_rows) == (2, 7)


def test_a_job_whose_answer_is_lost_starts_once(client, six):
    with relayed(client, LOST) as (unlucky, _):
        job = unlucky.condense(six)
    assert [each.id for each in client.jobs()] == [job.id]


def test_what_cannot_be_repeated_is_not(client):
    with relayed(client, LOST) as (unlucky, seen), pytest.raises(vicinal.Unreachable):
        unlucky.create_key()
    assert (len(seen), len(client.keys())) == (1, 2)


def test_retry_after_is_waited_for(client):
    with relayed(client, (429, {"Retry-After": 1})) as (unlucky, seen):
        start = time.monotonic()
        unlucky.create_key()
    assert time.monotonic() - start >= 1
    assert (len(seen), len(client.keys())) == (2, 2)


def test_retries_run_out(client):
    with relayed(client, *[(502, {})] * 5) as (unlucky, seen):
        with pytest.raises(vicinal.Unreachable, match="502"):
            unlucky.datasets()
        assert len(seen) == 3


def test_a_long_wait_is_left_to_the_caller(strict_client):
    rows = np.random.default_rng(0).normal(size=(500, 3))
    with pytest.raises(vicinal.Throttled) as raised:
        for n in range(20):
            strict_client.upload(f"copy{n}", rows + n, np.arange(500) % 2)
    assert raised.value.retry_after == 3600


def test_a_job_that_does_not_succeed_raises(strict_client):
    """This server runs no jobs."""
    strict_client.upload("two", [[0], [1]], ["A", "B"])
    job = strict_client.start("condense", "two")
    with pytest.raises(TimeoutError, match="queued"):
        strict_client.wait(job, timeout=0.1)
    strict_client.cancel(job)
    with pytest.raises(vicinal.JobFailed, match="cancelled") as raised:
        strict_client.wait(job)
    assert raised.value.job.state == "cancelled"
