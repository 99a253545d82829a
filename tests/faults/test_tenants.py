"""One account's heavy requests under a small budget, beside another account."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.api.caller import Api, expect, refused
from tests.faults import tenants
from tests.faults.support import MIB, Peak, cloud, ended, metric, start_job, until_answered
from tests.faults.tenants import answer_on, sending
from tests.processes import Server, wait_for

BUDGET, CACHE = 128 * MIB, 32 * MIB
ANSWERS = {
    tenants.json_with_a_key_for_each_row: {413},
    tenants.sparse_libsvm: {413},
    tenants.constant_parquet: {413},
    tenants.workbook_with_a_stray_cell: {413},
    tenants.json_by_index: {422},
    tenants.large_json: {200},
    tenants.large_json_create: {201},
    tenants.deletes_at_once: {201},
    tenants.paused_exports: {200, 503},
    tenants.pages_of_job_rows: {200},
    tenants.voronoi: {200},
    tenants.deleting_old_versions: {204},
    tenants.a_large_k: {422},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('tenants')}/vicinal.db"
    with Server(
        url, request_memory_bytes=BUDGET, cache_bytes=CACHE, body_timeout_seconds=2
    ) as running:
        yield running


@pytest.fixture(scope="module")
def other(server):
    with Api(server, admin=True) as caller:
        caller.upload("small", cloud(100, 1))
        yield caller


def claimed(admin):
    return metric(admin, "vicinal_claimed_bytes")


@pytest.mark.parametrize("case", tenants.CASES)
def test_memory_stays_within_the_budgets_and_the_other_account_is_answered(
    server, api, other, case
):
    api.event_hooks = {}
    work = case(api, 0.03)
    with Peak(server) as peak, ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        wait_for(lambda: other.classify("small", [0]) and working.done())
    assert working.result() == ANSWERS[case]
    assert peak.most - peak.at_first < BUDGET + CACHE
    wait_for(lambda: not claimed(other))


def test_a_stalled_upload_sheds_only_its_own_large_requests_and_not_for_good(api, other):
    def upload(caller, n_rows):
        return caller.post("/v1/imports?name=new&dry_run=true", content=cloud(n_rows, 30))

    def answers_during_a_stall():
        with sending(api, "/v1/imports?name=new", b"1,1\n" * 22 * MIB, 90 * MIB) as stalled:
            wait_for(lambda: claimed(other) > 87 * MIB, pause=0.01)
            answers = [upload(api, 15_000), upload(api, 100), upload(other, 15_000)]
            is_in_time = claimed(other) > 87 * MIB
            assert "2 seconds" in answer_on(stalled)["detail"]
            return is_in_time and answers

    large, small, others = wait_for(answers_during_a_stall)
    refused(large, 503, "memory")
    assert int(large.headers["retry-after"]) > 0
    assert (small.status_code, others.status_code) == (201, 201)
    expect(upload(api, 15_000), 201)


def test_a_flood_of_uploads_is_shed_and_each_lands_when_retried(api):
    file, statuses = cloud(50_000, 32), []

    def upload(number):
        def send():
            response = api.post(f"/v1/imports?name=flood-{number}&dry_run=true", content=file)
            statuses.append(response.status_code)
            return response

        return expect(until_answered(send), 201)["n_rows"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(upload, range(8))) == {50_000}
    assert set(statuses) == {201, 503}


def test_a_job_waits_for_memory_that_is_in_use_and_fails_alone_if_it_can_never_fit(api, other):
    api.upload("rows", cloud(60_000, 16))
    failed = ended(api, start_job(api, "rows", "audit"))
    assert (failed["state"], failed["problem"]["status"]) == ("failed", 413)
    assert "VICINAL_REQUEST_MEMORY_BYTES" in failed["problem"]["detail"]
    with ExitStack() as stack:
        # Downloads that nobody reads, which the server gives up on.
        for _ in range(4):
            stack.enter_context(sending(api, "/v1/datasets/rows/export", method="GET")).recv(1)
        assert claimed(other) > BUDGET / 2
        other.run("small", "audit")
        api.run("rows", "edit")
        wait_for(lambda: not claimed(other))


def test_a_diagram_stops_when_its_client_hangs_up(api, other):
    api.upload("rows", cloud(35_000, 2))
    gave_up = 'vicinal_request_seconds_count{operation="get_voronoi",status="400"}'
    with sending(api, "/v1/datasets/rows/voronoi", method="GET"):
        wait_for(lambda: claimed(other) > 30 * MIB, pause=0.001)
    wait_for(lambda: metric(other, gave_up), seconds=10)
